//! The algorithms.

pub mod chains;
pub mod gamp;
pub mod propagation;
pub mod sampler;
pub mod vamp;
