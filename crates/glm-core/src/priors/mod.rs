//! The built-in priors. Each real one is a [`Mixture`] of Gaussians and atoms.

mod complex;
mod mixture;
mod named;

pub use complex::ComplexGaussian;
pub use mixture::Mixture;
