use std::sync::Arc;

use crate::entry::Entry;
use crate::error::require_non_negative;
use crate::simd::map_entries;
use crate::special::larger;
use crate::{Denoiser, Field, Level, Result, Spec};

pub(crate) const ENTRIES: &[Entry<dyn Denoiser>] = &[Entry {
    example: "soft-threshold:lambda=1",
    make: |spec| Ok(Arc::new(SoftThreshold::new(spec.number("lambda")?)?)),
}];

/// Soft thresholding, η = sign(r)·max(|r| − λ, 0)/f.
///
/// With the channel `linear:noise-var=σ²`, a fixed point of GAMP minimises the lasso objective
/// ‖y − Ax‖²/(2σ²) + λ‖x‖₁.
#[derive(Clone, Copy, Debug)]
pub struct SoftThreshold {
    lambda: f64,
}

impl SoftThreshold {
    /// Soft thresholding with penalty `lambda`.
    pub fn new(lambda: f64) -> Result<Self> {
        require_non_negative("lambda", lambda)?;
        Ok(Self { lambda })
    }
}

impl Denoiser for SoftThreshold {
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        estimate: &mut [f64],
        derivative: &mut [f64],
    ) -> Result<()> {
        let lambda = self.lambda;
        map_entries(
            (r, r),
            f,
            (estimate, derivative),
            #[inline(always)]
            move |r, _, f| {
                let (excess, inverse) = (larger(r.abs() - lambda, 0.0), f.recip());
                let derivative = if excess > 0.0 { inverse } else { 0.0 };
                (excess.copysign(r) * inverse, derivative)
            },
        );
        Ok(())
    }

    fn spec(&self) -> Option<Spec> {
        Some(Spec::named("soft-threshold").with("lambda", self.lambda))
    }

    fn field(&self) -> Option<Field> {
        Some(Field::Real)
    }

    /// Starts at the variance of the Laplace law that the penalty stands for.
    fn start(&self) -> (f64, f64) {
        let variance = 2.0 / self.lambda.powi(2);
        (0.0, if variance.is_finite() { variance } else { 1.0 })
    }

    fn corners(&self, _f: f64) -> Vec<f64> {
        vec![-self.lambda, self.lambda]
    }
}
