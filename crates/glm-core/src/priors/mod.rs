//! The built-in priors. Each real one is a [`Mixture`] of Gaussians and atoms.

mod mixture;
mod named;

pub use mixture::Mixture;
