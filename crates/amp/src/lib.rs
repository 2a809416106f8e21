//! Approximate message passing.
//!
//! [`Gamp`] solves iid and coupled designs alike: an iid design is a coupled one with one block.
//! Step it by hand through [`Solver`], or let [`run`] drive it with an observer.
//!
//! ```
//! use amp::glm_core::{Estimator, parse_channel, parse_prior};
//! use amp::sc_design::Coupling;
//! use amp::sensing::{Design, Ensemble, Precision};
//!
//! let layout = Coupling::iid().layout(700, 1000)?;
//! let design = Design { layout, ensemble: Ensemble::Hadamard, seed: 0, basis: None };
//! let operator = design.operator(Precision::Double)?;
//! let x: Vec<f64> = (0..1000).map(|j| f64::from(j % 5 == 0)).collect();
//! let y = operator.forward(&x)?;
//!
//! let estimator = Estimator::bayes(parse_prior("bernoulli:p=0.2")?, parse_channel("linear")?);
//! let solution = amp::solve(&*operator, &estimator, &y, &amp::Options::default())?;
//! assert_eq!(solution.status, amp::Status::Converged);
//! assert_eq!(solution.estimate, x);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod distance;
mod driver;
mod error;
mod gamp;
mod learning;
mod model;
mod options;
mod pace;
mod predictions;
mod problem;
mod recover;
mod rehearsal;
mod row;
mod solution;
mod vamp;
mod vector;
mod verdict;

pub use distance::squared_error;
pub use driver::{Observer, Solver, run, solve};
pub use error::{Error, Result};
pub use gamp::Gamp;
pub use model::Model;
pub use options::Options;
pub use recover::{recover, recover_with_matrix};
pub use solution::{Method, Solution, Status};
pub use {glm_core, sc_design, sensing};
