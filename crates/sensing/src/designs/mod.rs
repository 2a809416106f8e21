//! The matrices that are drawn from a seed. Stored designs depend on every draw here.

mod dense;
mod design;
mod ensemble;
pub(crate) mod fast;
mod frequencies;
mod map;
mod plans;
mod pools;

pub use design::Design;
pub use ensemble::Ensemble;
pub use map::DesignMap;
pub use pools::{CentredPools, Pools};
