//! Approximate message passing, for designs and for any matrix.
//!
//! [`Recovery`] is the one entry. It gives each y to a list of attempts, each a method with a model,
//! and one driver runs them all: it damps, learns, stops and then diagnoses.
//!
//! ```
//! use amp::ndarray::{Array1, Array2};
//! use amp::{Recovery, Status, sensing::derive_seed};
//!
//! let a = Array2::from_shape_fn((100, 200), |(i, j)| (derive_seed(i as u64, j as u64) % 2) as f64);
//! let x = Array1::from_shape_fn(200, |j| if j % 40 == 7 { j as f64 } else { 0.0 });
//!
//! let solution = Recovery::with_matrix(a.view()).channel("linear".parse()?).solve(a.dot(&x))?;
//! assert_eq!(solution.status, Status::Converged);
//! assert!((solution.estimate.real()?[87] - 87.0).abs() < 1e-3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod dense;
mod distance;
mod entry;
mod error;
mod job;
mod krylov;
mod method;
mod methods;
mod model;
mod observer;
mod options;
mod problem;
mod row;
mod solution;
mod vector;
mod weights;

pub use distance::mean_squared_error;
pub use entry::{Recovery, Solutions, precision_for, standard_channel};
pub use error::{Error, Result};
pub use observer::{Observer, Snapshot};
pub use options::{MethodChoice, Options};
pub use solution::{MethodKind, Posterior, Solution, Status};
pub use weights::counts;
pub use {glm_core, ndarray, ndarray_linalg, sc_design, sensing};
