//! The scalar integrals behind everything else: mmse(snr) of a prior, and F(τ, ρ) of a channel.
//!
//! `observation`, `outputs` and `fisher` hold the integrals, and are all that assumes real values.
//! `mmse` and `precision` tabulate them.

mod fisher;
mod mmse;
mod observation;
mod outputs;
mod precision;

pub use mmse::Mmse;
pub use observation::Observation;
pub use outputs::OutputLaw;
pub use precision::Precision;
