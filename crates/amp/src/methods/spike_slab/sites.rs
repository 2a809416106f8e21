//! Expectation propagation on the channel: each measurement stands in as a value with Gaussian noise.

use glm_core::learning::Predictions;
use glm_core::special::hazard;

use crate::vector::{dot, sum};

/// A stand-in lies at most this many deviations from its prediction, whatever the channel's slope.
const REACH: f64 = 4.0;
/// The least slope as a share of the mean one, so that every row can still be predicted.
const LEAST_SLOPE: f64 = 1e-6;
/// The most precision that a stand-in has, over that of its prediction.
const SHARPEST: f64 = 1e9;

/// s and the slope of each measurement.
pub(super) type Scores = (Vec<f64>, Vec<f64>);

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

/// The scores of several classes, where a row's own class has the largest z plus noise. It is compared
/// with each rival in turn.
pub(super) fn class_scores(classes: &[&Predictions], shifts: &[f64], noise: f64) -> Vec<Scores> {
    let m = classes[0].y.len();
    let mut scores = vec![(vec![0.0; m], vec![0.0; m]); classes.len()];
    for row in 0..m {
        let own = classes
            .iter()
            .position(|class| class.y[row] > 0.0)
            .unwrap_or(0);
        let (p, tau) = (classes[own].p[row] + shifts[own], classes[own].tau[row]);
        let (mut pull, mut precision) = (0.0, 0.0);
        for (rival, class) in classes.iter().enumerate().filter(|pair| pair.0 != own) {
            let variance = noise + tau + class.tau[row];
            let (h, derivative) = hazard((class.p[row] + shifts[rival] - p) / variance.sqrt());
            let (s, slope) = (h / variance.sqrt(), derivative / variance);
            (scores[rival].0[row], scores[rival].1[row]) = (-s, slope);
            pull += s / (1.0 - tau * slope);
            precision += slope / (1.0 - tau * slope);
        }
        let narrowing = 1.0 + tau * precision;
        (scores[own].0[row], scores[own].1[row]) = (pull / narrowing, precision / narrowing);
    }
    scores
}
