use std::sync::Arc;

use rand::Rng;

use super::complex_linear::ComplexLinear;
use super::{Noise, scores_from_kernel};
use crate::special::log_normal_density;
use crate::{Channel, Result, Spec};

/// y = z + ε.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    noise: Noise,
}

impl Linear {
    /// The channel with noise of this variance, which may be 0.
    pub fn new(noise_var: f64) -> Result<Self> {
        Noise::new(noise_var).map(|noise| Self { noise })
    }

    fn log_evidence(self, p: f64, y: f64, tau: f64) -> f64 {
        log_normal_density(y - p, tau + self.noise.variance)
    }

    #[inline(always)]
    fn s_and_slope(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        let precision = (tau + self.noise.variance).recip();
        ((y - p) * precision, precision)
    }
}

impl Channel for Linear {
    scores_from_kernel!(s_and_slope);

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.apply(rng, z, y, |z, noise| z + noise);
    }

    fn spec(&self) -> Spec {
        self.noise.spec("linear")
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(1.0)
    }

    fn scale_free_noise(&self) -> Option<f64> {
        Some(self.noise.variance)
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(ComplexLinear {
            real: *self,
            noise: self.noise,
        }))
    }
}
