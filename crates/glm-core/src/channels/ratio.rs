//! A channel whose noise is stated against the power of z.

use std::sync::Arc;

use rand::Rng;

use crate::channel::with_noise;
use crate::error::require_positive;
use crate::{Channel, Field, Outputs, Parameter, Result, Score, Spec};

#[derive(Debug)]
pub(crate) struct AtRatio {
    /// The channel for z of power 1.
    unit: Arc<dyn Channel>,
    snr: f64,
}

impl AtRatio {
    pub fn of(channel: &dyn Channel, snr: f64) -> Result<Arc<dyn Channel>> {
        require_positive("snr", snr)?;
        Ok(Arc::new(Self {
            unit: with_noise(channel, snr.recip())?,
            snr,
        }))
    }
}

impl Channel for AtRatio {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        self.unit.score(p, y, tau)
    }

    /// The noise follows the power of these very values.
    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let power = crate::simd::dot(z, z) * self.field().width() as f64 / z.len() as f64;
        match with_noise(self, power / self.snr) {
            Ok(channel) => channel.sample(rng, z, y),
            Err(_) => y.fill(f64::NAN),
        }
    }

    fn spec(&self) -> Spec {
        self.unit.spec().without("noise-var").with("snr", self.snr)
    }

    fn snr(&self) -> Option<f64> {
        Some(self.snr)
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.unit.parameters()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        self.unit.with_parameters(values)
    }

    fn field(&self) -> Field {
        self.unit.field()
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(Self {
            unit: self.unit.for_complex()?,
            snr: self.snr,
        }))
    }

    fn output_field(&self) -> Field {
        self.unit.output_field()
    }

    fn outputs(&self) -> Outputs {
        self.unit.outputs()
    }

    fn is_symmetric(&self) -> bool {
        self.unit.is_symmetric()
    }

    fn is_additive(&self) -> bool {
        self.unit.is_additive()
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.unit.scale_free_noise()
    }
}
