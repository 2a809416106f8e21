//! Learning inside the iteration.

use glm_core::Role;
use glm_core::learning::{Observations, Predictions};
use glm_core::simd::squared_distance;
use rayon::prelude::*;

use super::predictions::{SUBSAMPLE, blind, held_out};
use crate::method::{Method, Observed, Part, Reading};
use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{energy, mean, median};
use crate::{Error, Result};

/// Learning starts from noise with this share of the measurements' power.
const FIRST_NOISE: f64 = 1e-2;
/// And from outliers with at least this many times that power.
const FIRST_OUTLIERS: f64 = 100.0;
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
        let model = &mut problem.model;
        let mut power = None;
        if let Some(channel) = model.channel() {
            let blur = Some(channel.blur()).filter(|blur| blur.is_normal());
            let by_blur = blur.map(|blur| FIRST_CLARITY * blur / mean(&blind.tau));
            power = blind.best_scale(channel)?.or(by_blur);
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
        if let Some(power) = (model.prior().filter(|_| self.holds_power)).map(|own| own.power()) {
            for prior in &mut model.priors {
                *prior = prior.rescaled(power.sqrt().recip())?;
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
        self.has_new_channel = is_ready && problem.model.channel.is_open() && {
            let predictions = held_out(problem, method.rows(), SUBSAMPLE);
            predictions.refit(&mut problem.model.channel, self.noise_floor)?
        };
        if self.has_new_channel {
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
        let mut seen = vec![Observations::default(); problem.model.priors.len()];
        let blocks = blocks.into_iter().enumerate();
        for (index, block) in
            blocks.filter(|(_, block)| has_grown(problem, block.energy, block.mse))
        {
            let start = problem.layout.columns().range(index).start;
            for (place, r) in block.r.chunks_exact(width).enumerate() {
                seen[problem.model.scale(start + place)].push(r, block.f.at(place), least_f);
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

/// The power of y, less what the matrix's mean gives it where that is known.
fn power_of_y(problem: &Problem<'_>, blind: &Predictions) -> Result<f64> {
    // Zeros have no size, and any small one will do for them.
    let power = match problem.y.iter().all(|&value| value == 0.0) {
        true => 1e-30,
        false => energy(problem.y) / problem.layout.m() as f64,
    };
    if !(1e-55..1e55).contains(&power) {
        let size = power.sqrt();
        return Err(Error::Invalid(format!(
            "y has a size of {size:.1e}, but learning needs one between 1e-27 and 1e27; rescale y, or state every parameter"
        )));
    }
    let (channel, count) = (&problem.model.channel, blind.tau.len() as f64);
    let has_intercept = channel.learns(Role::Intercept);
    let centre = vec![
        if has_intercept {
            median(blind.y.clone())
        } else {
            0.0
        };
        blind.y.len()
    ];
    let spread = if channel.value(Role::Outliers).is_some() {
        /// The median of a squared standard normal value.
        const MEDIAN_SQUARE: f64 = 0.455;
        median(blind.y.iter().map(|y| (y - centre[0]).powi(2)).collect()) / MEDIAN_SQUARE
    } else if has_intercept {
        squared_distance(&blind.y, &centre) / count
    } else if problem.model.is_additive() {
        squared_distance(&blind.y, &blind.p) / count
    } else {
        power
    };
    Ok(if spread > 0.0 { spread } else { power })
}

/// Makes learned outliers far larger than the rest of y, whose power is given, and as large as any y.
fn start_outliers(problem: &mut Problem<'_>, power: f64) -> Result<()> {
    let (family, centre) = (&mut problem.model.channel, problem.y[0]);
    if family.learns(Role::Outliers) {
        let largest = problem.y.iter().map(|y| (y - centre).powi(2));
        *family = family.with_value(
            Role::Outliers,
            largest.fold(FIRST_OUTLIERS * power, f64::max),
        )?;
    }
    Ok(())
}

/// Fits the parameters that set the level of y, for a signal of this `power` or of the one that y shows.
fn place_channel(problem: &mut Problem<'_>, blind: &Predictions, power: Option<f64>) -> Result<()> {
    /// Each round gains at least a factor of 10 on a poor start.
    const ROUNDS: usize = 30;
    const GLANCE: usize = 512;
    let (is_sign_blind, family) = (problem.model.is_sign_blind(), &mut problem.model.channel);
    let sets_level = |role| matches!(role, Role::Intercept | Role::Background | Role::Scale);
    if !family.learned().iter().any(|own| sets_level(own.1.role)) {
        return Ok(());
    }
    let blind = blind.thinned(GLANCE);
    for _ in 0..ROUNDS {
        let shown = || (family.function().channel()).map_or(Ok(None), |own| blind.best_scale(own));
        let Some(power) = power.map_or_else(shown, |power| Ok(Some(power)))? else {
            break;
        };
        let mut scaled = blind.clone();
        scaled.tau.iter_mut().for_each(|tau| *tau *= power);
        if is_sign_blind && family.value(Role::Intercept) == Some(0.0) {
            // No step would leave 0, where the two signs tie.
            *family = family.with_value(Role::Intercept, mean(&scaled.tau).sqrt())?;
        } else if !scaled.refit_if(family, 0.0, sets_level)? {
            break;
        }
    }
    Ok(())
}
