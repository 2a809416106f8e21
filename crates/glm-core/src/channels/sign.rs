use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use rand::Rng;

use super::noise::{Noise, noise_parameter, noise_var, scores_from_kernel};
use crate::entry::Entry;
use crate::simd::sum_in_batches;
use crate::special::{erfcx, exp, hazard, ln, log_normal_cdf};
use crate::{Channel, Outputs, Result, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "sign:noise-var=0.01",
    make: |spec| Ok(Arc::new(Sign::new(noise_var(spec)?)?)),
}];

/// s and the slope when N(`p`, `variance`) is known to have the sign of `side`, which is ±1.
#[inline(always)]
pub(super) fn half_line(p: f64, side: f64, variance: f64) -> (f64, f64) {
    let (precision, root) = (variance.recip(), variance.sqrt().recip());
    let (h, derivative) = hazard(-side * p * root);
    (side * h * root, derivative * precision)
}

/// y = sign(z + ε), as ±1. Zero counts as positive.
#[derive(Clone, Copy, Debug)]
pub struct Sign {
    noise: Noise,
}

impl Sign {
    /// The channel with noise of this variance, which may be 0.
    pub fn new(noise_var: f64) -> Result<Self> {
        Noise::new(noise_var).map(|noise| Self { noise })
    }

    fn log_evidence(self, p: f64, y: f64, tau: f64) -> f64 {
        log_normal_cdf(y * p / (tau + self.noise.variance).sqrt())
    }

    #[inline(always)]
    fn s_and_slope(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        half_line(p, y, tau + self.noise.variance)
    }
}

impl Channel for Sign {
    noise_parameter!();
    scores_from_kernel!(s_and_slope);

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let sign = |z: f64, noise: f64| if z + noise < 0.0 { -1.0 } else { 1.0 };
        self.noise.apply(rng, z, y, sign);
    }

    fn log_likelihood(&self, z: &[f64], y: &[f64], tau: f64) -> f64 {
        let gain = FRAC_1_SQRT_2 / (tau + self.noise.variance).sqrt();
        sum_in_batches(
            (z, y),
            // Beyond this erfc is below the rounding of 1.
            move |z, y| gain * y * z < 6.0,
            #[inline(always)]
            move |z, y| {
                let u = gain * y * z;
                let tail = 0.5 * erfcx(u.abs());
                let above = 1.0 - tail * exp(-u * u);
                ln(if u < 0.0 { tail } else { above }) - if u < 0.0 { u * u } else { 0.0 }
            },
        )
    }

    fn spec(&self) -> Spec {
        self.noise.spec("sign")
    }

    fn is_sampled_quickly(&self) -> bool {
        true
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        super::parts::OnParts::of(Arc::new(*self))
    }

    fn outputs(&self) -> Outputs {
        Outputs::only(vec![-1.0, 1.0])
    }

    fn scale_free_noise(&self) -> Option<f64> {
        Some(self.noise.variance)
    }
}
