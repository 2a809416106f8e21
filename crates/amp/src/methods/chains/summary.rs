//! The posterior, as the chains have seen it.

use glm_core::{Component, Field};
use ndarray::{Array1, Array2};

use super::state::Tally;

/// Posterior means and variances. Complex means are interleaved, and their variances are E|·|².
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The mean of each entry.
    pub mean: Array1<f64>,
    /// The expected squared error of each mean, with the spread between the chains.
    pub variance: Array1<f64>,
    /// Each entry's probability of each component, n × components.
    pub probabilities: Array2<f64>,
    /// The prior, with the posterior means of its learned parts.
    pub components: Vec<Component>,
    /// The mean variance of the Gaussian noise on z, beyond any that a channel states. A small
    /// variance stands in for 0.
    pub noise: f64,
    /// The share of the draws that lay too far from y for the noise. Near 1 if the model is false.
    pub misfit_share: f64,
    /// The mean of each z, given all of y.
    pub z_mean: Array1<f64>,
    /// The variance of each z, given all of y.
    pub z_variance: Array1<f64>,
}

impl Summary {
    /// From the chains' average, and the Monte Carlo variance of one chain's means.
    pub(super) fn new(pooled: Tally, extra_variance: &Array1<f64>, field: Field) -> Self {
        let whole = |parts: Array1<f64>| {
            parts
                .exact_chunks(field.width())
                .into_iter()
                .map(|c| c.sum())
                .collect()
        };
        let component = |sums: ndarray::ArrayView1<'_, f64>| Component {
            weight: sums[0],
            mean: sums[1] / sums[0].max(f64::MIN_POSITIVE),
            variance: sums[2] / sums[0].max(f64::MIN_POSITIVE),
        };
        Self {
            variance: whole(pooled.x.variance() + extra_variance),
            z_variance: whole(pooled.z.variance()),
            components: pooled.components.outer_iter().map(component).collect(),
            mean: pooled.x.sum,
            z_mean: pooled.z.sum,
            probabilities: pooled.probabilities,
            noise: pooled.noise,
            misfit_share: pooled.misfits,
        }
    }

    pub(super) fn is_finite(&self) -> bool {
        let arrays = [&self.mean, &self.variance, &self.z_mean, &self.z_variance];
        let mut numbers = arrays
            .into_iter()
            .flatten()
            .chain(&self.probabilities)
            .chain([&self.noise]);
        numbers.all(|number| number.is_finite())
            && self
                .components
                .iter()
                .all(|c| (c.mean + c.variance).is_finite())
    }
}
