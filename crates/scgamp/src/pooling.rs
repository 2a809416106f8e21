//! Quantitative group testing: pools whose measurement is a count of defective items.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use amp::{Model, Observer, Options, Solution, Status};
use glm_core::channels::Linear;
use glm_core::{Channel, Estimator, Field, Prior};
use sc_design::Layout;
use sensing::{Design, Ensemble, Operator, Pools};

use crate::solve_data::multiply_noise;
use crate::{Error, Result};

/// The integer pass starts only from an estimated MSE below this share of Var X. With more doubt
/// than that, many answers could fit every count.
const NEARLY_SOLVED: f64 = 0.05;
const MAX_ROUNDS: usize = 10;

/// The channel that message passing and state evolution see, when counts pass through `channel`.
pub fn standard_channel(channel: &dyn Channel, layout: &Layout) -> Result<Arc<dyn Channel>> {
    let spec = channel.spec();
    if spec.name() != "linear" || channel.field() != Field::Real {
        return Err(Error::Invalid(format!(
            "pools give counts, so their channel is `linear` and their prior real, not `{spec}` with a {} prior",
            channel.field()
        )));
    }
    Ok(Arc::new(Linear::new(
        spec.number("noise-var")? / Pools::gain(layout),
    )?))
}

/// Finds the items from their pools' `counts`. Under a `bernoulli` prior, the estimate is each
/// item's probability of being defective.
pub(crate) fn solve(
    pools: &Pools,
    model: &Model,
    counts: &[f64],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    let estimator = &model.estimator;
    (pools as &dyn Operator).require_measurements(counts, Field::Real)?;
    let channel = estimator.output.channel();
    let channel =
        channel.ok_or_else(|| Error::Invalid("pools need the `linear` channel".into()))?;
    let standard = standard_channel(channel, pools.layout())?;
    // Before centring, which would spread one bad count over its block.
    channel.check(counts)?;
    let centred = pools.centred();
    let y = centred.measurements(counts);
    let standard = Estimator::with_denoiser(Arc::clone(&estimator.input), standard);
    let standard = Model {
        estimator: standard,
        ..model.clone()
    };
    let mut solution = amp::recover(&centred, &standard, &[&y], options, observer)?.remove(0);
    multiply_noise(&mut solution, Pools::gain(pools.layout()))?;
    let is_exact = channel.exact_share() > 0.0 && !model.learns_noise && !options.plain;
    if let Some(prior) = estimator.input.prior().filter(|_| is_exact) {
        settle(pools, prior, counts, &mut solution)?;
    }
    Ok(solution)
}

/// [`solve`], but where the noise is to be learned, whole counts are first taken to be exact.
pub(crate) fn learn(
    pools: &Pools,
    model: &Model,
    counts: &[f64],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    if model.learns_noise && counts.iter().all(|count| count.fract() == 0.0) {
        let exact = solve(pools, &model.with_noise(0.0)?, counts, options, observer)?;
        if exact.status == Status::Converged {
            return Ok(exact);
        }
    }
    solve(pools, model, counts, options, observer)
}

/// Clears the last few errors, which are too sparse for message passing to see as Gaussian noise.
/// The result is kept only if it fits every count.
fn settle(pools: &Pools, prior: &dyn Prior, counts: &[f64], solution: &mut Solution) -> Result<()> {
    let is_binary = prior
        .components()
        .iter()
        .all(|part| part.variance == 0.0 && [0.0, 1.0].contains(&part.mean));
    if !is_binary || solution.estimated_mse > NEARLY_SOLVED * prior.variance() {
        return Ok(());
    }
    let mut x: Vec<f64> = solution
        .estimate
        .iter()
        .map(|chance| chance.round())
        .collect();
    let fitted = (pools as &dyn Operator).forward(&x)?;
    let mut residual: Vec<f64> = counts
        .iter()
        .zip(fitted)
        .map(|(count, fit)| count - fit)
        .collect();
    for _ in 0..MAX_ROUNDS {
        if residual.iter().all(|&value| value == 0.0) {
            solution.variances.fill(0.0);
            solution.doubt = None;
            (solution.estimate, solution.estimated_mse, solution.status) =
                (x, 0.0, Status::Converged);
            break;
        }
        for (item, joined) in pools.items() {
            let change = 1.0 - 2.0 * x[item];
            let gain: f64 = joined
                .clone()
                .map(|pool| 2.0 * change * residual[pool] - 1.0)
                .sum();
            if gain > 0.0 {
                x[item] += change;
                joined.for_each(|pool| residual[pool] -= change);
            }
        }
    }
    Ok(())
}

/// The items of each pool in rising order, all counted from 0.
pub fn plan(design: &Design) -> Result<Vec<Vec<usize>>> {
    if design.ensemble != Ensemble::Pooling {
        return Err(Error::Invalid(format!(
            "a `{}` design has no pools",
            design.ensemble
        )));
    }
    design.require_memory()?;
    let mut plan = vec![Vec::new(); design.layout.m()];
    for (item, joined) in Pools::draw(design).items() {
        joined.for_each(|pool| plan[pool].push(item));
    }
    plan.iter_mut().for_each(|items| items.sort_unstable());
    Ok(plan)
}

/// Writes the plan as a CSV with a row for each pool. Pools and items are counted from 1.
pub fn write_plan(path: &Path, design: &Design) -> Result<()> {
    let plan = plan(design)?;
    Ok(scgamp_files::write_atomic(path, |out| {
        writeln!(out, "pool,size,items")?;
        for (pool, items) in (1..).zip(&plan) {
            let listed: Vec<_> = items.iter().map(|item| (item + 1).to_string()).collect();
            writeln!(out, "{pool},{},{}", items.len(), listed.join(" "))?;
        }
        Ok(())
    })?)
}
