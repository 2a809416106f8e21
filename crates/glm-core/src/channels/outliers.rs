use std::f64::consts::TAU;
use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::noise::{Noise, noise_var, scores_from_kernel};
use crate::entry::Entry;
use crate::error::{require, require_positive};
use crate::special::{ln, rescaled};
use crate::{Channel, Parameter, Result, Role, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "outliers:noise-var=0.01,rate=0.05,outlier-var=100",
    make: |spec| {
        Ok(Arc::new(Outliers::new(
            noise_var(spec)?,
            spec.number("rate")?,
            spec.number("outlier-var")?,
        )?))
    },
}];

/// y = z + ε, where ε has another variance in a share of the measurements.
#[derive(Clone, Copy, Debug)]
pub struct Outliers {
    noise: Noise,
    rate: f64,
    outlier_var: f64,
}

impl Outliers {
    /// The channel whose noise has the variance `outlier_var` with probability `rate`, else `noise_var`.
    pub fn new(noise_var: f64, rate: f64, outlier_var: f64) -> Result<Self> {
        require((0.0..1.0).contains(&rate), || {
            format!("rate must be at least 0 and below 1, not {rate}")
        })?;
        require_positive("outlier-var", outlier_var)?;
        Noise::new(noise_var).map(|noise| Self {
            noise,
            rate,
            outlier_var,
        })
    }

    /// The precision of y as a usual value and as an outlier, their gap, and the mass of each over
    /// that of the likelier exponent.
    #[inline(always)]
    fn parts(self, square: f64, tau: f64) -> ([f64; 3], (f64, f64)) {
        let wide = if self.rate > 0.0 {
            self.outlier_var
        } else {
            self.noise.variance
        };
        let (usual, gross) = ((tau + self.noise.variance).recip(), (tau + wide).recip());
        let gap = (wide - self.noise.variance) * usual * gross;
        (
            [usual, gross, gap],
            rescaled(
                -0.5 * square * gap,
                (1.0 - self.rate) * usual.sqrt(),
                self.rate * gross.sqrt(),
            ),
        )
    }

    #[inline(always)]
    fn log_evidence(self, p: f64, y: f64, tau: f64) -> f64 {
        let square = (y - p) * (y - p);
        let ([usual, gross, _], (inlier, outlier)) = self.parts(square, tau);
        ln((inlier + outlier) / TAU.sqrt()) - 0.5 * square * usual.min(gross)
    }

    #[inline(always)]
    fn s_and_slope(self, p: f64, y: f64, tau: f64) -> (f64, f64) {
        let square = (y - p) * (y - p);
        let ([usual, gross, gap], (inlier, outlier)) = self.parts(square, tau);
        let (inlier, outlier) = (inlier / (inlier + outlier), outlier / (inlier + outlier));
        let precision = inlier * usual + outlier * gross;
        (
            (y - p) * precision,
            precision - inlier * outlier * square * gap * gap,
        )
    }
}

impl Channel for Outliers {
    scores_from_kernel!(s_and_slope);

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let deviations = [self.noise.variance, self.outlier_var].map(f64::sqrt);
        for (y, z) in y.iter_mut().zip(z) {
            let is_outlier = rng.random::<f64>() < self.rate;
            *y = z + deviations[usize::from(is_outlier)] * rng.sample::<f64, _>(StandardNormal);
        }
    }

    fn spec(&self) -> Spec {
        (self.noise.spec("outliers").with("rate", self.rate)).with("outlier-var", self.outlier_var)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::new("noise-var", self.noise.variance, Role::Noise),
            Parameter::new("rate", self.rate, Role::Fraction),
            Parameter::new("outlier-var", self.outlier_var, Role::Outliers),
        ]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self::new(values[0], values[1], values[2])?))
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(1.0 - self.rate)
    }

    fn noise_scales(&self) -> Vec<f64> {
        vec![self.noise.variance, self.outlier_var]
    }
}
