use std::sync::Arc;

use rand::Rng;

use super::modulus::Modulus;
use super::noise::{Noise, noise_parameter, noise_var, scores_from_kernel};
use crate::entry::Entry;
use crate::special::{exp, log_normal_density};
use crate::{Channel, Outputs, Result, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "magnitude:noise-var=0.01",
    make: |spec| Ok(Arc::new(Magnitude::new(noise_var(spec)?)?)),
}];

/// The logarithm of the density of |N(`p`, `variance`)| at `size`.
pub(super) fn log_folded_density(p: f64, size: f64, variance: f64) -> f64 {
    log_normal_density(size - p.abs(), variance) + exp(-2.0 * size * p.abs() / variance).ln_1p()
}

/// s and the slope when N(`p`, `variance`) is known to be ±`size`.
#[inline(always)]
pub(super) fn folded(p: f64, size: f64, variance: f64) -> (f64, f64) {
    let precision = variance.recip();
    let odds = exp(-2.0 * precision * size * p.abs());
    // Twice the size, times the chance that z and p differ in sign.
    let pull = 2.0 * size * odds / (1.0 + odds);
    let s = (size - p.abs() - pull) * precision.copysign(p);
    (
        s,
        precision * (1.0 - precision * pull * (2.0 * size - pull)),
    )
}

/// y = |z + ε|.
#[derive(Clone, Copy, Debug)]
pub struct Magnitude {
    noise: Noise,
}

impl Magnitude {
    /// The channel with noise of this variance, which may be 0.
    pub fn new(noise_var: f64) -> Result<Self> {
        Noise::new(noise_var).map(|noise| Self { noise })
    }

    fn log_evidence(self, p: f64, y: f64, tau: f64) -> f64 {
        log_folded_density(p, y, tau + self.noise.variance)
    }

    #[inline(always)]
    fn s_and_slope(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        folded(p, y, tau + self.noise.variance)
    }
}

impl Channel for Magnitude {
    noise_parameter!();
    scores_from_kernel!(s_and_slope);

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.apply(rng, z, y, |z, noise| (z + noise).abs());
    }

    fn spec(&self) -> Spec {
        self.noise.spec("magnitude")
    }

    fn outputs(&self) -> Outputs {
        Outputs::NON_NEGATIVE
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(1.0)
    }

    fn scale_free_noise(&self) -> Option<f64> {
        Some(self.noise.variance)
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(Modulus {
            real: Arc::new(*self),
            noise: self.noise,
            is_squared: false,
        }))
    }
}
