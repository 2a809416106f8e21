//! Newton's method for any parameter of any model, from the values of a log-likelihood alone.

use crate::{Adjustable, Parametric, Result, Role};

/// A step that gains less log-likelihood than this is not taken, so that learning comes to an end.
pub(super) const LEAST_GAIN: f64 = 0.02;
/// The longest step: a factor of 10 in a positive value or in a fraction's odds.
const REACH: f64 = std::f64::consts::LN_10;
/// The step of the finite differences, between their rounding and their bias.
const PROBE: f64 = 1e-4;
/// The most times that a step is halved or doubled.
const TRIALS: usize = 6;

/// The value at `distance` from `value`, along a line that never leaves its role's range.
fn along(role: Role, value: f64, distance: f64) -> f64 {
    match role {
        Role::Real | Role::Mean(_) | Role::Intercept => value + distance * value.abs().max(1.0),
        Role::Fraction | Role::Weight(_) => value / (value + (1.0 - value) * (-distance).exp()),
        _ => value * distance.exp(),
    }
}

impl<F: Adjustable + ?Sized> Parametric<F> {
    /// Takes a step up `log_likelihood` in each learned parameter. Tells whether any moved.
    pub fn ascend(&mut self, log_likelihood: impl Fn(&F) -> f64) -> Result<bool> {
        let mut has_moved = false;
        for (index, _) in self.learned() {
            let next = climb(self, index, f64::MIN, |function| {
                Ok(log_likelihood(function))
            })?;
            has_moved |= next.map(|next| *self = next).is_some();
        }
        Ok(has_moved)
    }
}

/// The family after one step of the parameter at `index`, which stays above `floor`; `None` if
/// little would be gained.
pub(super) fn climb<F: Adjustable + ?Sized>(
    family: &Parametric<F>,
    index: usize,
    floor: f64,
    log_likelihood: impl Fn(&F) -> Result<f64>,
) -> Result<Option<Parametric<F>>> {
    let at = |distance: f64| {
        family.changed(|place, own| {
            (place == index).then(|| along(own.role, own.value, distance).max(floor))
        })
    };
    // A value that the model refuses is merely a bad one.
    let height = |distance: f64| match at(distance) {
        Ok(family) => log_likelihood(family.function()),
        Err(_) => Ok(f64::NEG_INFINITY),
    };
    let [below, here, above] = [height(-PROBE)?, height(0.0)?, height(PROBE)?];
    let gradient = (above - below) / (2.0 * PROBE);
    let curvature = (2.0 * here - above - below) / (PROBE * PROBE);
    let mut step = gradient / curvature.max(gradient.abs() / REACH);
    if !step.is_finite() || step * gradient < LEAST_GAIN {
        return Ok(None);
    }
    let mut top = height(step)?;
    let factor = if top > here { 2.0 } else { 0.5 };
    for _ in 0..TRIALS {
        let next = (factor * step).clamp(-REACH, REACH);
        let there = height(next)?;
        if top > here && there <= top {
            break;
        }
        (step, top) = (next, there);
    }
    (top > here + LEAST_GAIN).then(|| at(step)).transpose()
}
