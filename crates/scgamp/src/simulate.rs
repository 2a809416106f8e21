//! Trials at several values of δ, in one run or in pieces.

mod checkpoint;
mod figure;
mod merge;
mod prediction;
mod setup;
mod shard;
mod sweep;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::merge::merge;
pub use self::setup::Setup;
pub use self::shard::Shard;
pub use self::sweep::{Job, Sweep};
use crate::{Experiment, Progress, Result, Trial};

/// The trials at one δ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    fn new(setup: &Setup, delta: f64, m: usize, trials: Vec<Trial>) -> Self {
        let is_exact = |trial: &&Trial| trial.mse < 1e-8 * setup.variance;
        Self {
            delta,
            m,
            predicted_mse: None,
            exact: trials.iter().filter(is_exact).count(),
            trials,
        }
    }

    /// The mean of `value` over the trials. It is NaN for a shard that has none at this δ.
    pub fn mean(&self, value: impl Fn(&Trial) -> f64) -> f64 {
        self.trials.iter().map(value).sum::<f64>() / self.trials.len() as f64
    }
}

/// The trials at each δ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Simulation {
    /// One for each δ.
    pub points: Vec<Point>,
    /// Why state evolution gave no prediction, if it did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_prediction: Option<String>,
    /// The trials at each δ, in all shards together.
    pub trials_per_point: usize,
    /// The share of them that this holds, if it is one shard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What the trials were drawn from.
    pub setup: Setup,
}

impl Experiment {
    /// Runs `trials` trials at each δ, and predicts their error by state evolution.
    ///
    /// A [`Sweep`] does the same in shards, or with a checkpoint.
    pub fn simulate(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        Sweep::new(self.clone(), deltas, trials)?.simulate(progress)
    }

    /// Runs `trials` trials at each δ, with no prediction.
    pub fn run_trials(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        Sweep::new(self.clone(), deltas, trials)?.run_trials(progress)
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
