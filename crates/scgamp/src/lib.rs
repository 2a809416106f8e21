//! Design measurements, take them, and recover the signal with spatially coupled GAMP.
//!
//! ```
//! use scgamp::ndarray::Array1;
//! use scgamp::{Ensemble, Recovery, Status, parse_channel};
//!
//! let x = Array1::from_shape_fn(20_000, |j| f64::from(j % 3 == 0));
//! let coupling = "band:omega=6,lambda=40,taper=0.3".parse()?;
//! let design = scgamp::design(&coupling, Ensemble::Hadamard, x.len(), 0.35, 0)?;
//! let y = scgamp::measure(&design, &*parse_channel("phase-retrieval")?, &x, 0)?;
//!
//! let recovery = Recovery::with_design(&design).prior("bernoulli:p=0.33".parse()?);
//! let solution = recovery.channel("phase-retrieval".parse()?).solve(&y)?;
//! assert_eq!(solution.status, Status::Converged);
//! assert!(scgamp::mean_squared_error(&solution.estimate, &x, false) < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod design;
mod error;
pub mod figures;
mod json;
mod lists;
mod progress;
mod recover;
mod regress;
mod seeds;
mod simulate;
mod theory;

pub use amp::{
    MethodChoice, MethodKind, Options, Recovery, Snapshot, Solution, Solutions, Status,
    mean_squared_error, ndarray_linalg,
};
pub use design::{
    DesignOptions, DesignSource, Effort, Optimizer, Optimum, PlanOptimum, PoolLimits, Search,
    design, design_report, export, file as design_file, in_basis, measure, measure_picture,
    pooling, write_export,
};
pub use error::{Error, Result};
pub use figures::demo;
pub use glm_core::{
    Channel, ChannelFamily, Estimator, Prior, PriorFamily, Values, parse_channel, parse_denoiser,
    parse_prior,
};
pub use lists::{parse_deltas, parse_errors, parse_rates};
pub use progress::{Progress, Silent};
pub use recover::arrays::{
    array_of, check_exact_output, matrix_of, read_in_colour, read_measurements, read_values,
};
pub use recover::plan::{MatrixFile, Names};
pub use recover::report::{fit_report, solve_report};
pub use recover::results::{parse_results, read_results};
pub use recover::solve::solve;
pub use regress::{Fit, LinearModel, Regression};
pub use sc_design::Coupling;
pub use se::Theory;
pub use sensing::{
    Basis, BasisKind, Design, DesignMap, Ensemble, Instrument, InstrumentKind, Matrix, Products,
    Storage,
};
pub use simulate::{
    Experiment, Instance, Job, Part, Point, Setup, Shard, Simulation, Sweep, Trial, merge,
};
pub use theory::{
    Curve, Curves, Diagram, DiagramPoint, PlanModel, PotentialCurve, PredictedPoint, Prediction,
    Predictor, Ranged, Rates, Thresholds, estimator_for, potential, theory_for, thresholds,
};
pub use {
    amp, glm_core, ndarray, sc_design, scgamp_files as files, scgamp_plot as plot, se, sensing,
};

/// Runs the examples of the Rust guide with the doc tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;
