//! Learning a model's parameters, from what a solver sees at each iteration.

mod ascent;
mod mixture;
mod predictions;
mod prior;

pub use mixture::Observations;
pub use predictions::Predictions;
