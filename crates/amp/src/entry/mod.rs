//! From what a user has to what the driver runs, and back.

mod engines;
mod pools;
mod recovery;
mod solutions;

pub use pools::standard_channel;
pub use recovery::{Recovery, precision_for};
pub use solutions::Solutions;
