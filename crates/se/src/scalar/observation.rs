use std::sync::Arc;

use glm_core::{Component, Field, Posterior, Prior};

use crate::Result;
use crate::numeric::integral::{Support, Tolerance, edges_from, expect};

/// The law of U = X + N(0, 1/snr), or of its modulus if X is complex.
pub struct Observation {
    pub prior: Arc<dyn Prior>,
    /// In order of their means.
    pub components: Vec<Component>,
}

impl Observation {
    pub fn new(prior: Arc<dyn Prior>) -> Self {
        let mut components = prior.components();
        components.retain(|component| component.weight > 0.0);
        components.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        Self { prior, components }
    }

    /// E f(U, posterior of X), where the first value of `f` is 1 and `f` may bend at `corners`.
    pub fn expect<const N: usize>(
        &self,
        snr: f64,
        corners: &[f64],
        mut tolerance: Tolerance<N>,
        mut f: impl FnMut(f64, Posterior) -> Result<[f64; N]>,
    ) -> Result<[f64; N]> {
        tolerance.relative += self.prior.roughness();
        let lowest = match self.prior.field() {
            Field::Real => f64::NEG_INFINITY,
            Field::Complex => 0.0,
        };
        let mut landmarks = self.landmarks(snr);
        landmarks
            .iter_mut()
            .for_each(|mark| mark.0 = mark.0.max(lowest));
        let (low, high) = (landmarks.iter()).fold((f64::MAX, f64::MIN), |(low, high), mark| {
            (low.min(mark.0), high.max(mark.0))
        });
        let reached = corners.iter().filter(|corner| (low..high).contains(corner));
        landmarks.extend(reached.map(|&corner| (corner, 0.0)));
        let support = Support {
            edges: edges_from(landmarks),
            lowest,
            mass: 1.0,
            focus: None,
        };
        expect(support, tolerance, |u| {
            let density = self.prior.log_observation_density(u, snr).exp();
            if density == 0.0 {
                return Ok([0.0; N]);
            }
            Ok(f(u, self.prior.posterior(snr * u, snr))?.map(|value| density * value))
        })
    }

    fn landmarks(&self, snr: f64) -> Vec<(f64, f64)> {
        let width = |component: &Component| (component.variance + snr.recip()).sqrt();
        let mut landmarks = Vec::new();
        for component in &self.components {
            let width = width(component);
            let steps = [-12.0, -7.0, -3.5, 0.0, 3.5, 7.0, 12.0];
            landmarks.extend(steps.map(|k| (component.mean + k * width, 2.0 * width)));
        }
        // All the error between two far atoms is made in the narrow strip where they tie.
        for pair in self.components.windows(2) {
            let (gap, spread) = (
                pair[1].mean - pair[0].mean,
                width(&pair[0]).max(width(&pair[1])),
            );
            if gap > 6.0 * spread {
                let strip = spread * spread / gap;
                let tie = pair[0].mean + 0.5 * gap + strip * (pair[0].weight / pair[1].weight).ln();
                let steps = [-16.0, -4.0, 0.0, 4.0, 16.0];
                landmarks.extend(steps.map(|k| (tie + k * strip, 2.0 * strip)));
            }
        }
        landmarks
    }
}
