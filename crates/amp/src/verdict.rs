//! Names the likely cause when a run cannot be vouched for, and catches a model that has learned
//! to fit measurements of nothing.

use glm_core::learning::Predictions;
use glm_core::simd::{dot, squared_distance, sum};
use glm_core::{Channel, Prior};

use crate::problem::Problem;
use crate::row::Row;
use crate::{Result, Solution, Status};

/// The log-likelihood that the predictions must gain over knowing nothing.
const RELATED: f64 = 6.0;
/// The measurements' power may differ from the prior's by this factor before the scale is blamed.
const SCALE: f64 = 9.0;
/// The measurements that are looked at first.
const GLANCE: usize = 256;

/// What the predictions, each made without its own measurement, say of y.
struct Relation {
    /// The log-likelihood that they gain, and about what they would if the model were right.
    gain: f64,
    expected: f64,
}

/// Tries the predictions at several degrees of trust, so that a model that is merely overconfident
/// still shows its relation to y.
fn relation(channel: &dyn Channel, made: &Predictions, blind: &Predictions) -> Result<Relation> {
    let (base, mut gain) = (blind.log_evidence(channel)?, 0.0);
    let energy = squared_distance(&made.p, &blind.p);
    let size = (sum(&blind.tau) / energy).sqrt();
    for trust in [0.1, 0.3, 0.6, 0.9, 0.999] {
        let parts = made.p.iter().zip(&blind.p);
        let trial = Predictions {
            p: parts
                .map(|(made, blind)| blind + trust * size * (made - blind))
                .collect(),
            tau: blind
                .tau
                .iter()
                .map(|tau| tau * (1.0 - trust * trust))
                .collect(),
            y: blind.y.clone(),
        };
        gain = (trial.log_evidence(channel)? - base).max(gain);
    }
    let share = energy / (energy + sum(&made.tau));
    let expected = if channel.is_symmetric() {
        share * share
    } else {
        share
    };
    Ok(Relation {
        gain,
        expected: 0.25 * expected * made.tau.len() as f64,
    })
}

/// Whether the estimate has far less power than the prior promises, and is not simply exact. A
/// channel with no scale lets x̂ shrink until signs that contradict each other all seem to fit.
fn has_withered(prior: &dyn Prior, solution: &Solution, is_scale_blind: bool) -> bool {
    let n = solution.variances.len() as f64;
    let (found, promised) = (
        dot(&solution.estimate, &solution.estimate) / n + solution.estimated_mse,
        prior.power(),
    );
    let fourth_moments = prior.components().into_iter().map(|part| {
        let (square, variance) = (part.mean * part.mean, part.variance);
        part.weight * (square * square + 6.0 * square * variance + 3.0 * variance * variance)
    });
    let error = ((fourth_moments.sum::<f64>() - promised * promised) / n).sqrt();
    let is_inexact = prior.continuous_weight() > 0.0 && solution.estimated_mse > 1e-6 * found;
    match is_scale_blind {
        true => {
            found
                < promised
                    * if promised - found > 3.0 * error {
                        0.25
                    } else {
                        1e-3
                    }
        }
        false => is_inexact && found < 1e-2 * promised && promised > 4.0 * error,
    }
}

/// Sets the doubt of a finished run, and withdraws `converged` if y seems unrelated to the matrix.
pub(crate) fn judge(problem: &Problem<'_>, rows: &[Row], solution: &mut Solution) -> Result<()> {
    let (status, learning) = (solution.status, &problem.learning);
    let Some((prior, channel)) = problem.estimator.model().filter(|_| !problem.options.plain)
    else {
        return Ok(());
    };
    // A run that claims to know nothing is honest whatever y is, and one cut short has its cause.
    let is_lost = solution.estimated_mse > 0.8 * problem.variance;
    let energy = dot(&solution.estimate, &solution.estimate) / problem.layout.n() as f64;
    let has_moved = energy - problem.mean * problem.mean > 0.5 * problem.variance;
    let claims_nothing = status == Status::Converged && is_lost && !has_moved;
    if claims_nothing
        || status == Status::IterationLimit && problem.options.max_iterations.is_some()
    {
        return Ok(());
    }
    let (made, blind) = (
        problem.predictions(rows),
        problem.blind_predictions(Some(rows)),
    );
    let assess = |count: usize| -> Result<_> {
        let mut blind = blind.thinned(count);
        let power = blind.best_scale(channel)?;
        blind
            .tau
            .iter_mut()
            .for_each(|tau| *tau *= power.unwrap_or(prior.power()));
        Ok((power, relation(channel, &made.thinned(count), &blind)?))
    };
    // A few measurements clear a good run, for a small part of the cost.
    let is_clear = |(_, relation): &(_, Relation)| relation.gain > 10.0 * RELATED;
    let glance = (status == Status::Converged)
        .then(|| assess(GLANCE))
        .transpose()?;
    let (power, Relation { gain, expected }) = match glance.filter(is_clear) {
        Some(found) => found,
        None => assess(usize::MAX)?,
    };
    let ratio = power.map_or(1.0, |power| power / prior.power());
    let learns_noise = learning.noise_floor.is_some();
    let is_sound = status != Status::Diverged && dot(&made.p, &made.p).is_finite();
    let should_relate = expected > 4.0 * RELATED || learns_noise || status == Status::ModelMismatch;
    // A large x̂ that has removed none of the doubt was fitted to noise.
    let is_futile = solution.estimated_mse > 0.8 * prior.variance() && energy > prior.power();
    let is_unrelated = is_sound && (gain < RELATED && should_relate || is_futile);
    let has_withered =
        status == Status::Converged && has_withered(prior, solution, power.is_none());
    if has_withered || is_unrelated && status == Status::Converged {
        solution.status = Status::ModelMismatch;
    }
    let noise = channel.spec().number("noise-var").ok();
    let cause = if !learning.learns_scale
        && !(1.0 / SCALE..SCALE).contains(&ratio)
        && solution.status != Status::Converged
    {
        let factor = ratio.sqrt();
        format!(
            "y suggests a signal of about {factor:.1e} times the prior's scale; check the units, or leave out `var` to learn it"
        )
    } else if is_unrelated {
        "y shows no relation to the matrix; it may be out of order, belong to another matrix, be mostly noise, or hold too few measurements".into()
    } else if solution.status != Status::ModelMismatch {
        return Ok(());
    } else if channel.outputs().density_from.is_none() {
        let advice = if learns_noise || noise.is_none() {
            ""
        } else {
            "; leave out `noise-var` to learn it"
        };
        format!(
            "some measurements contradict the rest, as with flipped signs or more noise than the channel allows{advice}"
        )
    } else if let Some(noise) = noise.filter(|_| !learns_noise) {
        format!(
            "y seems to hold more noise than noise-var={noise:.3e}, or the prior is wrong; leave out `noise-var` to learn it"
        )
    } else {
        "y does not fit the estimate, even with the noise learned; check the channel and the prior"
            .into()
    };
    solution.doubt = Some(cause);
    Ok(())
}
