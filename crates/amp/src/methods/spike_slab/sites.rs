//! Expectation propagation on the channel: each measurement stands in as a value with Gaussian noise.

use glm_core::learning::Predictions;

use crate::vector::{dot, sum};

/// A stand-in lies at most this many deviations from its prediction, whatever the channel's slope.
const REACH: f64 = 4.0;
/// The least slope as a share of the mean one, so that every row can still be predicted.
const LEAST_SLOPE: f64 = 1e-6;
/// The most precision that a stand-in has, over that of its prediction.
const SHARPEST: f64 = 1e9;

/// s and the slope of each measurement.
pub(super) type Scores = (Vec<f64>, Vec<f64>);

#[derive(Default)]
pub(super) struct Sites {
    pub values: Vec<f64>,
    pub precisions: Vec<f64>,
}

impl Sites {
    /// Those that move each prediction as its measurement does.
    pub fn new(made: &Predictions, (s, slopes): &Scores, counts: &[f64]) -> Self {
        let mean = |values| dot(values, counts) / sum(counts);
        let least = (LEAST_SLOPE * mean(slopes).abs()).max(1e-12 / mean(&made.tau));
        let sites = (0..s.len()).map(|row| {
            let (s, tau) = (s[row], made.tau[row]);
            let slope = slopes[row].max((s / REACH).powi(2).max(least).min(0.5 / tau));
            (
                made.p[row] + s / slope,
                slope / (1.0 - tau * slope).max(SHARPEST.recip()),
            )
        });
        let (values, precisions) = sites.unzip();
        Self { values, precisions }
    }

    /// Moves this share of the way to the `next` ones.
    pub fn approach(&mut self, next: Self, step: f64) {
        let pairs = self.values.iter_mut().zip(&mut self.precisions);
        for ((value, precision), (next_value, next_precision)) in
            pairs.zip(next.values.iter().zip(next.precisions))
        {
            let (kept, taken) = ((1.0 - step) * *precision, step * next_precision);
            (*value, *precision) = (
                (kept * *value + taken * next_value) / (kept + taken),
                kept + taken,
            );
        }
    }
}
