//! Integrals, interpolation and one-dimensional searches.

pub mod integral;
pub mod scalar;
pub mod solve;
pub mod table;
pub mod trapezoid;
