//! Regression and classification on a table of features.

mod classes;
mod fit;
mod outliers;
mod regression;

pub use fit::{Fit, LinearModel};
pub use regression::Regression;
