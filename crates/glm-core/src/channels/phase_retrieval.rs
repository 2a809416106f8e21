use std::sync::Arc;

use rand::Rng;

use super::magnitude::{folded, log_folded_density};
use super::modulus::Modulus;
use super::noise::{Noise, noise_parameter, noise_var};
use super::quartic::Quartic;
use crate::entry::Entry;
use crate::fold::Fold;
use crate::simd::{dispatch, map_entries};
use crate::{Channel, Level, Outputs, Result, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "phase-retrieval:noise-var=0.01",
    make: |spec| Ok(Arc::new(PhaseRetrieval::new(noise_var(spec)?)?)),
}];

/// y = z² + ε. With noise, y may be negative.
#[derive(Clone, Copy, Debug)]
pub struct PhaseRetrieval {
    noise: Noise,
}

impl PhaseRetrieval {
    /// The channel with noise of this variance, which may be 0.
    pub fn new(noise_var: f64) -> Result<Self> {
        Noise::new(noise_var).map(|noise| Self { noise })
    }
}

impl Channel for PhaseRetrieval {
    noise_parameter!();

    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        dispatch(
            #[inline(always)]
            || {
                if !self.noise.is_absent() {
                    return Quartic::<false>::new(self.noise.variance).score(p, y, tau);
                }
                let (s, slope) = folded(p, y.sqrt(), tau);
                // The density of z² has an integrable pole at 0.
                let jacobian = 2.0 * y.max(f64::MIN_POSITIVE).sqrt();
                let log_evidence = log_folded_density(p, y.sqrt(), tau) - jacobian.ln();
                Score {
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
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        if self.noise.is_absent() {
            map_entries(
                (p, y),
                tau,
                (s, slope),
                #[inline(always)]
                |p, y, tau| folded(p, y.sqrt(), tau),
            );
        } else {
            Quartic::<false>::new(self.noise.variance).fold_entries((p, y), tau, (s, slope));
        }
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.apply(rng, z, y, |z, noise| z * z + noise);
    }

    fn spec(&self) -> Spec {
        self.noise.spec("phase-retrieval")
    }

    fn outputs(&self) -> Outputs {
        if self.noise.is_absent() {
            Outputs::NON_NEGATIVE
        } else {
            Outputs::ANY
        }
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn exact_share(&self) -> f64 {
        self.noise.exact_share(1.0)
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.noise.is_absent().then_some(0.0)
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(Modulus {
            real: Arc::new(*self),
            noise: self.noise,
            is_squared: true,
        }))
    }
}
