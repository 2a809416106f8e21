//! Learning inside the iteration.

use glm_core::Role;
use glm_core::learning::{Observations, Predictions};
use rayon::prelude::*;

use super::guesses::{most_clarity, place_channel, power_of_y, start_outliers};
use super::predictions::{SUBSAMPLE, blind, held_out};
use crate::Result;
use crate::method::{Method, Observed, Part, Reading};
use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::mean;

/// Learning starts from noise with this share of the measurements' power.
const FIRST_NOISE: f64 = 1e-2;
/// The noise never goes below this share, which is about rounding error.
const LEAST_NOISE: f64 = 1e-28;
/// Where y has no size, z starts with this many times the variance of the channel's own blur.
const FIRST_CLARITY: f64 = 4.0;
/// Under a sign-blind channel, x̂ has grown once it has this share of the prior's power.
const GROWN: f64 = 0.05;
/// An entry whose f·E|X|² is below this says nothing of the prior.
const LEAST_CLARITY: f64 = 1e-6;
/// A start is given at least this share of Var X as its error, since it may have been fitted to y.
const LEAST_START_ERROR: f64 = 1e-4;

/// Fits a problem's model to what its method sees.
#[derive(Default)]
pub(crate) struct Learner {
    /// The model of the start, if anything is learned.
    first_guess: Option<Model>,
    /// Whether learning waits for x̂ to grow from a random start. Until then r says nothing of the
    /// signal's size, and would teach that there is none.
    is_waiting: bool,
    /// Whether y cannot tell the signal's size, which is then held at E|X|² = 1.
    holds_power: bool,
    /// The E|X|² beyond which y cannot tell it.
    most_power: Option<f64>,
    noise_floor: f64,
    has_new_channel: bool,
    /// The sweeps over the blocks since the priors were fitted.
    sweeps: f64,
}

impl Learner {
    /// Sets what is to be learned to a first guess from the size of y, and checks y.
    pub fn start(problem: &mut Problem<'_>) -> Result<Self> {
        let learner = Self::guess(problem)?;
        let Some((start, channel)) = problem.job.start.zip(problem.model.channel()) else {
            return Ok(learner);
        };
        // The error of a user's start is the one that explains y best.
        let mut rows =
            Vec::from_iter((0..problem.layout.rows().count()).map(|row| Row::new(problem, row)));
        let z = problem.operator.forward(start)?;
        for row in &mut rows {
            row.p = z[problem.field.span(problem.layout.rows().range(row.index))].to_vec();
            row.score(problem, problem.tau(row.index, |_| problem.variance))?;
        }
        let share = held_out(problem, &rows, SUBSAMPLE).best_scale(channel)?;
        problem.start_variance *= share.unwrap_or(1.0).clamp(LEAST_START_ERROR, 1.0);
        Ok(learner)
    }

    fn guess(problem: &mut Problem<'_>) -> Result<Self> {
        if problem.model.priors[0].learns_scale() {
            problem.model.channel = problem.model.channel.clone().holding(Role::Scale);
        }
        let (mut learner, model) = (Self::default(), &problem.model);
        let learns_prior = model.priors[0].is_open();
        let Some(channel) = model
            .channel()
            .filter(|_| learns_prior || model.channel.is_open())
        else {
            model.channel().map_or(Ok(()), |own| own.check(problem.y))?;
            return Ok(learner);
        };
        let (blind, learns_noise) = (
            blind(problem, None, SUBSAMPLE),
            model.channel.learns(Role::Noise),
        );
        // The noise of a channel with a density is in the units of y, and any other in those of z.
        let has_density = channel.outputs().density_from.is_some();
        if has_density
            && (learns_noise
                || model.channel.learns(Role::Outliers)
                || model.priors[0].learns_scale())
        {
            let power = power_of_y(problem, &blind)?;
            learner.start_noise(&mut problem.model, power)?;
            start_outliers(problem, power)?;
        } else {
            learner.start_noise(&mut problem.model, 0.0)?;
        }
        (problem.model.channel()).map_or(Ok(()), |own| own.check(problem.y))?;
        if problem.model.priors[0].learns_scale() {
            place_channel(problem, &blind, None)?;
        }
        if learns_prior {
            learner.start_priors(problem, &blind)?;
        }
        problem.start_from_model()?;
        if !has_density {
            let power = problem.power() * mean(&blind.tau);
            learner.start_noise(&mut problem.model, power)?;
        }
        place_channel(problem, &blind, Some(problem.power()))?;
        learner.first_guess = Some(problem.model.clone());
        learner.is_waiting = problem.model.is_sign_blind();
        Ok(learner)
    }

    fn start_noise(&mut self, model: &mut Model, power: f64) -> Result<()> {
        if model.channel.learns(Role::Noise) {
            self.noise_floor = (LEAST_NOISE * power).max(1e-58);
            model.channel = model.channel.with_noise(FIRST_NOISE * power)?;
        }
        Ok(())
    }

    fn start_priors(&mut self, problem: &mut Problem<'_>, blind: &Predictions) -> Result<()> {
        let (clarity, model) = (most_clarity(problem), &mut problem.model);
        let mut power = None;
        if let Some(channel) = model.channel() {
            let blur = Some(channel.blur()).filter(|blur| blur.is_normal());
            let by_blur = blur.map(|blur| FIRST_CLARITY * blur / mean(&blind.tau));
            power = blind.best_scale(channel)?.or(by_blur);
            let most = by_blur
                .zip(clarity)
                .filter(|_| model.priors[0].learns_scale());
            self.most_power = most.map(|(first, clarity)| first * (1.0 + clarity / FIRST_CLARITY));
        }
        for prior in &mut model.priors {
            if power.is_none() {
                (*prior, self.holds_power) = prior.clone().without_scale();
            }
            *prior = prior.first_guess(power.unwrap_or(1.0), problem.layout.delta())?;
        }
        self.adopt_priors(model)
    }

    fn adopt_priors(&self, model: &mut Model) -> Result<()> {
        model.adopt_priors()?;
        let power = model.prior().map_or(0.0, |prior| prior.power());
        let most = self.most_power.filter(|&most| power > most);
        if let Some(wanted) = self.holds_power.then_some(1.0).or(most) {
            for prior in &mut model.priors {
                *prior = prior.rescaled((wanted / power).sqrt())?;
            }
            model.adopt_priors()?;
        }
        Ok(())
    }

    /// Goes back to the first guess, since what was learned from a blow-up is worthless.
    pub fn unlearn(&mut self, problem: &mut Problem<'_>) {
        if let Some(first) = &self.first_guess {
            (problem.model, self.is_waiting) = (first.clone(), first.is_sign_blind());
        }
    }

    /// Ends the wait once the best block has lost half of its error, or has grown and `is_stuck`.
    /// Tells whether it ended just now.
    pub fn stops_waiting(&mut self, problem: &Problem<'_>, now: Reading, is_stuck: bool) -> bool {
        let ends = self.is_waiting
            && has_grown(problem, now.energy, now.least_mse)
            && (is_stuck || now.least_mse < 0.5 * problem.variance);
        self.is_waiting &= !ends;
        ends
    }

    /// Fits the channel to the predictions, before a step looks ahead with it.
    pub fn learn_channel(
        &mut self,
        problem: &mut Problem<'_>,
        method: &mut impl Method,
    ) -> Result<()> {
        let is_ready = self.first_guess.is_some() && !self.is_waiting && method.rows()[0].tau > 0.0;
        let before = problem.model.channel.value(Role::Intercept);
        self.has_new_channel = is_ready && problem.model.channel.is_open() && {
            let predictions = held_out(problem, method.rows(), SUBSAMPLE);
            predictions.refit(&mut problem.model.channel, self.noise_floor)?
        };
        if self.has_new_channel {
            let channel = &mut problem.model.channel;
            if let Some((old, new)) = before.zip(channel.value(Role::Intercept)) {
                *channel = channel
                    .with_value(Role::Intercept, old + method.intercept_step() * (new - old))?;
            }
            method.note_change(problem, Part::Channel);
        }
        Ok(())
    }

    /// Fits the priors once in every sweep over the blocks, of which a share has just been `swept`.
    /// Tells whether they or the channel changed in this iteration.
    pub fn learn(
        &mut self,
        problem: &mut Problem<'_>,
        method: &mut impl Method,
        swept: f64,
    ) -> Result<bool> {
        self.sweeps += swept;
        let is_ready = self.first_guess.is_some() && !self.is_waiting && self.sweeps >= 1.0;
        if is_ready && problem.model.priors[0].is_open() {
            self.sweeps = 0.0;
            if self.learn_priors(problem, method.observations())? {
                method.note_change(problem, Part::Prior);
                return Ok(true);
            }
        }
        Ok(self.has_new_channel)
    }

    fn learn_priors(&self, problem: &mut Problem<'_>, blocks: Vec<Observed<'_>>) -> Result<bool> {
        let (least_f, width) = (LEAST_CLARITY / problem.power(), problem.field.width());
        let parts = width - usize::from(problem.model.is_on_real_axis);
        let mut seen = vec![Observations::default(); problem.model.priors.len()];
        let blocks = blocks.into_iter().enumerate();
        for (index, block) in
            blocks.filter(|(_, block)| has_grown(problem, block.energy, block.mse))
        {
            let start = problem.layout.columns().range(index).start;
            for (place, r) in block.r.chunks_exact(width).enumerate() {
                let (r, f) = problem.model.for_prior(r, block.f.at(place));
                seen[problem.model.scale(start + place)].push(&r[..parts], f, least_f);
            }
        }
        let priors = problem.model.priors.par_iter_mut().zip(&seen);
        let changes = priors.map(|(prior, seen)| prior.refit(seen));
        let has_changed = changes.collect::<Result<Vec<_>, _>>()?.contains(&true);
        if has_changed {
            self.adopt_priors(&mut problem.model)?;
            problem.least_variance = problem.variance.min(problem.model.input.start().1);
        }
        Ok(has_changed)
    }
}

/// Whether entries with this mean of |x̂|² and this error can be learned from. A first guess may be
/// far too large, as where the matrix has a mean.
fn has_grown(problem: &Problem<'_>, energy: f64, mse: f64) -> bool {
    !problem.model.is_sign_blind() || energy > (GROWN * problem.power()).min(mse / GROWN)
}
