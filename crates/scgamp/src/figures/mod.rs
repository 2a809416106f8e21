//! The figure of each result, and the parts that figures of your own can share with them.

pub mod demo;
mod parts;
mod potential;
mod prediction;
mod simulation;
mod thresholds;

pub use parts::{DELTA_AXIS, mmse_series, model_caption};
