//! From what a user has to what the driver runs, and back.

mod assumptions;
mod engines;
mod entries;
mod joint;
mod pictures;
mod plans;
mod pools;
mod recovery;
mod regression;
mod sampling;
mod solutions;
mod sources;
mod symbols;

pub use pools::standard_channel;
pub use recovery::Recovery;
pub use solutions::Solutions;
pub use sources::precision_for;
