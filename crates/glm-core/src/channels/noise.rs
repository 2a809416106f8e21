//! What the channels with Gaussian noise share.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::require_non_negative;
use crate::{Result, Spec};

/// The `noise-var` of a spec.
pub(super) fn noise_var(spec: &Spec) -> Result<f64> {
    spec.number_or("noise-var", 0.0)
}

/// Gaussian noise of a checked variance.
#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    pub variance: f64,
}

impl Noise {
    pub fn new(variance: f64) -> Result<Self> {
        require_non_negative("noise-var", variance)?;
        Ok(Self { variance })
    }

    /// The noise on each part of a circular complex value.
    pub fn halved(self) -> Self {
        Self {
            variance: 0.5 * self.variance,
        }
    }

    pub fn is_absent(self) -> bool {
        self.variance == 0.0
    }

    /// κ for a channel that has `share` without noise.
    pub fn exact_share(self, share: f64) -> f64 {
        if self.is_absent() { share } else { 0.0 }
    }

    pub fn spec(self, name: &str) -> Spec {
        Spec::named(name).with("noise-var", self.variance)
    }

    /// Sets `y[i] = output(z[i], ε)` with a fresh ε for each entry.
    pub fn apply(
        self,
        rng: &mut dyn Rng,
        z: &[f64],
        y: &mut [f64],
        output: impl Fn(f64, f64) -> f64,
    ) {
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

/// Writes `Channel::parameters` and `Channel::with_parameters` for a channel whose one parameter is
/// its field `noise`.
macro_rules! noise_parameter {
    () => {
        fn parameters(&self) -> Vec<crate::Parameter> {
            let variance = self.noise.variance;
            vec![crate::Parameter::new(
                "noise-var",
                variance,
                crate::Role::Noise,
            )]
        }

        fn with_parameters(&self, values: &[f64]) -> crate::Result<Arc<dyn Channel>> {
            let mut channel = Clone::clone(self);
            channel.noise = Noise::new(values[0])?;
            Ok(Arc::new(channel))
        }
    };
}
pub(super) use noise_parameter;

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
pub(super) use scores_from_kernel;
