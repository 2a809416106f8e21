mod prediction;

use rayon::prelude::*;
use serde::Serialize;

use crate::{Error, Experiment, Progress, Result, Trial, design};

/// The most trials in one simulation, at all values of δ together.
const MAX_TRIALS: usize = 10_000_000;

/// The trials at one δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// δ as asked for.
    pub delta: f64,
    /// The number of measurements.
    pub m: usize,
    /// Where state evolution ends, if it was run; infinite if it diverges.
    pub predicted_mse: Option<f64>,
    /// How many trials had an MSE below 1e-8·Var X.
    pub exact: usize,
    /// The trials, by index.
    pub trials: Vec<Trial>,
}

impl Point {
    /// The mean of `value` over the trials.
    pub fn mean(&self, value: impl Fn(&Trial) -> f64) -> f64 {
        self.trials.iter().map(value).sum::<f64>() / self.trials.len() as f64
    }
}

/// The trials at each δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// One for each δ.
    pub points: Vec<Point>,
    /// Why state evolution gave no prediction, if it did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_prediction: Option<String>,
}

impl Experiment {
    /// Runs `trials` trials at each δ, with no prediction.
    pub fn run_trials(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        if !(1..=MAX_TRIALS).contains(&trials.saturating_mul(deltas.len())) {
            return Err(Error::Invalid(format!(
                "a simulation runs from 1 to {MAX_TRIALS} trials in all"
            )));
        }
        self.options.check()?;
        let (mut sizes, mut at_once) = (Vec::new(), rayon::current_num_threads());
        for &delta in deltas {
            let design = design(&self.coupling, self.ensemble, self.n, delta, 0)?;
            at_once = at_once.min(design.require_memory()?);
            sizes.push(design.layout.m());
        }
        let count = trials * deltas.len();
        progress.begin("trials", count);
        let run = |job: usize| self.trial(deltas[job / trials], job % trials, progress);
        let mut outcomes = run_jobs(count, at_once, run)?.into_iter();
        let points = deltas.iter().zip(sizes).map(|(&delta, m)| {
            let trials: Vec<_> = outcomes.by_ref().take(trials).collect();
            let exact = trials
                .iter()
                .filter(|trial| trial.mse < 1e-8 * self.prior.variance())
                .count();
            Point {
                delta,
                m,
                predicted_mse: None,
                exact,
                trials,
            }
        });
        Ok(Simulation {
            points: points.collect(),
            no_prediction: None,
        })
    }
}

/// Runs jobs 0..`count`, at most `at_once` at a time, and returns their results in order.
pub(crate) fn run_jobs<T: Send>(
    count: usize,
    at_once: usize,
    run: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    // Workers that pull from a queue, since a parallel loop over the jobs could start any number
    // of them while one waits for its own inner loops.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let jobs =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&job| job < count);
        let done: Result<Vec<_>> = jobs.map(|job| Ok((job, run(job)?))).collect();
        done.inspect_err(|_| next.store(count, Relaxed))
    };
    let shares: Vec<_> = (0..at_once)
        .into_par_iter()
        .with_max_len(1)
        .map(work)
        .collect::<Result<_>>()?;
    let mut done: Vec<_> = shares.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(job, _)| job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
