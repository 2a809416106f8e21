//! Learning the parameters that a spec leaves out, from what a solver sees at each iteration.

mod mixture;
mod predictions;
mod prior;

pub use mixture::Observations;
pub use predictions::{Predictions, with_noise};
pub use prior::{LearnedPrior, PriorFamily};

/// A step that gains less log-likelihood than this is not taken, so that learning comes to an end.
const LEAST_GAIN: f64 = 0.02;
