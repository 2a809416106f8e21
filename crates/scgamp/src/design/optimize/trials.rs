//! The trials of a search, and how many of them it can afford.

use std::sync::{Arc, Mutex, PoisonError};

use amp::Options;
use glm_core::Channel;
use sc_design::Coupling;
use se::search::{Family, Margin, Shape};
use sensing::Ensemble;

use super::Optimizer;
use crate::seeds::Draw;
use crate::simulate::run_jobs;
use crate::{Error, Experiment, Progress, Result, Trial};

/// Up to this many unknowns of a fast design, a search runs all the trials that it would like.
const FULL_EFFORT: f64 = 20_000.0;
const LARGE: usize = 200_000;
/// A stored matrix costs as much as a fast design at this many unknowns, and more beyond.
const STORED_BREAKS_EVEN: f64 = 2000.0;
/// The longest run of successes that is waited for, at full effort and at the least.
const LONGEST_RUN: f64 = 100.0;
const SHORTEST_RUN: f64 = 6.0;
const LEAST_RUN: f64 = 4.0;
/// Trials of more iterations than this get a shorter run.
const USUAL_ITERATIONS: f64 = 100.0;

/// The margins that designs are proposed under, from the one that most often wins. The wide ones
/// give large blocks, and the last a shallow taper, for models that state evolution flatters.
pub(super) const MARGINS: [Margin; 4] = [
    Margin::new(2.0, 2.0, 1.0, 1e-7),
    Margin::new(4.0, 4.0, 2.0, 1e-7),
    NARROWEST,
    Margin::new(8.0, 8.0, 8.0, 1e-2),
];

pub(super) const NARROWEST: Margin = Margin::new(1.0, 1.0, 1.0, 1e-7);

/// Runs a search's trials.
pub(super) struct Bench<'a> {
    pub optimizer: &'a Optimizer,
    pub progress: &'a dyn Progress,
    /// The share of the trials that is run, which falls as they get slower.
    effort: f64,
    /// The unknowns of a fast design that costs as much.
    work: f64,
}

/// A series of trials of one design.
pub(super) struct Series<'a> {
    pub stage: String,
    /// The stream of seeds.
    pub draw: Draw,
    pub channel: Arc<dyn Channel>,
    pub coupling: &'a Coupling,
    pub m: usize,
    pub count: usize,
    /// The largest error of a success.
    pub target_mse: f64,
    /// The series ends early at one failure more than this.
    pub failures: usize,
    /// A limit in place of the solver's own.
    pub max_iterations: Option<usize>,
}

/// The trials of a series, in order.
pub(super) struct Record {
    trials: Vec<Trial>,
    /// Whether the series had no more failures than it was allowed.
    pub has_passed: bool,
}

/// What a search settled on.
pub(super) struct Choice {
    pub shape: Shape,
    pub m: usize,
    pub target_mse: f64,
    pub record: Record,
    /// The cost of the iid design, of the best flat band and of this design: δ, or with a budget
    /// the error.
    pub iid: Option<f64>,
    pub flat: Option<f64>,
    pub cost: f64,
}

impl Record {
    pub fn count(&self) -> usize {
        self.trials.len()
    }

    pub fn success_rate(&self, target_mse: f64) -> f64 {
        let successes = self.trials.iter().filter(|trial| trial.mse <= target_mse);
        successes.count() as f64 / self.count() as f64
    }

    pub fn mean_mse(&self) -> f64 {
        self.trials.iter().map(|trial| trial.mse).sum::<f64>() / self.count() as f64
    }

    pub fn median_iterations(&self) -> usize {
        let mut counts: Vec<_> = self.trials.iter().map(|trial| trial.iterations).collect();
        *counts.select_nth_unstable(self.count() / 2).1
    }
}

impl<'a> Bench<'a> {
    pub fn new(optimizer: &'a Optimizer, progress: &'a dyn Progress) -> Self {
        let n = optimizer.n as f64;
        let work = match optimizer.ensemble {
            Ensemble::Hadamard | Ensemble::Dct | Ensemble::Fourier | Ensemble::Pooling => n,
            _ => n * (n / STORED_BREAKS_EVEN).max(1.0),
        };
        // A code's few rows make its trials several times quicker.
        let work = if optimizer.prior.group() > 1 {
            work / 10.0
        } else {
            work
        };
        Self {
            optimizer,
            progress,
            work,
            effort: (FULL_EFFORT / work).powf(0.6).min(1.0),
        }
    }

    /// Whether state evolution is near enough to the slow trials to give the figures that are only reported.
    pub fn is_large(&self) -> bool {
        self.optimizer.n / self.optimizer.prior.group() > LARGE
    }

    /// The margins to propose designs under. They matter less as n grows.
    pub fn margins(&self) -> &'static [Margin] {
        &MARGINS[..if self.effort < 0.25 { 2 } else { MARGINS.len() }]
    }

    /// The shapes that are worth searching. Pools have no powers, and without noise a taper does their work.
    pub fn shapes(&self) -> Family {
        match self.optimizer.ensemble.has_pools() || self.optimizer.channel.exact_share() > 0.0 {
            true => Family::Shaped,
            false => Family::Allocated,
        }
    }

    /// The run of successes that a design with just the wanted success rate makes 1 time in 150.
    fn wanted_run(&self) -> usize {
        (-5.0 / self.optimizer.success().ln()).ceil() as usize
    }

    /// The part of that run which is waited for.
    pub fn run(&self) -> usize {
        let affordable = (LONGEST_RUN * self.effort).max(SHORTEST_RUN);
        self.wanted_run().min(affordable as usize)
    }

    /// The same for trials of this many iterations.
    pub fn run_of(&self, iterations: usize) -> usize {
        let share = (USUAL_ITERATIONS / iterations as f64).min(1.0);
        let affordable = share * LONGEST_RUN * FULL_EFFORT / self.work
            * (self.work / FULL_EFFORT).max(1.0).sqrt();
        self.run().min(affordable.max(LEAST_RUN) as usize)
    }

    /// The strides that make up for a run that was cut short to save time: all that it falls short by, or half
    /// if the confirmation is long enough to catch a lucky winner.
    pub fn shortfall(&self, run: usize) -> f64 {
        let share = if self.confirmations() < self.wanted_run() {
            1.0
        } else {
            0.5
        };
        share * (self.wanted_run() as f64 / run as f64).ln().max(0.0)
    }

    /// A shorter run, for a figure that is only reported.
    pub fn short_run(&self) -> usize {
        (self.run() / 8).max(4)
    }

    /// The trials that confirm a design: enough to allow five failures, or one at the least effort.
    pub fn confirmations(&self) -> usize {
        let count = (5.0 * self.effort).max(1.0) / (1.0 - self.optimizer.success());
        let default = (count.round() as usize).max(20);
        self.optimizer.trials.unwrap_or(default)
    }

    /// Runs a series, with y rounded to single precision as a user may store it.
    pub fn test(&self, series: Series<'_>) -> Result<Record> {
        let optimizer = self.optimizer;
        let design = optimizer.design(series.coupling, series.m)?;
        let experiment = Experiment {
            ensemble: design.ensemble,
            seed: series.draw.seed(optimizer.seed),
            options: Options {
                max_iterations: series.max_iterations,
                ..Options::default()
            },
            ..Experiment::new(
                optimizer.prior.clone(),
                series.channel.clone(),
                series.coupling.clone(),
                optimizer.n,
            )
        };
        let failed = Mutex::new(Vec::new());
        let failed = || failed.lock().unwrap_or_else(PoisonError::into_inner);
        // Only earlier trials can make one needless, so the threads' order changes nothing.
        let is_needless =
            |index| failed().iter().filter(|&&other| other < index).count() > series.failures;
        let run = |index: usize| {
            if is_needless(index) {
                return Ok(None);
            }
            let mut instance = experiment.draw(design.layout.delta(), index)?;
            let rounded = instance.y.numbers().iter().copied().map(single).collect();
            instance.y = glm_core::Values::vector(instance.y.field(), rounded);
            let progress = Until(self.progress, || is_needless(index));
            match experiment.solve(instance, &progress) {
                Ok(trial) => {
                    failed().extend((trial.mse > series.target_mse).then_some(index));
                    Ok(Some(trial))
                }
                Err(Error::Interrupted) if !self.progress.is_cancelled() => Ok(None),
                Err(error) => Err(error),
            }
        };
        self.progress.begin(&series.stage, series.count);
        let at_once = design.require_memory()?.min(rayon::current_num_threads());
        let trials = run_jobs(series.count, at_once, run)?.into_iter();
        let needed = trials.enumerate().filter(|trial| !is_needless(trial.0));
        Ok(Record {
            trials: needed.filter_map(|trial| trial.1).collect(),
            has_passed: !is_needless(series.count),
        })
    }
}

/// `value` with the digits of single precision, at any scale.
fn single(value: f64) -> f64 {
    const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    f64::from_bits((value.to_bits() + (1 << (DROPPED - 1))) >> DROPPED << DROPPED)
}

/// A progress that also cancels once a condition holds.
struct Until<'a, F>(&'a dyn Progress, F);

impl<F: Fn() -> bool + Sync> Progress for Until<'_, F> {
    fn advance(&self) {
        self.0.advance();
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled() || self.1()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_is_that_of_single_precision() {
        for value in [0.0, 1.0, -0.1, 1e-20, 123_456.789, 2.0 - 1e-12] {
            assert_eq!(super::single(value), f64::from(value as f32));
        }
        assert!((super::single(1e300) / 1e300 - 1.0).abs() < 1e-7);
    }
}
