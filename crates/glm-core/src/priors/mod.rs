//! The built-in priors. Each real one is a [`Mixture`] of Gaussians and atoms.

mod mixture;

pub use mixture::Mixture;

crate::entry::catalogue! {
    dyn crate::Prior;
    named,
    complex::ComplexGaussian,
}
