//! Priors and channels for y = q(Ax, noise).
//!
//! A model is written once, as a [`Prior`] or a [`Channel`], and then feeds the solver, state
//! evolution and the potential. Estimators that come from no model, such as [`SoftThreshold`],
//! implement [`Denoiser`] or [`OutputStep`].
//!
//! Arrays come and go as [`Values`], real or complex. The kernels that a model implements work on
//! slices of `f64`, where a complex value is its real part followed by its imaginary part.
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
pub mod counting;
mod entry;
mod error;
mod estimator;
mod field;
mod fold;
pub mod learning;
mod parameter;
mod parametric;
pub mod pictures;
mod prior;
pub mod priors;
pub mod simd;
mod soft_threshold;
mod spec;
pub mod special;
pub mod tabulated;
mod values;

pub use catalogue::{
    channel_examples, parse_channel, parse_channel_in, parse_denoiser, parse_prior,
    picture_examples, prior_examples,
};
pub use channel::{Channel, Cost, Outputs, Score, at_power, channel_in};
pub use error::{Error, Result};
pub use estimator::{Bayes, Denoiser, Estimator, Granularity, OutputStep};
pub use field::{Field, Level};
pub use num_complex::Complex64;
pub use parameter::{Parameter, Role};
pub use parametric::{Adjustable, ChannelFamily, Parametric, PriorFamily};
pub use prior::{Component, Posterior, Prior, Structure};
pub use soft_threshold::SoftThreshold;
pub use spec::Spec;
pub use values::Values;
pub use {ndarray, rand};
