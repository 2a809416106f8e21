use serde::{Deserialize, Serialize};

use super::{Setup, Shard};
use crate::Trial;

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
    pub(super) fn new(setup: &Setup, delta: f64, m: usize, trials: Vec<Trial>) -> Self {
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
