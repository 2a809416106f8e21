//! The design that needs the fewest measurements: state evolution proposes, and trials decide.

mod budget;
mod fewest;
mod noise;
mod optimizer;
mod optimum;
mod plans;
mod proposals;
mod trials;

pub use optimizer::Optimizer;
pub use optimum::Optimum;
pub use plans::{Effort, PlanOptimum};
