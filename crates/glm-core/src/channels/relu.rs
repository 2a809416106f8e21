use std::f64::consts::TAU;
use std::sync::Arc;

use rand::Rng;

use super::noise::{Noise, noise_parameter, noise_var, scores_from_kernel};
use super::sign::half_line;
use crate::entry::Entry;
use crate::simd::sum_of;
use crate::special::{
    exp, larger, log_normal_cdf, log_normal_density, log_sum_exp, scaled_normal_cdf,
};
use crate::{Channel, Outputs, Result, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "relu:noise-var=0.01",
    make: |spec| Ok(Arc::new(Relu::new(noise_var(spec)?)?)),
}];

/// y = max(z, 0) + ε.
#[derive(Clone, Copy, Debug)]
pub struct Relu {
    noise: Noise,
}

impl Relu {
    /// The channel with noise of this variance, which may be 0.
    pub fn new(noise_var: f64) -> Result<Self> {
        Noise::new(noise_var).map(|noise| Self { noise })
    }

    /// The mean and deviation of z's posterior, if y were z + ε.
    #[inline(always)]
    fn linear_posterior(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        let (noise, precision) = (self.noise.variance, (tau + self.noise.variance).recip());
        (
            (p * noise + y * tau) * precision,
            (tau * noise * precision).sqrt(),
        )
    }

    fn log_evidence(self, p: f64, y: f64, tau: f64) -> f64 {
        let below = log_normal_cdf(-p / tau.sqrt());
        let above = log_normal_density(y - p, tau + self.noise.variance);
        if self.noise.is_absent() {
            return if y > 0.0 { above } else { below };
        }
        let (mean, deviation) = self.linear_posterior(p, y, tau);
        let below = below + log_normal_density(y, self.noise.variance);
        log_sum_exp([below, above + log_normal_cdf(mean / deviation)].into_iter())
    }

    #[inline(always)]
    fn noiseless(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        let (s, slope) = half_line(p, -1.0, tau);
        let precision = tau.recip();
        (
            if y > 0.0 { (y - p) * precision } else { s },
            if y > 0.0 { precision } else { slope },
        )
    }

    /// The posterior is two truncated Gaussians that meet at 0. Their boundary terms, of size
    /// 1/√τ, cancel in s and are left out.
    #[inline(always)]
    fn noisy(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        let (noise, precision) = (self.noise.variance, (tau + self.noise.variance).recip());
        let (mean, deviation) = self.linear_posterior(p, y, tau);
        let (root, narrowing) = (tau.sqrt(), (noise * precision).sqrt());
        let (below, below_exponent) = scaled_normal_cdf(-p * root.recip());
        let (above, above_exponent) = scaled_normal_cdf(mean * deviation.recip());
        let top = larger(below_exponent, above_exponent);
        let off = below * exp(below_exponent - top);
        let on = above * narrowing * exp(above_exponent - top);
        let inverse = (off + on).recip();
        let (off, on) = (off * inverse, on * inverse);
        // The posterior density at z = 0.
        let density = exp(-top) * inverse * (TAU * tau).sqrt().recip();
        let (residual, edge) = ((y - p) * precision, density * tau * precision);
        let s = on * residual - edge;
        // −∂/∂p of s, from ∂on/∂p = on·(residual − s) + density·σ²/(τ + σ²) and
        // ∂density/∂p = −density·(p/τ + s).
        let on_change = on * (off * residual + edge) + density * noise * precision;
        let slope = on * precision - residual * on_change - density * precision * p - edge * s;
        (s, slope)
    }
}

impl Channel for Relu {
    noise_parameter!();
    scores_from_kernel!(noiseless, noisy);

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.apply(rng, z, y, |z, noise| z.max(0.0) + noise);
    }

    /// The blur adds to the noise.
    fn log_likelihood(&self, z: &[f64], y: &[f64], tau: f64) -> f64 {
        let variance = tau + self.noise.variance;
        let misfit = sum_of(z, y, |z, y| (y - larger(z, 0.0)).powi(2));
        y.len() as f64 * log_normal_density(0.0, variance) - 0.5 * misfit / variance
    }

    fn is_sampled_quickly(&self) -> bool {
        true
    }

    fn spec(&self) -> Spec {
        self.noise.spec("relu")
    }

    fn outputs(&self) -> Outputs {
        if self.noise.is_absent() {
            Outputs {
                atoms: vec![0.0],
                ..Outputs::NON_NEGATIVE
            }
        } else {
            Outputs::ANY
        }
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(0.5)
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.noise.is_absent().then_some(0.0)
    }
}
