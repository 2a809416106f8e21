//! Items that are 0 or 1, in pools that are too sparse for a Gaussian approximation.
//!
//! Belief propagation on the plan's own graph learns the model and clears most items. The rest fall into
//! groups that share no test, and where a group is small its posterior is found outright.

mod cover;
mod graph;
mod messages;
mod posterior;

use std::collections::HashMap;

use glm_core::counting::{likelihoods, log_chance};
use glm_core::{Channel, Component, Role};
use ndarray::Array2;
use rayon::prelude::*;
use sensing::derive_seed;

use self::graph::Graph;
pub(crate) use self::graph::Lists;
use self::messages::Messages;
use crate::control::outcome::Outcome;
use crate::control::verdict::Verdict;
use crate::control::watch::Watch;
use crate::job::{Job, Settings};
use crate::method::Belief;
use crate::model::Model;
use crate::vector::{mean, sum};
use crate::{MethodChoice, MethodKind, Observer, Result, Status};

/// A plan of up to this many items is summed whole. In a larger one, so is a group of up to the second.
const SUMMED: [usize; 2] = [20, 13];
/// The largest group that is sampled unasked. Beyond it loops are long, and propagation is as good.
const MOST_SAMPLED: usize = 300;
/// A plan is small, and any group is sampled where propagation fails to settle, up to this many items.
const SMALL: usize = 3000;
/// Nor is a group sampled if its variances add up to less than this: for yes or no, and for noisy counts,
/// on which propagation is sooner too sure.
const LEAST_DOUBT: [f64; 2] = [0.4, 0.01];
/// An item is cleared if propagation gives it less than this chance, unless its own tests could convict it.
const CLEARED: f64 = 1e-4;
/// Propagation has settled when the chances move by this much on average, over their summed doubt.
const SETTLED: f64 = 1e-3;
/// After this many sweeps, messages are damped. A small plan gets only as many as the second.
const SWEEPS: [usize; 2] = [12, 60];
/// A learned share, such as a sensitivity, has this deviation in its log-odds about its first guess.
const SHARE_DEVIATION: f64 = 1.5;
/// The tests that a channel learns from.
const SUBSAMPLE: usize = 8192;
/// Results are out of line with the model if they are this many deviations less likely than it expects.
const SIGNIFICANCE: f64 = 6.0;

/// Who is in which pool.
pub(crate) struct Plan {
    /// The pools of each item.
    pub joined: Lists,
    /// The size of each pool.
    pub sizes: Vec<usize>,
    /// The most sweeps that a wave could need.
    pub sweeps: usize,
}

/// The likelihoods of each result, which are found once for all the tests that have it.
struct Tables(HashMap<u64, Vec<f64>>);

impl Tables {
    fn new(plan: &Plan, channel: &dyn Channel, y: &[f64]) -> Self {
        let (size, mut tables) = (
            plan.sizes.iter().copied().max().unwrap_or(0),
            HashMap::new(),
        );
        for &result in y.iter().filter(|result| !result.is_nan()) {
            tables
                .entry(result.to_bits())
                .or_insert_with(|| likelihoods(channel, result, size));
        }
        Self(tables)
    }

    fn of_tests(&self, y: &[f64]) -> Vec<Option<&[f64]>> {
        y.iter()
            .map(|result| self.0.get(&result.to_bits()).map(Vec::as_slice))
            .collect()
    }
}

/// The most that each item's tests could multiply its odds by.
fn best_cases(plan: &Plan, tests: &[Option<&[f64]>]) -> Vec<f64> {
    let best = |own: &[f64]| {
        // Beyond the last count, one more positive changes nothing.
        let beyond = f64::from(own[own.len() - 1] > 0.0);
        own.windows(2)
            .map(|pair| pair[1] / pair[0])
            .fold(beyond, f64::max)
    };
    let ratios = Vec::from_iter(tests.iter().map(|test| test.map_or(1.0, best)));
    // A test that rules an item out counts for more than any that needs it.
    let product = |item: usize| {
        plan.joined
            .get(item)
            .map(|pool| ratios[pool])
            .product::<f64>()
            .max(0.0)
    };
    (0..plan.joined.count()).map(product).collect()
}

/// One y, with the model as it stands.
struct Run<'a> {
    plan: &'a Plan,
    y: &'a [f64],
    model: Model,
    /// Each item's chance of being positive.
    chances: Vec<f64>,
}

impl Run<'_> {
    fn channel(&self) -> &dyn Channel {
        self.model.channel().expect("pools have a channel")
    }

    fn odds(&self) -> f64 {
        let p = self.model.input.start().0.clamp(1e-12, 1.0 - 1e-12);
        p / (1.0 - p)
    }

    fn doubt(&self) -> f64 {
        self.chances
            .iter()
            .map(|chance| chance * (1.0 - chance))
            .sum()
    }

    fn learn_prevalence(&mut self, positives: f64) -> Result<()> {
        let p = (positives + 0.5) / (self.chances.len() as f64 + 1.0);
        let parts = self
            .model
            .prior()
            .map(|prior| prior.components())
            .unwrap_or_default();
        let weigh = |part: &Component| Component {
            weight: if part.mean > 0.0 { p } else { 1.0 - p },
            ..*part
        };
        self.model.priors[0] =
            self.model.priors[0].with_parts(&Vec::from_iter(parts.iter().map(weigh)))?;
        self.model.adopt_priors()
    }

    /// Each of some results, with the law of its count as the other tests predict it.
    fn predictions(&self, graph: &Graph<'_>, messages: &Messages) -> Vec<(f64, Vec<f64>)> {
        let tests = (0..graph.pools.len()).step_by(graph.pools.len().div_ceil(SUBSAMPLE).max(1));
        tests
            .map(|test| {
                (
                    self.y[graph.pools[test]],
                    messages.prediction(graph, test, self.odds()),
                )
            })
            .collect()
    }

    /// Fits the channel to predictions, and tells whether it moved. A few results cannot tell a share, so
    /// each is drawn towards its value in the `first` model.
    fn learn_channel(&mut self, predictions: &[(f64, Vec<f64>)], first: &Model) -> Result<bool> {
        let (guesses, log_odds) = (first.channel.learned(), |share: f64| {
            (share / (1.0 - share)).ln()
        });
        Ok(self.model.channel.ascend(|step| {
            let channel = step.channel().expect("pools have a channel");
            let (values, shares) = (
                channel.parameters(),
                guesses
                    .iter()
                    .filter(|guess| guess.1.role == Role::Fraction),
            );
            let gaps = shares.map(|(index, guess)| {
                (log_odds(values[*index].value) - log_odds(guess.value)) / SHARE_DEVIATION
            });
            let mut known = HashMap::new();
            let fits = predictions.iter().map(|(y, law)| {
                let own = known.entry(y.to_bits()).or_insert_with(|| {
                    Vec::from_iter((0..law.len()).map(|count| log_chance(channel, *y, count).exp()))
                });
                law.iter()
                    .zip(own)
                    .map(|(chance, own)| chance * *own)
                    .sum::<f64>()
                    .max(f64::MIN_POSITIVE)
                    .ln()
            });
            fits.sum::<f64>() - 0.5 * gaps.map(|gap| gap * gap).sum::<f64>()
        })?)
    }

    /// Runs belief propagation, and learns as it goes. Tells whether it settled, and by how many deviations
    /// yes-or-no results are less likely than predicted.
    fn propagate(&mut self, watch: &mut Watch<'_, '_>) -> Result<(bool, f64)> {
        /// The sweeps between two fits of the channel, and the most fits.
        const LESSON: usize = 4;
        const MOST_LESSONS: usize = 12;
        let (first, n) = (self.model.clone(), self.chances.len());
        let limit = if n <= SMALL {
            SWEEPS[1]
        } else {
            self.plan.sweeps
        };
        let (mut kept, mut sweeps, mut lessons) = (
            None,
            0,
            if first.channel.is_open() {
                MOST_LESSONS
            } else {
                0
            },
        );
        loop {
            let tables = Tables::new(self.plan, self.channel(), self.y);
            let tests = tables.of_tests(self.y);
            let bests = best_cases(self.plan, &tests);
            let graph = Graph::new(
                (0..n)
                    .filter(|&item| bests[item] > 0.0 || first.channel.is_open())
                    .collect(),
                &self.plan.joined,
                &tests,
            );
            let messages = kept.get_or_insert_with(|| Messages::new(&graph));
            let (end, mut is_settled) = (sweeps + if lessons > 0 { LESSON } else { limit }, false);
            while sweeps < end && !is_settled && !watch.is_stopped {
                messages.sweep(
                    &graph,
                    self.odds(),
                    sweeps >= SWEEPS[0] || !self.channel().is_yes_or_no(),
                );
                let news = graph.items.iter().zip(messages.chances(self.odds()));
                let moved: f64 = news
                    .map(|(&item, new)| {
                        (std::mem::replace(&mut self.chances[item], new) - new).abs()
                    })
                    .sum();
                if first.priors[0].is_open() {
                    self.learn_prevalence(sum(&self.chances))?;
                }
                let doubt = self.doubt();
                (is_settled, sweeps) = (moved <= SETTLED * (doubt + 0.01), sweeps + 1);
                watch.goes_on(&self.chances, doubt / n as f64)?;
            }
            let predictions = self.predictions(&graph, messages);
            if lessons == 0 || watch.is_stopped {
                let is_told = self.channel().is_yes_or_no() && graph.items.len() == n;
                return Ok((
                    is_settled,
                    if is_told {
                        surprise(self.channel(), &predictions)
                    } else {
                        0.0
                    },
                ));
            }
            let has_moved = self.learn_channel(&predictions, &first)?;
            lessons = if has_moved || sweeps < SWEEPS[0] {
                lessons - 1
            } else {
                0
            };
        }
    }

    /// Replaces the chances in each small group by the posterior's. Returns the kind of method that this
    /// amounts to, whether that was every group, and a pool whose result nothing explains.
    fn resolve(
        &mut self,
        (most_sampled, least_doubt): (usize, f64),
        seed: u64,
    ) -> (MethodKind, bool, Option<usize>) {
        let (tables, n, odds) = (
            Tables::new(self.plan, self.channel(), self.y),
            self.chances.len(),
            self.odds(),
        );
        let tests = tables.of_tests(self.y);
        let (bests, is_whole) = (best_cases(self.plan, &tests), n <= SUMMED[0]);
        let is_open = |&item: &usize| {
            bests[item] > 0.0
                && (is_whole || self.chances[item] > CLEARED || odds * bests[item] > 1.0)
        };
        let open = Graph::new((0..n).filter(is_open).collect(), &self.plan.joined, &tests);
        let mut is_reached = vec![false; tests.len()];
        open.items
            .iter()
            .flat_map(|&item| self.plan.joined.get(item))
            .for_each(|pool| is_reached[pool] = true);
        let mut unexplained = (0..tests.len())
            .find(|&pool| !is_reached[pool] && tests[pool].is_some_and(|own| own[0] == 0.0));
        // The explanations of counts lie further apart.
        let effort = if self.channel().is_yes_or_no() { 1 } else { 5 };
        let settle = |(index, items): (usize, Vec<usize>)| {
            let (size, first) = (
                items.len(),
                Vec::from_iter(items.iter().map(|&item| self.chances[item])),
            );
            let is_summed = is_whole || size <= SUMMED[1];
            let doubt: f64 = first.iter().map(|chance| chance * (1.0 - chance)).sum();
            if !(is_summed || size <= most_sampled && doubt >= least_doubt) {
                return (items, None, false, None);
            }
            let graph = Graph::new(items, &self.plan.joined, &tests);
            let exact = if is_summed {
                Some(posterior::summed(&graph, odds.ln()))
            } else {
                cover::searched(&graph, odds.ln())
            };
            let is_summed = exact.is_some();
            let found = exact.unwrap_or_else(|| {
                posterior::sampled(
                    &graph,
                    odds.ln(),
                    &first,
                    (effort, derive_seed(seed, index as u64)),
                )
            });
            // Chains may also miss a set that is hard to find, and then propagation has its doubts too.

            let pool = graph
                .worst_pool(&first)
                .filter(|_| found.is_none() && (is_summed || doubt < 1.0));
            (graph.items, found, !is_summed, pool)
        };
        let groups: Vec<_> = open
            .groups()
            .into_par_iter()
            .enumerate()
            .map(settle)
            .collect();
        let (mut kind, mut is_complete) = (MethodKind::Propagation, true);
        for (items, found, is_sampled, pool) in groups {
            (is_complete, unexplained) = (is_complete && found.is_some(), unexplained.or(pool));
            if is_sampled && found.is_some() || most_sampled == usize::MAX {
                kind = MethodKind::Sampler;
            }
            items
                .into_iter()
                .zip(found.into_iter().flatten())
                .for_each(|(item, chance)| self.chances[item] = chance);
        }
        (kind, is_complete, unexplained)
    }
}

/// The deviations by which yes-or-no results are less likely than their predictions expect.
fn surprise(channel: &dyn Channel, predictions: &[(f64, Vec<f64>)]) -> f64 {
    let [empty, any] = [0, 1].map(|count| log_chance(channel, 1.0, count).exp());
    let (mut excess, mut variance) = (0.0, 1.0);
    for (y, law) in predictions {
        let yes = (law[0] * empty + law[1] * any).clamp(1e-3, 1.0 - 1e-3);
        let log_odds = (yes / (1.0 - yes)).ln();
        excess += (yes - y) * log_odds;
        variance += yes * (1.0 - yes) * log_odds * log_odds;
    }
    excess / variance.sqrt()
}

/// Decodes one y, in which a missing result is NaN.
pub(crate) fn solve(
    plan: &Plan,
    model: &Model,
    job: Job<'_>,
    settings: Settings<'_>,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let (n, watch) = (plan.joined.count(), &mut Watch::new(observer, settings));
    let mut run = Run {
        plan,
        y: job.y,
        model: model.clone(),
        chances: vec![0.0; n],
    };
    if model.priors[0].is_open() {
        // About this many items would have given the positive results.
        let (results, splits) = (
            job.y.iter().filter(|result| !result.is_nan()),
            plan.joined.all.len().max(1) as f64 / n as f64,
        );
        run.learn_prevalence(
            (results.map(|result| result.max(0.0)).sum::<f64>() / splits).min(n as f64 / 2.0),
        )?;
    }
    let (is_settled, surprise) = run.propagate(watch)?;
    let sampled = match settings.options.method {
        MethodChoice::Sampler => (usize::MAX, 0.0),
        _ if !is_settled => (SMALL, 0.0),
        _ if run.channel().is_yes_or_no() => (MOST_SAMPLED, LEAST_DOUBT[0]),
        _ => (
            MOST_SAMPLED,
            if run.channel().blur() > 0.0 {
                LEAST_DOUBT[1]
            } else {
                0.0
            },
        ),
    };
    let (kind, is_complete, unexplained) = match watch.is_stopped && !is_settled {
        true => (MethodKind::Propagation, false, None),
        false => run.resolve(sampled, job.seed),
    };
    let variances = Vec::from_iter(run.chances.iter().map(|chance| chance * (1.0 - chance)));
    let (status, cause) = match unexplained {
        Some(pool) => (
            Status::ModelMismatch,
            Some(format!(
                "no set of positive samples gives these results, as at test number {}",
                pool + 1
            )),
        ),
        None if surprise > SIGNIFICANCE => (
            Status::ModelMismatch,
            Some("the results contradict each other more often than the model allows".into()),
        ),
        None if is_settled || is_complete => (Status::Converged, None),
        None => (
            Status::IterationLimit,
            Some("belief propagation had not settled".into()),
        ),
    };
    let atoms = run
        .model
        .prior()
        .map(|prior| prior.components())
        .unwrap_or_default();
    let table = Array2::from_shape_fn((n, atoms.len()), |(item, atom)| {
        if atoms[atom].mean > 0.0 {
            run.chances[item]
        } else {
            1.0 - run.chances[item]
        }
    });
    let mse = mean(&variances);
    Ok(Outcome {
        belief: Belief {
            chances: Some(table),
            ..Belief::new(run.chances, variances, mse)
        },
        model: run.model,
        kind,
        iterations: watch.iterations,
        verdict: Verdict {
            status,
            cause,
            ..Verdict::VOUCHED
        },
        is_suspect: false,
        seen: None,
        held_out: None,
        replaced: None,
    })
}
