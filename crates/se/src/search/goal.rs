//! The error that a design must reach.

use sc_design::Coupling;

use crate::error::require;
use crate::{Error, Limits, Result, Target, Theory, Transition};

/// An error below this share of Var X is exact recovery.
const EXACT: f64 = 1e-8;
/// A design may end this many times above the iid design's low-error fixed point.
const NEAR: f64 = 1.5;
const MOST_DELTA: f64 = 1e3;

/// What counts as success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// To end near the low-error fixed point of this transition.
    LowError(Transition),
    /// An error of at most this.
    Mse(f64),
}

impl Goal {
    /// An error of at most `target_mse`, or by default the model's low-error fixed point.
    pub fn new(theory: &Theory, target_mse: Option<f64>) -> Result<Self> {
        let variance = theory.variance();
        let Some(mse) = target_mse else {
            return theory.transition(0.0)?.map(Self::LowError).ok_or_else(|| {
                Error::Invalid(
                    "this model's error falls smoothly with delta and has no low-error fixed \
                     point to aim for; give a target MSE, or a delta to spend"
                        .into(),
                )
            });
        };
        require((0.0..theory.start()).contains(&mse), || {
            format!("the target MSE must be at least 0 and below Var X = {variance}, not {mse}")
        })?;
        Ok(Self::Mse(if mse == 0.0 { EXACT * variance } else { mse }))
    }

    /// The δ that the iid design needs as n grows without bound.
    pub fn iid_delta(&self, theory: &Theory) -> Result<f64> {
        match *self {
            Self::LowError(transition) => Ok(transition.delta_amp),
            Self::Mse(mse) => {
                let limits = Limits::reaching(Target::Mean(mse), 5000);
                let delta = theory.least_delta(&Coupling::iid(), &limits, 0.01, 1e-3)?;
                delta.filter(|&delta| delta < MOST_DELTA).ok_or_else(|| {
                    Error::Invalid(format!(
                        "no delta up to {MOST_DELTA} brings this model's error down to {mse:e}; \
                         raise the target MSE"
                    ))
                })
            }
        }
    }

    /// The error that state evolution must reach with `n` unknowns at `delta`.
    pub(super) fn for_evolution(&self, theory: &Theory, n: usize, delta: f64) -> Result<f64> {
        Ok(match *self {
            Self::Mse(mse) => mse,
            Self::LowError(Transition { low_error, .. }) => {
                let near = NEAR * low_fixed_point(theory, delta, low_error)?;
                // Near the error at which entries begin to round wrongly, chance is already too likely to do so.
                let negligible = (0.003 * flawless(theory, n)).max(0.02 * exact(theory));
                near.min(low_error).max(negligible)
            }
        })
    }

    /// The largest error of a successful trial with `n` unknowns at `delta`.
    pub fn for_trials(&self, theory: &Theory, n: usize, delta: f64) -> Result<f64> {
        match *self {
            Self::Mse(mse) => Ok(mse),
            Self::LowError(Transition { low_error, .. }) => {
                let fixed_point = low_fixed_point(theory, delta, low_error)?;
                // Chance must not pass off the high-error branch as the low one.
                let ceiling = (2.0 * low_error).min(0.5 * (low_error + theory.variance()));
                Ok(allowance(theory, n, fixed_point)?.min(ceiling.max(flawless(theory, n))))
            }
        }
    }
}

/// The largest error that counts as exact recovery.
pub fn exact(theory: &Theory) -> f64 {
    EXACT * theory.variance()
}

/// The largest error that counts as none. Outputs that are not exact leave a little doubt about
/// the atoms of a discrete prior, so there it is enough that all `n` entries round to the right one.
fn flawless(theory: &Theory, n: usize) -> f64 {
    if theory.mmse.continuous_weight > 0.0 || theory.channel().exact_share() > 0.0 {
        return exact(theory);
    }
    let atoms = theory.mmse.observation.components.windows(2);
    let gaps = atoms
        .map(|pair| pair[1].mean - pair[0].mean)
        .filter(|&gap| gap > 0.0);
    let rounds_right = gaps.fold(f64::MAX, f64::min).powi(2) / (4.0 * n as f64);
    rounds_right.clamp(exact(theory), 1e-2 * theory.variance())
}

/// Where iid state evolution ends from a start next to the truth, or `ceiling` if that is lower.
fn low_fixed_point(theory: &Theory, delta: f64, ceiling: f64) -> Result<f64> {
    let mut error = 1e-4 * exact(theory);
    for _ in 0..1000 {
        let next = theory.mmse(theory.snr(error, delta)?)?;
        if next < 1.0001 * error || next > ceiling {
            return Ok(next.min(ceiling));
        }
        error = next;
    }
    Ok(error)
}

/// The error that nearly every trial of `n` unknowns stays below, if it ends at a fixed point
/// whose error is `mse`.
pub fn allowance(theory: &Theory, n: usize, mse: f64) -> Result<f64> {
    let least = flawless(theory, n);
    if 1e3 * mse <= least {
        return Ok(least);
    }
    // Between atoms a distance d apart, the mmse falls as exp(−snr·d²/8), and a wrong entry costs
    // d². A Poisson count of those is below twice its mean plus 3, 499 times in 500.
    let (mut snr, step) = (1e-3 / theory.variance(), 1.1);
    while theory.mmse(step * step * snr)? > mse {
        snr *= step;
    }
    let fall = (theory.mmse(snr)? / theory.mmse(step * snr)?).ln() / ((step - 1.0) * snr);
    let wrong_entries = 3.0 * 8.0 * fall / n as f64;
    // Markov's inequality is tighter where a wrong entry is all but impossible.
    Ok((2.0 * mse + wrong_entries.min(1e3 * mse)).max(least))
}
