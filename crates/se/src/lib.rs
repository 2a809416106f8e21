//! State evolution, the potential and thresholds, for any prior, channel and base matrix.
//!
//! A [`Theory`] holds one model. It tabulates mmse(snr) and F(τ, ρ) as they are asked for, so make
//! it once and share it between threads, designs and values of δ.
//!
//! ```
//! use se::glm_core::{parse_channel, parse_prior};
//! use se::{Limits, Theory};
//!
//! let theory = Theory::new(parse_prior("two-point:p=0.6")?, parse_channel("phase-retrieval")?)?;
//! let band = "band:omega=6,lambda=40".parse()?;
//! assert!(theory.transition(0.0)?.is_some_and(|iid| iid.delta_amp > 0.82));
//! assert_eq!(theory.evolve(&band, 0.6, &Limits::default())?.mse, 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bayes;
mod error;
mod evolution;
mod general;
pub mod ldpc;
mod numeric;
pub mod pools;
mod potential;
mod recursion;
mod scalar;
pub mod search;
mod theory;
mod thresholds;

pub use error::{Error, Result};
pub use evolution::{Limits, Outcome, Stop, Target};
pub use potential::{Landscape, Potential};
pub use theory::Theory;
pub use thresholds::{Thresholds, Transition};
pub use {glm_core, ndarray, sc_design};
