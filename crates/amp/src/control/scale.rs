//! What y says of the signal's overall size.

use glm_core::Role;

use super::predictions::places;
use crate::method::Belief;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{dot, energy};

/// Enough measurements to tell a factor to a few parts in a hundred, and its information roughly.
const SUBSAMPLE: usize = 1024;
const GLANCE: usize = 128;
/// An error below this share of the signal's power is that of an exact answer.
const NEGLIGIBLE: f64 = 1e-7;
/// The z-score at which a factor is believed.
const SIGNIFICANCE: f64 = 5.0;

/// The derivatives of y's log-likelihood in the logarithm of a factor on the signal.
pub(super) struct Scale {
    /// If the factor were on the predictions alone.
    gradient: f64,
    curvature: f64,
    /// Fisher's information if it were on their errors too, from all the measurements.
    information: f64,
}

impl Scale {
    fn of(problem: &Problem<'_>, rows: &[Row], subsample: usize) -> Self {
        let (mut gradient, mut curvature, mut information, mut count) = (0.0, 0.0, 0.0, 0.0);
        for (row, place) in places(problem, subsample) {
            let (row, span) = (&rows[row], problem.field.span(place..place + 1));
            let pairs = || row.p[span.clone()].iter().zip(&row.s[span.clone()]);
            let sum = |term: fn(f64, f64) -> f64| pairs().map(|(&p, &s)| term(p, s)).sum::<f64>();
            let (pull, slope) = (sum(|p, s| p * s), row.slopes[place]);
            gradient += pull;
            curvature += slope.abs() * sum(|p, _| p * p);
            information += (pull + row.level().at(place) * (sum(|_, s| s * s) - slope)).powi(2);
            count += 1.0;
        }
        information *= problem.layout.m() as f64 / count;
        Self {
            gradient,
            curvature,
            information,
        }
    }

    /// The factor by which the signal is larger than a stated prior lets it be, where learned noise
    /// has taken up the difference, and that matters beside the estimated error.
    pub fn missing_factor(problem: &Problem<'_>, rows: &[Row], belief: &Belief) -> Option<f64> {
        let model = &problem.model;
        let has_size = model.channel()?.outputs().density_from.is_some();
        if !has_size || model.priors[0].learns_scale() || !model.channel.learns(Role::Noise) {
            return None;
        }
        let Self {
            gradient,
            curvature,
            ..
        } = Self::of(problem, rows, SUBSAMPLE);
        let (excess, n) = (gradient / curvature, belief.variances.len() as f64);
        let matters = excess * excess > NEGLIGIBLE + n * belief.mse / energy(&belief.estimate);
        (matters && gradient.abs() > SIGNIFICANCE * curvature.sqrt())
            .then_some((1.0 + excess).abs())
    }

    /// Adds the doubt about the norm to a belief. Signs say little or nothing of it, and a few
    /// Gaussian entries leave it wide open, yet message passing takes it as known.
    pub fn add_doubt(problem: &Problem<'_>, rows: &[Row], belief: &mut Belief) {
        let Some((prior, channel)) = problem.model.bayes() else {
            return;
        };
        let parts = prior.components();
        let has_fixed_size = parts
            .iter()
            .any(|part| part.variance == 0.0 && part.mean != 0.0);
        if has_fixed_size || channel.outputs().density_from.is_some() {
            return;
        }
        // Each Gaussian entry tells its own scale, but only against a variance that is stated.
        let told = parts.iter().filter(|part| part.variance > 0.0);
        let told: f64 = told
            .map(|part| part.weight * (2.0 + part.mean.powi(2) / part.variance))
            .sum();
        let n = belief.variances.len() as f64;
        let is_learned = problem.model.priors[0].learns_scale()
            && channel.blur() > 0.0
            && !problem.model.channel.learns(Role::Noise);
        let from_prior = if is_learned { 1.0 } else { 1.0 + told * n };
        let doubt = (from_prior + Self::of(problem, rows, GLANCE).information).recip();
        if doubt.is_finite() {
            for (variance, x) in belief
                .variances
                .iter_mut()
                .zip(belief.estimate.chunks(problem.field.width()))
            {
                *variance += doubt * x.iter().map(|part| part * part).sum::<f64>();
            }
            belief.mse += doubt * dot(&belief.estimate, &belief.estimate) / n;
        }
    }
}
