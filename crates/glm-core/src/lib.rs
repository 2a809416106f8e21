//! Priors and channels for y = q(Ax, noise).
//!
//! A model is written once, as a [`Prior`] or a [`Channel`], and then feeds the solver, state
//! evolution and the potential. Estimators that come from no model, such as [`SoftThreshold`],
//! implement [`Denoiser`] or [`OutputStep`].
//!
//! Models compute in `f64`. A slice of complex values holds each real part followed by its
//! imaginary part; [`Scalar`] converts slices of `f32`, `f64` and complex numbers to that form.
//!
//! ```
//! let prior = glm_core::parse_prior("two-point:p=0.5")?;
//! let posterior = prior.posterior(0.3, 1.0);
//! assert!((posterior.mean - 0.3f64.tanh()).abs() < 1e-12);
//! # Ok::<(), glm_core::Error>(())
//! ```

mod bessel;
mod catalogue;
mod channel;
pub mod channels;
mod error;
mod estimator;
mod fold;
pub mod learning;
mod prior;
pub mod priors;
pub mod simd;
mod soft_threshold;
mod spec;
pub mod special;
mod values;

pub use catalogue::{parse_channel, parse_channel_in, parse_denoiser, parse_prior};
pub use channel::{Channel, Outputs, Score, channel_in};
pub use error::{Error, Result};
pub use estimator::{Bayes, Denoiser, Estimator, OutputStep};
pub use prior::{Component, Posterior, Prior};
pub use rand;
pub use soft_threshold::SoftThreshold;
pub use spec::Spec;
pub use values::{Field, Level, Scalar};
