//! The algorithms.

pub mod chains;
pub mod detection;
pub mod gamp;
pub mod pooling;
pub mod propagation;
pub mod random;
pub mod sampler;
pub mod spike_slab;
pub mod splitting;
pub mod vamp;
