//! The side of y: what the target is made of, and what the chains predict of it.

use std::sync::Arc;

use glm_core::learning::Predictions;
use glm_core::{ChannelFamily, Role};

use super::axes::Axes;
use super::features::Features;
use super::held_out::held_out;
use super::record::State;
use super::sites::{Scores, Sites};
use super::target::Target;
use crate::problem::Problem;
use crate::vector::{dot, mean, sum};
use crate::{Error, Result};

/// The share of the way that the stand-ins move when they are renewed.
const STEP: f64 = 0.8;

pub(super) struct Measurements {
    /// In units of `unit`. Under Gaussian noise their values are y.
    pub sites: Sites,
    pub unit: f64,
    /// With what has been learned of it.
    pub channel: ChannelFamily,
    /// Each measurement's prediction from the others.
    pub made: Predictions,
    /// s when the stand-ins were last renewed.
    s: Vec<f64>,
}

impl Measurements {
    pub fn new<'a>(
        problem: &Problem<'_>,
        features: &'a Features<'a>,
    ) -> Result<(Self, Target<'a>)> {
        let mut own = Self {
            sites: Sites::default(),
            unit: 1.0,
            channel: problem.model.channel.clone().holding(Role::Intercept),
            made: Predictions {
                y: problem.y.to_vec(),
                ..Predictions::default()
            },
            s: Vec::new(),
        };
        let weighted_mean = |values: &[f64]| dot(values, &features.counts) / sum(&features.counts);
        if problem.model.is_additive() {
            let power = weighted_mean(&Vec::from_iter(problem.y.iter().map(|y| y * y)));
            own.unit = if power > 0.0 { power.sqrt() } else { 1e-15 };
            own.sites.values = problem.y.iter().map(|y| y / own.unit).collect();
            let target = features
                .target(&own.sites.values)?
                .expect("Gaussian noise has its axes");
            let stated = own
                .channel
                .noise()
                .filter(|_| !own.channel.learns(Role::Noise));
            let noise = stated.map(|noise| (noise / own.unit.powi(2)).max(target.least_noise()));
            return Ok((own, Target { noise, ..target }));
        }
        own.predict_level(problem, &features.counts)?;
        own.sites = Sites::new(&own.made, &own.scores()?, &features.counts);
        let usual = weighted_mean(&own.sites.precisions);
        let gains = features.gains(&own.sites.values)?.into_iter();
        let target = own.target(features, gains.map(|gain| gain * usual).collect())?;
        Ok((own, target))
    }

    /// The intercept that the channel holds.
    pub fn shift(&self) -> f64 {
        self.channel.value(Role::Intercept).unwrap_or(0.0)
    }

    pub fn scores(&self) -> Result<Scores> {
        let channel = self.channel.function().channel();
        let missing = || Error::Invalid("the sampler needs a channel".into());
        Ok(self.made.scores(channel.ok_or_else(missing)?)?)
    }

    /// The target of the stand-ins, whose noise has the variance 1.
    fn target<'a>(&self, features: &'a Features<'a>, gains: Vec<f64>) -> Result<Target<'a>> {
        let weights = self.sites.precisions.iter().zip(&features.counts);
        let weights = weights
            .map(|(precision, count)| precision * count)
            .collect();
        let axes = Axes::new(features.matrix, weights, gains, features.has_intercept)?;
        let target = Target::new(Arc::new(axes), &self.sites.values, sum(&features.counts))?;
        Ok(Target {
            noise: Some(1.0),
            ..target
        })
    }

    /// Fits the channel's own parameters to the predictions.
    fn learn(&mut self, problem: &Problem<'_>) -> Result<()> {
        const STEPS: usize = 4;
        /// The least noise, as a share of the predictions' variance. Less would change nothing.
        const LEAST_NOISE: f64 = 1e-3;
        let weights = problem
            .settings
            .table
            .weights
            .filter(|_| self.channel.is_open());
        let resampled = weights.map(|weights| self.made.picked(&weights.resampled));
        let made = resampled.as_ref().unwrap_or(&self.made);
        for _ in 0..STEPS {
            if !made.refit(&mut self.channel, LEAST_NOISE * mean(&made.tau))? {
                break;
            }
        }
        Ok(())
    }

    /// Predicts as a model does that has seen only the level of y.
    fn predict_level(&mut self, problem: &Problem<'_>, counts: &[f64]) -> Result<()> {
        const STEPS: usize = 12;
        let (model, m) = (&problem.model, counts.len());
        let blur = model
            .channel()
            .filter(|_| model.gives_signs())
            .map(|own| own.blur());
        let half_power = 0.5 * problem.tau(0, |_| problem.power());
        let tau = blur.filter(|&blur| blur > 0.0).unwrap_or(half_power);
        (self.made.p, self.made.tau) = (vec![0.0; m], vec![tau; m]);
        self.learn(problem)?;
        for _ in (0..STEPS).filter(|_| problem.settings.table.has_intercept) {
            let (s, mut slopes) = self.scores()?;
            slopes.iter_mut().for_each(|slope| *slope = slope.abs());
            let step = dot(&s, counts) / dot(&slopes, counts).max(f64::MIN_POSITIVE);
            let step = step.clamp(-tau.sqrt(), tau.sqrt());
            self.made.p.iter_mut().for_each(|p| *p += step);
        }
        Ok(())
    }

    /// Predicts from at most so many of the chains' states, and learns the channel from that.
    pub fn predict(
        &mut self,
        problem: &Problem<'_>,
        target: &Target<'_>,
        states: (&[State], usize),
    ) -> Result<()> {
        let copies = problem.settings.table.weights.filter(|own| own.are_whole);
        let (p, tau) = held_out(
            target,
            states,
            &self.sites.values,
            copies.map(|own| &own.counts[..]),
        )?;
        let (floor, square) = ((1e-12 * mean(&tau)).max(1e-100), self.unit * self.unit);
        self.made.p = p.iter().map(|p| p * self.unit).collect();
        self.made.tau = tau.iter().map(|tau| tau.max(floor) * square).collect();
        match problem.model.is_additive() {
            true => Ok(()),
            false => self.learn(problem),
        }
    }

    /// Moves the stand-ins towards these scores, and gives the `target` their values. Returns how far s
    /// has moved since the last time, squared, and its own energy.
    pub fn renew<'a>(
        &mut self,
        scores: Scores,
        features: &'a Features<'a>,
        target: &mut Target<'a>,
    ) -> Result<[f64; 2]> {
        self.sites
            .approach(Sites::new(&self.made, &scores, &features.counts), STEP);
        *target = Target {
            unit: target.unit,
            ..self.target(features, target.axes.gains.clone())?
        };
        let before = std::mem::replace(&mut self.s, scores.0);
        let distance = |other: &dyn Fn(usize) -> f64| -> f64 {
            let rows = self.s.iter().zip(&features.counts).enumerate();
            rows.map(|(row, (s, count))| count * (s - other(row)).powi(2))
                .sum()
        };
        Ok([
            distance(&|row| before.get(row).copied().unwrap_or(0.0)),
            distance(&|_| 0.0),
        ])
    }
}
