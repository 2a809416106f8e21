//! The channels that lose the phase of a complex z.

use std::sync::Arc;

use rand::Rng;

use super::noise::Noise;
use super::quartic::Quartic;
use crate::bessel::phase;
use crate::fold::Fold;
use crate::simd::{dispatch, map_radial, on_moduli};
use crate::{Channel, Field, Level, Outputs, Parameter, Result, Score, Spec};

/// s and the slope when a circular Gaussian about `p` ≥ 0 is known to have modulus `size`.
#[inline(always)]
fn on_circle(p: f64, size: f64, variance: f64) -> (f64, f64) {
    let precision = variance.recip();
    let phase = phase(2.0 * precision * p * size);
    let shift = if phase.mean < 0.5 {
        size * phase.mean - p
    } else {
        (size - p) - size * phase.shortfall
    };
    let spread = size * size * phase.shortfall * (1.0 + phase.mean);
    (shift * precision, (1.0 - spread * precision) * precision)
}

/// y = |z + ε| with circular ε, or y = |z|² + ε with real ε.
#[derive(Clone, Debug)]
pub(super) struct Modulus {
    /// The channel of the same name for real z.
    pub real: Arc<dyn Channel>,
    pub noise: Noise,
    pub is_squared: bool,
}

impl Modulus {
    fn needs_quadrature(&self) -> bool {
        self.is_squared && !self.noise.is_absent()
    }
}

impl Channel for Modulus {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let score = dispatch(
            #[inline(always)]
            || {
                if self.needs_quadrature() {
                    return Quartic::<true>::new(self.noise.variance).score(p.abs(), y, tau);
                }
                let (size, variance) = (
                    if self.is_squared { y.sqrt() } else { y },
                    tau + self.noise.variance,
                );
                let (s, slope) = on_circle(p.abs(), size, variance);
                // Rice's law.
                let jacobian = if self.is_squared {
                    1.0
                } else {
                    2.0 * size.max(1e-150)
                };
                let factor = jacobian * phase(2.0 * p.abs() * size / variance).mass / variance;
                Score {
                    log_evidence: factor.ln() - (size - p.abs()).powi(2) / variance,
                    s,
                    slope,
                }
            },
        );
        Score {
            s: score.s * p.signum(),
            ..score
        }
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        let (noise, is_squared) = (self.noise.variance, self.is_squared);
        if self.needs_quadrature() {
            let quartic = Quartic::<true>::new(noise);
            on_moduli((p, y), tau, (s, slope), |inputs, tau, outputs| {
                quartic.fold_entries(inputs, tau, outputs)
            });
        } else {
            map_radial(
                (p, y),
                tau,
                (s, slope),
                #[inline(always)]
                move |p, y, tau| on_circle(p, if is_squared { y.sqrt() } else { y }, tau + noise),
            );
        }
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let mut z = z.to_vec();
        if !self.is_squared {
            self.noise
                .halved()
                .apply(rng, &z.clone(), &mut z, |z, noise| z + noise);
        }
        let sizes: Vec<f64> = z
            .as_chunks()
            .0
            .iter()
            .map(|&[re, im]| (re * re + im * im).sqrt())
            .collect();
        match self.is_squared {
            true => self.real.sample(rng, &sizes, y),
            false => y.copy_from_slice(&sizes),
        }
    }

    fn spec(&self) -> Spec {
        self.real.spec()
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.real.parameters()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        self.real.with_parameters(values)?.converted(Field::Complex)
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn outputs(&self) -> Outputs {
        self.real.outputs()
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(0.5)
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.real.scale_free_noise()
    }
}
