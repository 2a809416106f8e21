use std::sync::Arc;

use glm_core::learning::PriorFamily;
use glm_core::{Estimator, Result};

/// An estimator, and the parts of it that are to be learned from y.
#[derive(Clone, Debug)]
pub struct Model {
    /// g_in and g_out. Values that are to be learned are ignored.
    pub estimator: Estimator,
    /// The priors to choose from, which then replace g_in.
    pub priors: Option<PriorFamily>,
    /// Whether to learn the `noise-var` of the channel, which must then be of the catalogue.
    pub learns_noise: bool,
    /// The scale of each unknown, counted from 0, if each scale is to learn a prior of its own.
    pub scales: Option<Arc<[u8]>>,
}

impl From<&Estimator> for Model {
    fn from(estimator: &Estimator) -> Self {
        Self {
            estimator: estimator.clone(),
            priors: None,
            learns_noise: false,
            scales: None,
        }
    }
}

impl Model {
    /// The model with a noise that is known.
    pub fn with_noise(&self, variance: f64) -> Result<Self> {
        let Some(channel) = self.estimator.output.channel() else {
            return Ok(self.clone());
        };
        let channel = glm_core::learning::with_noise(channel, variance)?;
        let estimator = Estimator::with_denoiser(Arc::clone(&self.estimator.input), channel);
        Ok(Self {
            estimator,
            learns_noise: false,
            ..self.clone()
        })
    }
}
