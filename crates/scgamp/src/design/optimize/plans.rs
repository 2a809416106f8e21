//! The plan with the fewest tests that a lab's limits allow.

use amp::Recovery;
use glm_core::counting::log_chance;
use glm_core::special::log_normal_cdf;
use glm_core::{Channel, Estimator};
use rayon::prelude::*;
use sc_design::{Coupling, measurements};
use sensing::{Design, DesignMap, Ensemble, Precision, derive_seed};
use serde::Serialize;

use super::Optimizer;
use crate::design::{PoolLimits, observe};
use crate::seeds::Draw;
use crate::theory::telling_splits;
use crate::{Error, PlanModel, Progress, Result};

/// The items in all the trials of one plan while searching, and the fewest and the most trials.
const EFFORT: usize = 500_000;
const TRIALS: [usize; 2] = [20, 600];
/// Confirmation takes this many times the trials.
const CONFIRMATION: usize = 4;
/// A plan's share of successes must clear the wanted one by this many standard errors.
const MARGIN: f64 = 1.5;
/// Trials between two looks at whether a plan has failed.
const BATCH: usize = 20;
/// Counts gain little from more splits than this.
const COUNT_SPLITS: usize = 8;

/// What testing all the samples takes and gets wrong, on average.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Effort {
    /// The tests run.
    pub tests: f64,
    /// The times that part of a sample is pipetted.
    pub transfers: f64,
    /// The negative samples that are called positive.
    pub false_positives: f64,
    /// The positive samples that are called negative.
    pub false_negatives: f64,
}

/// The plan that a search found, beside the usual ways to test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanOptimum {
    /// The plan.
    #[serde(skip)]
    pub design: Design,
    /// The tests, which is m.
    pub tests: usize,
    /// The times that part of a sample is pipetted.
    pub transfers: usize,
    /// The pools that each sample joins.
    pub splits: usize,
    /// The size of the largest pool.
    pub pool_size: usize,
    /// The share of the confirming trials that succeeded. The search did not use their seeds.
    pub success_rate: f64,
    /// Their number.
    pub trials: usize,
    /// Their mean number of negative samples that were called positive.
    pub false_positives: f64,
    /// The same for positive samples that were called negative.
    pub false_negatives: f64,
    /// The tests below which no plan could find every positive.
    pub counting_bound: f64,
    /// Testing each sample alone.
    pub individual: Effort,
    /// Testing disjoint pools of the best size, and then each sample of a positive pool.
    pub dorfman: Effort,
    /// That size.
    pub dorfman_pool_size: usize,
}

/// The outcome of some trials.
#[derive(Default)]
struct Tally {
    trials: usize,
    failures: usize,
    /// False positives and false negatives.
    errors: [usize; 2],
}

struct Search<'a> {
    optimizer: &'a Optimizer,
    model: PlanModel<'a>,
    limits: PoolLimits,
    progress: &'a dyn Progress,
}

impl Search<'_> {
    fn design(&self, m: usize, splits: usize) -> Result<Design> {
        let (n, seed) = (self.optimizer.n, self.optimizer.seed);
        crate::design(
            &Coupling::iid(),
            Ensemble::plan(splits as f64)?,
            n,
            m as f64 / n as f64,
            seed,
        )
    }

    /// Runs trials on this very plan, until there are `count` or more failures than `allowed`.
    fn test(&self, design: Design, draw: Draw, [count, allowed]: [usize; 2]) -> Result<Tally> {
        let Optimizer {
            prior,
            channel,
            n,
            seed,
            target_mse,
            ..
        } = self.optimizer;
        self.progress.begin(
            &format!("{} tests under {}", design.layout.m(), design.ensemble),
            count,
        );
        let (map, mut tally) = (DesignMap::new(design, Precision::Double)?, Tally::default());
        let recovery =
            Recovery::with_map(&map).estimator(&Estimator::bayes(prior.clone(), channel.clone()));
        let trial = |index: usize| {
            let seed = derive_seed(draw.seed(*seed), index as u64);
            let x = prior.draw(&mut Draw::Signal.rng(seed), *n);
            let estimate = recovery
                .solve(observe(&map, &**channel, &x, seed)?)?
                .estimate;
            let wrong = |state: f64| {
                x.numbers()
                    .iter()
                    .zip(estimate.numbers().iter())
                    .filter(|&(&x, &chance)| x == state && f64::from(chance > 0.5) != x)
                    .count()
            };
            let errors = [0.0, 1.0].map(wrong);
            self.progress.advance();
            Ok((
                errors,
                target_mse.map_or(errors != [0, 0], |target| {
                    amp::mean_squared_error(&estimate, &x, false) > target
                }),
            ))
        };
        while tally.trials < count && tally.failures <= allowed {
            if self.progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let batch = (tally.trials..count.min(tally.trials + BATCH)).into_par_iter();
            for (errors, has_failed) in batch.map(trial).collect::<Result<Vec<_>>>()? {
                tally.errors = [0, 1].map(|kind| tally.errors[kind] + errors[kind]);
                (tally.trials, tally.failures) =
                    (tally.trials + 1, tally.failures + usize::from(has_failed));
            }
        }
        Ok(tally)
    }

    /// A number of trials, and the failures among them that still show the wanted rate by `margin`.
    fn allowance(&self, count: usize, margin: f64) -> [usize; 2] {
        let failures = count as f64 * (1.0 - self.optimizer.success());
        [
            count,
            (failures - margin * (failures * self.optimizer.success()).sqrt() + 1e-9) as usize,
        ]
    }

    fn trials(&self) -> usize {
        let fewest = (1.0 - self.optimizer.success()).recip().ceil() as usize;
        (EFFORT / self.optimizer.n)
            .clamp(TRIALS[0], TRIALS[1])
            .max(fewest)
    }

    /// The numbers of splits that are worth trying with at most `m` tests, from the most.
    fn choices(&self, m: usize) -> impl Iterator<Item = usize> + use<> {
        let (n, is_yes_or_no) = (self.optimizer.n, self.model.channel.is_yes_or_no());
        let useful = if is_yes_or_no {
            telling_splits(self.model.prevalence, m as f64 / n as f64) + 1
        } else {
            COUNT_SPLITS
        };
        (1..=useful.min(self.limits.most_splits(m, n)).min(m)).rev()
    }

    /// The fewest tests, below `ceiling`, that succeed with these splits.
    fn fewest(&self, splits: usize, ceiling: usize) -> Result<Option<usize>> {
        let allowance = self.allowance(self.trials(), 0.0);
        let passes = |m: usize| {
            Ok::<_, Error>(
                self.test(self.design(m, splits)?, Draw::Search, allowance)?
                    .failures
                    <= allowance[1],
            )
        };
        let (mut low, mut high) = (
            self.limits.fewest_tests(splits, self.optimizer.n),
            ceiling.saturating_sub(1),
        );
        if low > high || !passes(high)? {
            return Ok(None);
        }
        while high - low > high / 100 {
            // Plans with too few tests fail quickly, so the search leans their way.
            let middle = (low + (high - low) / 3).min(2 * low);
            (low, high) = if passes(middle)? {
                (low, middle)
            } else {
                (middle + 1, high)
            };
        }
        Ok(Some(high))
    }

    fn confirm(&self, m: usize, splits: usize, margin: Option<f64>) -> Result<Option<PlanOptimum>> {
        let (n, count) = (
            self.optimizer.n,
            self.optimizer
                .trials
                .unwrap_or(CONFIRMATION * self.trials()),
        );
        let (design, allowance) = (
            self.design(m, splits)?,
            margin.map_or([count; 2], |margin| self.allowance(count, margin)),
        );
        let Tally {
            trials,
            failures,
            errors,
        } = self.test(design.clone(), Draw::Confirmation, allowance)?;
        let (coupling, model) = (
            Coupling::iid(),
            PlanModel {
                splits: Some(splits),
                ..self.model
            },
        );
        let sizes = 2..=self
            .limits
            .max_pool_size
            .unwrap_or(usize::MAX)
            .min(n)
            .min(10_000);
        let staged = sizes
            .map(|size| (size, self.dorfman(size)))
            .chain([(1, self.individual())]);
        let (dorfman_pool_size, dorfman) = staged
            .min_by(|a, b| a.1.tests.total_cmp(&b.1.tests))
            .unwrap_or_default();
        Ok((failures <= allowance[1]).then(|| PlanOptimum {
            tests: m,
            transfers: n * splits,
            splits,
            pool_size: (n * splits).div_ceil(m),
            success_rate: 1.0 - failures as f64 / trials as f64,
            trials,
            false_positives: errors[0] as f64 / trials as f64,
            false_negatives: errors[1] as f64 / trials as f64,
            counting_bound: n as f64 * model.at(&coupling, design.layout.delta()).counting_bound(),
            individual: self.individual(),
            dorfman,
            dorfman_pool_size,
            design,
        }))
    }

    fn individual(&self) -> Effort {
        let (n, p, [alarm, sensitivity]) = (
            self.optimizer.n as f64,
            self.model.prevalence,
            chances_of_yes(self.model.channel),
        );
        Effort {
            tests: n,
            transfers: n,
            false_positives: n * (1.0 - p) * alarm,
            false_negatives: n * p * (1.0 - sensitivity),
        }
    }

    fn dorfman(&self, size: usize) -> Effort {
        let (n, p, [alarm, sensitivity]) = (
            self.optimizer.n as f64,
            self.model.prevalence,
            chances_of_yes(self.model.channel),
        );
        let flagged =
            |items: usize| sensitivity + (alarm - sensitivity) * (1.0 - p).powi(items as i32);
        Effort {
            tests: (n / size as f64).ceil() + n * flagged(size),
            transfers: n * (1.0 + flagged(size)),
            false_positives: n * (1.0 - p) * flagged(size - 1) * alarm,
            false_negatives: n * p * (1.0 - sensitivity * sensitivity),
        }
    }
}

/// The chances that a test says yes, or counts above a half, without a positive item and with one.
fn chances_of_yes(channel: &dyn Channel) -> [f64; 2] {
    [0, 1].map(|count| match channel.is_yes_or_no() {
        true => log_chance(channel, 1.0, count).exp(),
        false => log_normal_cdf((count as f64 - 0.5) / channel.blur().sqrt().max(1e-9)).exp(),
    })
}

impl Optimizer {
    /// Searches for a sparse plan of pools within these limits. A trial succeeds if every sample is
    /// called rightly, or with a `target_mse` if its error is no larger.
    pub fn optimize_plan(
        &self,
        limits: PoolLimits,
        progress: &dyn Progress,
    ) -> Result<PlanOptimum> {
        self.check()?;
        limits.check()?;
        let model = PlanModel::of(&*self.prior, &*self.channel, Ensemble::plan(1.0)?)?
            .expect("a plan has a model");
        let search = Search {
            optimizer: self,
            model,
            limits,
            progress,
        };
        let refusal = || {
            Error::Invalid(format!(
                "no plan within the limits, and with fewer tests than samples, succeeded in {}% of trials; lower `success`, give a `target_mse`, or allow more splits",
                100.0 * self.success()
            ))
        };
        if let Some(delta) = self.delta {
            let (m, mut best) = (measurements(self.n, delta)?, None);
            for splits in search.choices(m).take(4) {
                let errors = search
                    .test(
                        search.design(m, splits)?,
                        Draw::Search,
                        [search.trials(); 2],
                    )?
                    .errors;
                best = best
                    .into_iter()
                    .chain([(errors[0] + errors[1], splits)])
                    .min();
            }
            let (_, splits) = best.ok_or_else(|| limits.too_few(m, self.n))?;
            return search.confirm(m, splits, None)?.ok_or_else(refusal);
        }
        // Twice the counting bound is a fair guess at the tests, from which the useful splits follow.
        let guess = 2.0
            * PlanModel {
                splits: Some(COUNT_SPLITS),
                ..model
            }
            .at(&Coupling::iid(), 0.1)
            .counting_bound();
        let most = search
            .choices(self.n)
            .next()
            .unwrap_or(1)
            .min(telling_splits(model.prevalence, guess).max(COUNT_SPLITS) + 2);
        let (mut best, mut misses) = (None::<(usize, usize)>, 0);
        for splits in (1..=most).rev() {
            match search.fewest(splits, best.map_or(self.n + 1, |best| best.0))? {
                Some(m) => (best, misses) = (Some((m, splits)), 0),
                None => misses += usize::from(best.is_some()),
            }
            if misses == 2 {
                break;
            }
        }
        let (mut m, splits) = best.ok_or_else(refusal)?;
        while m <= self.n {
            if let Some(optimum) = search.confirm(m, splits, Some(MARGIN))? {
                return Ok(optimum);
            }
            m += m.div_ceil(60);
        }
        Err(refusal())
    }
}
