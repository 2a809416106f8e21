//! Trials at several values of δ, in one run or in pieces.

mod checkpoint;
mod experiment;
mod jobs;
mod merge;
mod part;
mod plan;
mod prediction;
mod setup;
mod shard;
mod simulation;
mod sweep;

pub(crate) use experiment::coupling_for;
pub use experiment::{Experiment, Instance, Trial};
pub(crate) use jobs::run_jobs;
pub use merge::merge;
pub use part::Part;
pub use setup::Setup;
pub use shard::Shard;
pub use simulation::{Point, Simulation};
pub use sweep::{Job, Sweep};
