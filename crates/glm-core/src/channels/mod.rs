//! The built-in channels. In each, ε ~ N(0, noise-var).

mod modulus;
mod noise;
mod parts;
mod quartic;
mod ratio;
mod shifted;

pub(crate) use quantized::Bin;
pub(crate) use ratio::AtRatio;
pub(crate) use shifted::Shifted;

crate::entry::catalogue! {
    dyn crate::Channel;
    linear::Linear,
    sign::Sign,
    phase_retrieval::PhaseRetrieval,
    magnitude::Magnitude,
    relu::Relu,
    quantized::Quantized,
    logistic::Logistic,
    outliers::Outliers,
    poisson::Poisson,
    intensity::PoissonIntensity,
    any_positive::AnyPositive,
}
