//! The built-in channels. In each, ε ~ N(0, noise-var).

mod complex_linear;
mod linear;
mod logistic;
mod magnitude;
mod modulus;
mod phase_retrieval;
mod quantized;
mod quartic;
mod relu;
mod sign;

pub use linear::Linear;
pub use logistic::Logistic;
pub use magnitude::Magnitude;
pub use phase_retrieval::PhaseRetrieval;
pub use quantized::Quantized;
pub use relu::Relu;
pub use sign::Sign;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::require_non_negative;
use crate::{Result, Spec};

/// Gaussian noise of a checked variance.
#[derive(Clone, Copy, Debug)]
struct Noise {
    variance: f64,
}

impl Noise {
    fn new(variance: f64) -> Result<Self> {
        require_non_negative("noise-var", variance)?;
        Ok(Self { variance })
    }

    /// The noise on each part of a circular complex value.
    fn halved(self) -> Self {
        Self {
            variance: 0.5 * self.variance,
        }
    }

    fn is_absent(self) -> bool {
        self.variance == 0.0
    }

    /// κ for a channel that has `share` without noise.
    fn exact_share(self, share: f64) -> f64 {
        if self.is_absent() { share } else { 0.0 }
    }

    fn spec(self, name: &str) -> Spec {
        Spec::named(name).with("noise-var", self.variance)
    }

    /// Sets `y[i] = output(z[i], ε)` with a fresh ε for each entry.
    fn apply(self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64], output: impl Fn(f64, f64) -> f64) {
        let deviation = self.variance.sqrt();
        for (y, &z) in y.iter_mut().zip(z) {
            let draw = if self.is_absent() {
                0.0
            } else {
                rng.sample(StandardNormal)
            };
            *y = output(z, deviation * draw);
        }
    }
}

/// Writes `Channel::score` and a vectorised `Channel::scores` from two inherent methods:
/// `log_evidence(p, y, τ)` and a branch-free `s_and_slope(p, y, τ)`. A channel whose kernel
/// differs with and without noise names both, so that the choice is made outside the loop.
macro_rules! scores_from_kernel {
    ($kernel:ident) => {
        scores_from_kernel!($kernel, $kernel);
    };
    ($noiseless:ident, $noisy:ident) => {
        fn score(&self, p: f64, y: f64, tau: f64) -> crate::Score {
            crate::simd::dispatch(
                #[inline(always)]
                || {
                    let (s, slope) = if self.noise.is_absent() {
                        self.$noiseless(p, y, tau)
                    } else {
                        self.$noisy(p, y, tau)
                    };
                    let log_evidence = self.log_evidence(p, y, tau);
                    crate::Score {
                        log_evidence,
                        s,
                        slope,
                    }
                },
            )
        }

        fn scores(
            &self,
            p: &[f64],
            y: &[f64],
            tau: crate::Level<'_>,
            s: &mut [f64],
            slope: &mut [f64],
        ) -> crate::Result<()> {
            let (channel, inputs, outputs) = (*self, (p, y), (s, slope));
            if self.noise.is_absent() {
                crate::simd::map_entries(
                    inputs,
                    tau,
                    outputs,
                    #[inline(always)]
                    move |p, y, tau| channel.$noiseless(p, y, tau),
                );
            } else {
                crate::simd::map_entries(
                    inputs,
                    tau,
                    outputs,
                    #[inline(always)]
                    move |p, y, tau| channel.$noisy(p, y, tau),
                );
            }
            Ok(())
        }
    };
}
use scores_from_kernel;
