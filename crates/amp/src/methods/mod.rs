//! The algorithms.

pub mod gamp;
pub mod vamp;
