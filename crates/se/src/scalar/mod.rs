//! The scalar integrals behind everything else: mmse(snr) of a prior, and F(τ, ρ) of a channel.
//!
//! `observation`, `outputs` and `fisher` hold the integrals, and `mmse` and `precision` tabulate
//! them. A complex model is blind to phase, so its integrals run along one radius. The complex
//! linear channel is the exception, and has the real one's precision.

mod fisher;
mod mmse;
mod observation;
mod outputs;
mod precision;
mod sampled;
mod structured;

pub use mmse::Mmse;
pub use observation::Observation;
pub use outputs::OutputLaw;
pub use precision::Precision;
