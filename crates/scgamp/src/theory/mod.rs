//! Answers from state evolution, with no trials.

mod curves;
mod diagram;
mod ensembles;
mod error_rates;
mod nested;
mod plans;
mod potential;
mod predict;
mod thresholds;

pub use curves::{Curve, Curves};
pub use diagram::{Diagram, DiagramPoint, Ranged};
pub use ensembles::{estimator_for, theory_for};
pub use plans::PlanModel;
pub(crate) use plans::telling_splits;
pub use potential::{PotentialCurve, potential};
pub use predict::{PredictedPoint, Prediction, Predictor};
pub use thresholds::Rates;
pub use thresholds::{Thresholds, thresholds};
