use std::sync::Arc;

use rand::Rng;

use super::noise::{Noise, noise_parameter, noise_var, scores_from_kernel};
use crate::entry::Entry;
use crate::simd::dispatch;
use crate::special::log_normal_density;
use crate::{Channel, Field, Level, Result, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "linear:noise-var=0.01",
    make: |spec| Ok(Arc::new(Linear::new(noise_var(spec)?)?)),
}];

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
    noise_parameter!();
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

    fn is_additive(&self) -> bool {
        true
    }

    fn scale_free_noise(&self) -> Option<f64> {
        Some(self.noise.variance)
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(ComplexLinear { noise: self.noise }))
    }
}

/// y = z + ε for complex z and circular ε.
///
/// Its scalar [`score`](Channel::score) is the real channel's, which has the same s, slope and
/// precision.
#[derive(Clone, Copy, Debug)]
struct ComplexLinear {
    noise: Noise,
}

impl ComplexLinear {
    fn real(self) -> Linear {
        Linear { noise: self.noise }
    }
}

impl Channel for ComplexLinear {
    noise_parameter!();

    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        self.real().score(p, y, tau)
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        let inputs = p.as_chunks::<2>().0.iter().zip(y.as_chunks::<2>().0);
        let outputs = s.as_chunks_mut::<2>().0.iter_mut().zip(slope);
        dispatch(
            #[inline(always)]
            || {
                for (index, ((p, y), (s, slope))) in inputs.zip(outputs).enumerate() {
                    *slope = (tau.at(index) + self.noise.variance).recip();
                    *s = [(y[0] - p[0]) * *slope, (y[1] - p[1]) * *slope];
                }
            },
        );
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.halved().apply(rng, z, y, |z, noise| z + noise);
    }

    fn spec(&self) -> Spec {
        self.real().spec()
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn log_evidences(&self, p: &[f64], y: &[f64], tau: &[f64]) -> Result<Vec<f64>> {
        let entries = p
            .chunks(2)
            .zip(y.chunks(2))
            .zip(tau.iter().map(|tau| tau + self.noise.variance));
        Ok(entries
            .map(|((p, y), variance)| {
                -variance.ln() - ((y[0] - p[0]).powi(2) + (y[1] - p[1]).powi(2)) / variance
            })
            .collect())
    }

    fn output_field(&self) -> Field {
        Field::Complex
    }

    fn exact_share(&self) -> f64 {
        self.real().exact_share()
    }

    fn is_additive(&self) -> bool {
        true
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.real().scale_free_noise()
    }
}
