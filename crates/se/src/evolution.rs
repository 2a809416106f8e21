//! When a recursion stops, and what it reports.

use ndarray::Array1;

/// An error at which to stop early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// The error of the whole signal is at most this.
    Mean(f64),
    /// The error of every column block is at most this.
    EveryBlock(f64),
}

/// When to stop a recursion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The iteration budget.
    pub max_iterations: usize,
    /// The error that is good enough, if any.
    pub target: Option<Target>,
    /// Relative changes below this are ignored, and the run has converged when no other is left.
    /// About 1e-7 is enough to tell whether a target is reached, and is faster.
    pub tolerance: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_iterations: 20_000,
            target: None,
            tolerance: 1e-11,
        }
    }
}

impl Limits {
    /// The cheapest run that tells whether `target` is reached within `max_iterations`.
    pub fn reaching(target: Target, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            target: Some(target),
            tolerance: 1e-7,
        }
    }
}

/// Why a recursion stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It reached the target.
    Reached,
    /// It came to a fixed point.
    Converged,
    /// It used up its budget.
    IterationLimit,
    /// The error grew without bound, as it may for an estimator that is not the Bayes one.
    Diverged,
}

/// Where a recursion ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Why it stopped.
    pub stop: Stop,
    /// The iterations that it took.
    pub iterations: usize,
    /// The error of the whole signal.
    pub mse: f64,
    /// The error of each column block.
    pub block_mse: Array1<f64>,
}
