//! A recovery of items that are 0 or 1, from sparse pools.

use std::time::Instant;

use glm_core::{ChannelFamily, Field, PriorFamily, Role, Values};
use ndarray::IxDyn;
use sensing::{Ensemble, Matrix, Pools};

use super::recovery::{Recovery, Source, refuse};
use super::solutions::{Solutions, in_rows};
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::methods::pooling::{self, Lists, Plan};
use crate::model::Model;
use crate::{MethodChoice, Observer, Result, Solution, Status};

/// A user's 0/1 matrix with more splits than this on average is dense enough for Gaussian messages.
const MOST_SPLITS: usize = 24;
/// Counts would have had about this many pools above 1, where results of only 0 and 1 are refused.
const EXPECTED_DOUBLES: f64 = 10.0;
/// The sweeps that a plan gets, and those for each column block.
const SWEEPS: [usize; 2] = [300, 30];
/// The first guess at the noise of counts that cannot be exact.
const FIRST_NOISE: f64 = 0.1;

/// Each transfer, as an item and a pool; `None` unless the matrix is stored, holds only 0 and 1, and has at most `most`.
fn transfers(matrix: &Matrix<'_>, most: usize) -> Option<Vec<[usize; 2]>> {
    let (mut pairs, mut is_plan) = (Vec::new(), matrix.field() == Field::Real);
    matrix.visit(|[pool, item], [entry, _]| {
        is_plan &= entry == 1.0 && pairs.len() < most;
        pairs.extend(is_plan.then_some([item, pool]));
    });
    (is_plan && !pairs.is_empty()).then_some(pairs)
}

pub(super) fn is_yes_or_no(recovery: &Recovery<'_>) -> bool {
    recovery
        .channel
        .as_ref()
        .and_then(|family| family.function().channel())
        .is_some_and(|own| own.is_yes_or_no())
}

/// Whether the choices leave no doubt that these are pooled tests.
fn is_declared(recovery: &Recovery<'_>) -> bool {
    recovery.is_plan
        || is_yes_or_no(recovery)
        || recovery
            .design()
            .is_some_and(|own| own.ensemble.has_pools())
}

/// Whether the prior is for items that are 0 or 1, and the matrix may be of pools.
pub(super) fn has_items(recovery: &Recovery<'_>) -> bool {
    let prior = recovery.prior.as_ref().map(|family| {
        family
            .function()
            .prior()
            .and_then(|prior| prior.prevalence())
    });
    let may_pool = recovery
        .design()
        .is_none_or(|design| design.ensemble.has_pools());
    prior.map_or(is_declared(recovery), |prevalence| {
        prevalence.is_some() && may_pool
    })
}

/// The plan, if its own graph is the way to decode `y`.
pub(super) fn plan_for(recovery: &Recovery<'_>, y: &Values<'_, IxDyn>) -> Result<Option<Plan>> {
    let (options, [m, n]) = (&recovery.options, recovery.size());
    let is_plain = has_items(recovery)
        && matches!(options.method, MethodChoice::Auto | MethodChoice::Sampler)
        && !(options.plain
            || recovery.table.has_intercept
            || recovery.weights.is_some()
            || recovery.basis.is_some());
    let counts = (recovery.channel.as_ref()).is_none_or(|family| {
        family
            .function()
            .channel()
            .is_some_and(|own| own.is_additive())
    });
    let is_needed = is_yes_or_no(recovery) || y.numbers().iter().any(|result| result.is_nan());
    if !(is_plain && y.field() == Field::Real && (counts || is_yes_or_no(recovery))) {
        return match is_yes_or_no(recovery) {
            true => refuse(
                "`any-positive` needs real results and a prior on 0 and 1, and takes no basis, intercept, weights, gamp or vamp",
            ),
            false => Ok(None),
        };
    }
    let listed = |pools: &Pools| {
        Vec::from_iter(
            pools
                .items()
                .flat_map(|(item, joined)| joined.map(move |pool| [item, pool])),
        )
    };
    let pairs = match &recovery.source {
        Source::Design(design, _)
            if !design.ensemble.has_pools()
                || design.ensemble == Ensemble::Pooling && !is_needed =>
        {
            None
        }
        Source::Design(design, map) => Some(match map.and_then(|map| map.pools()) {
            Some(pools) => listed(pools),
            None => design
                .require_memory()
                .map(|_| listed(&Pools::draw(design)))?,
        }),
        Source::Matrix(matrix) => transfers(
            matrix,
            if is_needed || recovery.is_plan {
                usize::MAX
            } else {
                MOST_SPLITS * n
            },
        ),
    };
    let Some(pairs) = pairs else {
        return match is_yes_or_no(recovery) {
            true => refuse(
                "`any-positive` needs pools: a pooling design, a plan, or a stored matrix of 0 and 1",
            ),
            false => Ok(None),
        };
    };
    let (mut sizes, blocks) = (
        vec![0; m],
        recovery
            .design()
            .map_or(1, |own| own.layout.columns().count()),
    );
    pairs.iter().for_each(|&[_, pool]| sizes[pool] += 1);
    Ok(Some(Plan {
        joined: Lists::of(n, pairs.into_iter()),
        sizes,
        sweeps: SWEEPS[0] + SWEEPS[1] * blocks,
    }))
}

const NOT_COUNTS: &str = "the results are all 0 or 1, so they look like yes or no and not like counts; use the channel `any-positive`";

fn is_binary(y: &[f64]) -> bool {
    y.iter()
        .all(|&result| result == 0.0 || result == 1.0 || result.is_nan())
}

/// Refuses yes-or-no results that were passed as counts, where chance could not have given them.
pub(super) fn require_counts(y: &[f64]) -> Result<()> {
    let [ones, zeros] =
        [1.0, 0.0].map(|value| y.iter().filter(|&&result| result == value).count() as f64);
    // In Poisson's law with this share of zeros, the rest are not all ones.
    let doubles = ones - zeros * ((ones + zeros) / zeros.max(1.0)).ln();
    if is_binary(y) && doubles > EXPECTED_DOUBLES {
        refuse(NOT_COUNTS)
    } else {
        Ok(())
    }
}

/// Decodes under the user's model. Results that contradict it are decoded again with the test's errors learned.
fn decode(
    plan: &Plan,
    model: &Model,
    job: Job<'_>,
    settings: Settings<'_>,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let known = job
        .y
        .iter()
        .map(|&result| if result.is_nan() { 0.0 } else { result });
    model
        .channel()
        .map_or(Ok(()), |own| own.check(&known.clone().collect::<Vec<_>>()))?;
    let mut attempt = |channel: ChannelFamily| {
        pooling::solve(plan, &model.with_channel(channel), job, settings, observer)
    };
    let (family, learns_noise) = (&model.channel, model.channel.learns(Role::Noise));
    let noisy = || {
        family
            .with_noise(FIRST_NOISE.max(family.noise().unwrap_or(0.0)))
            .map(|own| own.learning_noise())
    };
    if model.is_additive() {
        require_counts(job.y)?;
    }
    let first = match learns_noise {
        true if known
            .clone()
            .all(|count| count.fract() == 0.0 && count >= 0.0) =>
        {
            attempt(family.noiseless()?)?
        }
        true => return attempt(noisy()?),
        false => attempt(family.clone())?,
    };
    let Some(cause) = first
        .verdict
        .cause
        .clone()
        .filter(|_| first.verdict.status == Status::ModelMismatch)
    else {
        return Ok(first);
    };
    let mut second = attempt(if model.is_additive() {
        noisy()?
    } else {
        "any-positive".parse()?
    })?;
    let advice = match model.is_additive() {
        true if is_binary(job.y) => NOT_COUNTS,
        true if learns_noise => return Ok(second),
        true => "leave out `noise-var` to learn it",
        false => "check their order, or leave out `sensitivity` and `specificity` to learn them",
    };
    second.verdict = first.verdict;
    second.verdict.cause = Some(format!("{cause}; {advice}"));
    Ok(second)
}

pub(super) fn solve(
    recovery: &Recovery<'_>,
    plan: &Plan,
    y: Values<'_, IxDyn>,
    deadline: Option<Instant>,
    observer: &mut Observer<'_>,
) -> Result<Solutions> {
    let (y, storage) = in_rows(y, recovery.size())?;
    let shape = recovery.signal_shape()?;
    let prior: PriorFamily = recovery
        .prior
        .clone()
        .map_or_else(|| "bernoulli".parse(), Ok)?;
    let model = Model::new(
        prior,
        recovery
            .channel
            .clone()
            .map_or_else(|| "linear".parse(), Ok)?,
    );
    let settings = Settings {
        options: &recovery.options,
        deadline,
        keeps_observations: false,
        table: recovery.table,
    };
    let mut runs = Vec::new();
    for y in y.numbers().chunks(plan.sizes.len()) {
        if y.iter().all(|result| result.is_nan()) {
            return refuse("every result is missing");
        }
        let outcome = decode(
            plan,
            &model,
            Job {
                y,
                start: None,
                seed: recovery.options.seed,
            },
            settings,
            observer,
        )?;
        runs.push(Solution {
            intercept: None,
            ..outcome.into_solution(None, recovery.with_probabilities)
        });
    }
    Ok(Solutions {
        runs,
        storage,
        shape,
        are_pooled: true,
    })
}
