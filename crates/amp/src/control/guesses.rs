//! First guesses from y alone.

use glm_core::Role;
use glm_core::learning::Predictions;
use glm_core::simd::squared_distance;

use crate::problem::Problem;
use crate::vector::{energy, mean, median};
use crate::{Error, Result};

/// Learned outliers start with at least this many times the power of the other measurements.
const FIRST_OUTLIERS: f64 = 100.0;

/// The power of y, less what the matrix's mean gives it where that is known.
pub(super) fn power_of_y(problem: &Problem<'_>, blind: &Predictions) -> Result<f64> {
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
pub(super) fn start_outliers(problem: &mut Problem<'_>, power: f64) -> Result<()> {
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
pub(super) fn place_channel(
    problem: &mut Problem<'_>,
    blind: &Predictions,
    power: Option<f64>,
) -> Result<()> {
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

/// How many times the variance of its blur that of z can be shown to be, if y holds signs.
///
/// Only the signs that the blur flips show its size. Beyond this none is left, the classes are separable,
/// and the likelihood would let the signal grow without end.
pub(super) fn most_clarity(problem: &Problem<'_>) -> Option<f64> {
    /// About one in this many of the rarer sign lies within a deviation of z from the other.
    const NEAR: f64 = 10.0;
    let positive = problem.y.iter().filter(|&&y| y > 0.0).count();
    let rarer = positive.min(problem.y.len() - positive) as f64;
    problem.model.gives_signs().then(|| (rarer / NEAR).powi(2))
}
