//! The built-in priors. Most real ones are a [`Mixture`] of Gaussians and atoms.

mod mixture;
mod tilted;

pub use mixture::Mixture;

crate::entry::catalogue! {
    dyn crate::Prior;
    named,
    exponential::Exponential,
    complex::ComplexGaussian,
    constellation::Constellation,
    joint::Joint,
    sections::Sections,
}
