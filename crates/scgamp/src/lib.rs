//! Design measurements, take them, and recover the signal with spatially coupled GAMP.
//!
//! ```
//! use scgamp::{Ensemble, Estimator, Options, Status, parse_channel, parse_prior};
//!
//! let x: Vec<f64> = (0..20_000).map(|j| f64::from(j % 3 == 0)).collect();
//! let coupling = "band:omega=6,lambda=40,taper=0.3".parse()?;
//! let design = scgamp::design(&coupling, Ensemble::Hadamard, x.len(), 0.35, 0)?;
//!
//! let channel = parse_channel("phase-retrieval")?;
//! let y = scgamp::measure(&design, &*channel, &x, 0)?;
//!
//! let estimator = Estimator::bayes(parse_prior("bernoulli:p=0.33")?, channel);
//! let solution = scgamp::solve(&design, &estimator, &y, &Options::default())?;
//! assert_eq!(solution.status, Status::Converged);
//! assert!(solution.estimate.iter().zip(&x).all(|(a, b)| (a - b).abs() < 1e-6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrays;
mod assumptions;
mod design;
mod error;
mod experiment;
pub mod figures;
mod json;
mod lists;
mod measure;
pub mod pooling;
mod progress;
mod seeds;
mod simulate;
mod solve;
mod solve_data;
mod tables;
mod theory;

pub use amp::{Method, Options, Solution, Status};
pub use arrays::{check_exact_output, numbers};
pub use assumptions::{Assumptions, Given};
pub use design::{
    DesignMap, DesignOptions, DesignSource, Optimizer, Optimum, design, export,
    file as design_file, in_basis, write_export,
};
pub use error::{Error, Result};
pub use experiment::{Experiment, Instance, Trial};
pub use figures::demo;
pub use glm_core::{Channel, Estimator, Prior, parse_channel, parse_denoiser, parse_prior};
pub use lists::{parse_deltas, parse_errors};
pub use measure::measure;
pub use progress::{Progress, Silent};
pub use sc_design::Coupling;
pub use se::Theory;
pub use sensing::{Basis, BasisKind, Design, Ensemble, Entries, Matrix, Products, Storage};
pub use simulate::{Job, Part, Point, Setup, Shard, Simulation, Sweep, merge};
pub use solve::{precision_for, solve, solve_observed};
pub use solve_data::{Sensing, solve_data, solve_many};
pub use tables::{Measurements, matrix_of};
pub use theory::{
    Curve, Curves, PotentialCurve, PredictedPoint, Prediction, Predictor, Thresholds,
    estimator_for, potential, theory_for, thresholds,
};
pub use {
    amp, glm_core, ndarray, sc_design, scgamp_files as files, scgamp_plot as plot, se, sensing,
};

/// Runs the examples of the Rust guide with the doc tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;
