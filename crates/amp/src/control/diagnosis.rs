//! Decides whether a run can be vouched for, and names the likely cause where it cannot.

use glm_core::learning::Predictions;
use glm_core::simd::squared_distance;
use glm_core::{Channel, Prior, Role};

use super::predictions::{SUBSAMPLE, blind, held_out};
use super::scale::Scale;
use super::verdict::{Fault, PLAINLY_RELATED, RELATED, Verdict};
use crate::method::{Belief, Check, LOST};
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{energy, sum};
use crate::{Result, Status};

/// The z-score at which y's objection is believed.
const SIGNIFICANCE: f64 = 5.0;
/// The sizes of the subsamples that are looked at first. The smallest clears an accurate run.
const GLANCES: [usize; 4] = [8, 64, 512, 4096];
/// The gain that clears a run at a glance. Chance reaches it once in 100,000.
const GLANCE_GAIN: f64 = 2.0 * RELATED;
/// This few measurements may fail to show a relation that is there.
const FEW: usize = 128;
/// The measurements' power may differ from the prior's by this factor before the scale is blamed.
const SCALE: f64 = 9.0;

/// Judges a run from its `rest`: the check of its state, or else how it ended without one.
pub(super) fn diagnose(
    problem: &Problem<'_>,
    rows: &[Row],
    belief: &Belief,
    rest: Result<Check, Status>,
) -> Result<Verdict> {
    let flaw = rest.as_ref().ok().and_then(|check| check.flaw);
    let mut status = match rest {
        Err(ending) => ending,
        Ok(_) if flaw.is_some() => Status::IterationLimit,
        // Weights change the spread of s, by which y objects.
        Ok(check) if check.objection < SIGNIFICANCE || problem.settings.table.weights.is_some() => {
            Status::Converged
        }
        Ok(_) => Status::ModelMismatch,
    };
    let (mut cause, mut evidence, mut in_y) = (flaw.map(String::from), f64::INFINITY, None);
    let model = problem.model.bayes().filter(|_| !problem.options.plain);
    if let Some((prior, channel)) = model.filter(|_| !problem.settings.has_cut_short(status)) {
        let case = Case {
            problem,
            rows,
            belief,
            prior,
            channel,
        };
        let stretch = Scale::missing_factor(problem, rows, belief);
        let may_skip =
            status == Status::Converged && stretch.is_none() && !problem.model.needs_evidence;
        if may_skip && case.is_plainly_sound()? {
            return Ok(Verdict::VOUCHED);
        }
        let relation = case.relation()?;
        let is_unrelated = case.is_unrelated(&relation, status);
        if stretch.is_some()
            || status == Status::Converged && (is_unrelated || case.is_out_of_scale()?)
        {
            status = Status::ModelMismatch;
        }
        let wrong_scale = stretch.or(case.wrong_scale(&relation));
        in_y = wrong_scale
            .map(Fault::Scale)
            .or(is_unrelated.then_some(Fault::Unrelated));
        cause = (status == Status::ModelMismatch)
            .then(|| case.misfit())
            .or(cause);
        evidence = relation.gain;
    }
    let advice = match status {
        Status::Converged => {
            return Ok(Verdict {
                evidence,
                ..Verdict::VOUCHED
            });
        }
        Status::IterationLimit if problem.settings.is_out_of_time() => {
            "the time ran out; allow it more"
        }
        Status::IterationLimit => "the iteration had not settled; allow it more iterations",
        Status::Diverged => "the iteration blew up; check the scale of the prior and of y",
        Status::ModelMismatch => {
            "y does not fit the estimate; check the matrix, the prior and the noise"
        }
    };
    Ok(Verdict {
        status,
        cause: cause.or_else(|| Some(advice.into())),
        evidence,
        in_y,
    })
}

/// A finished run of a Bayes model.
struct Case<'a> {
    problem: &'a Problem<'a>,
    rows: &'a [Row],
    belief: &'a Belief,
    prior: &'a dyn Prior,
    channel: &'a dyn Channel,
}

/// What the predictions, each made without its own measurement, say of y.
struct Relation {
    /// The log-likelihood that they gain, and about what they would if the model were right.
    gain: f64,
    expected: f64,
    /// The E|X|² that the size of y implies, if it implies any.
    power: Option<f64>,
}

impl Case<'_> {
    /// The mean of |x̂|².
    fn energy(&self) -> f64 {
        energy(&self.belief.estimate) / self.problem.layout.n() as f64
    }

    /// The held-out predictions of a subsample, and the blind ones.
    fn predictions(&self, count: usize) -> (Predictions, Predictions) {
        let (problem, rows) = (self.problem, self.rows);
        (
            held_out(problem, rows, count),
            blind(problem, Some(rows), count),
        )
    }

    /// Clears most good runs for a small part of an iteration's cost.
    fn is_plainly_sound(&self) -> Result<bool> {
        let Problem { mean, variance, .. } = *self.problem;
        if self.belief.mse > LOST * variance {
            // A run that claims to know nothing is honest whatever y is.
            return Ok(self.energy() - mean * mean <= 0.5 * variance);
        }
        for count in GLANCES {
            let (made, mut blind) = self.predictions(count);
            let power = (squared_distance(&made.p, &blind.p) + sum(&made.tau)) / sum(&blind.tau);
            blind.tau.iter_mut().for_each(|tau| *tau *= power);
            if made.log_evidence(self.channel)? - blind.log_evidence(self.channel)? > GLANCE_GAIN {
                return Ok(!self.is_out_of_scale()?);
            }
        }
        Ok(false)
    }

    /// Tries the predictions as they are and at several degrees of trust, so that a model that is
    /// merely overconfident still shows its relation to y.
    fn relation(&self) -> Result<Relation> {
        let (channel, (made, mut blind)) = (self.channel, self.predictions(SUBSAMPLE));
        let power = blind.best_scale(channel)?;
        let factor = power.unwrap_or(self.prior.power());
        blind.tau.iter_mut().for_each(|tau| *tau *= factor);
        let energy = squared_distance(&made.p, &blind.p);
        let (base, size) = (
            blind.log_evidence(channel)?,
            (sum(&blind.tau) / energy).sqrt(),
        );
        let mut best = made.log_evidence(channel)?.max(base);
        for trust in [0.1, 0.3, 0.6, 0.9, 0.999] {
            let mut trial = blind.clone();
            (trial.p.iter_mut().zip(&made.p))
                .for_each(|(p, made)| *p += trust * size * (made - *p));
            trial
                .tau
                .iter_mut()
                .for_each(|tau| *tau *= 1.0 - trust * trust);
            best = best.max(trial.log_evidence(channel)?);
        }
        let share = energy / (energy + sum(&made.tau));
        let share = share.powi(1 + i32::from(channel.is_symmetric()));
        Ok(Relation {
            gain: (best - base).max(0.0),
            expected: 0.25 * share * made.tau.len() as f64,
            power,
        })
    }

    fn is_unrelated(&self, relation: &Relation, status: Status) -> bool {
        if status == Status::Diverged || relation.expected.is_nan() {
            return false;
        }
        // Learned noise can explain any y, so it must be shown to explain this one.
        let should_relate = relation.expected > PLAINLY_RELATED
            || self.problem.model.channel.learns(Role::Noise) && self.problem.layout.m() > FEW
            || status == Status::ModelMismatch;
        // A large x̂ that has removed none of the doubt was fitted to noise.
        let is_futile =
            self.belief.mse > LOST * self.prior.variance() && self.energy() > self.prior.power();
        relation.gain < RELATED && should_relate || is_futile
    }

    /// Whether the estimate has far more power than the prior promises, or far less without simply
    /// being exact. A channel with no scale lets x̂ shrink until contradictory signs all seem to fit.
    fn is_out_of_scale(&self) -> Result<bool> {
        let (found, promised) = (self.energy() + self.belief.mse, self.prior.power());
        if (0.25 * promised..SCALE * promised).contains(&found) {
            return Ok(false);
        }
        let fourth_moments = self.prior.components().into_iter().map(|part| {
            let (square, variance) = (part.mean * part.mean, part.variance);
            part.weight * (square * square + 6.0 * square * variance + 3.0 * variance * variance)
        });
        let n = self.problem.layout.n() as f64;
        let error = ((fourth_moments.sum::<f64>() - promised * promised) / n).sqrt();
        if found > promised {
            return Ok(found - promised > SIGNIFICANCE * SIGNIFICANCE * error);
        }
        if self
            .predictions(SUBSAMPLE)
            .1
            .best_scale(self.channel)?
            .is_none()
        {
            return Ok(promised - found > 3.0 * error || found < 1e-3 * promised);
        }
        let is_inexact = self.prior.continuous_weight() > 0.0 && self.belief.mse > 1e-6 * found;
        Ok(is_inexact && found < 1e-2 * promised && promised > 4.0 * error)
    }

    /// The factor by which the size of y puts the signal beyond a stated prior's, if that is far.
    fn wrong_scale(&self, relation: &Relation) -> Option<f64> {
        let ratio = relation.power? / self.prior.power();
        let is_free = self.problem.model.priors[0].learns_scale();
        (!is_free && !(1.0 / SCALE..SCALE).contains(&ratio)).then(|| ratio.sqrt())
    }

    /// What to say of a y that relates to the matrix, but does not fit.
    fn misfit(&self) -> String {
        const CONTRADICTION: &str = "some measurements contradict the rest, as with flipped signs or more noise than the channel allows";
        const LEARN_IT: &str = "leave out `noise-var` to learn it";
        let family = &self.problem.model.channel;
        let stated = family.noise().filter(|_| !family.learns(Role::Noise));
        match (self.channel.outputs().density_from, stated) {
            (None, None) => CONTRADICTION.into(),
            (None, Some(_)) => format!("{CONTRADICTION}; {LEARN_IT}"),
            (_, Some(noise)) => format!("y seems to hold more noise than noise-var={noise:.3e}, or the prior is wrong; {LEARN_IT}"),
            _ => "y does not fit the estimate, even with the noise learned; check the channel and the prior".into(),
        }
    }
}
