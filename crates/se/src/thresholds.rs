//! Thresholds, from the curve δ(x) of the fixed points of iid state evolution.

use std::f64::consts::{PI, SQRT_2};

use glm_core::Field;
use glm_core::special::{log_normal_cdf, log_normal_density};
use sc_design::Coupling;

use crate::numeric::solve::{least, least_by_pace, maximum, root};
use crate::theory::HEAD_START;
use crate::{Limits, Result, Stop, Target, Theory};

/// The spacing of the curve's points, in ln snr.
const STEP: f64 = 0.05;
/// The relative fall that makes a local maximum more than rounding error.
const PROMINENCE: f64 = 1e-6;
/// No threshold is looked for outside these values of δ.
const LEAST_DELTA: f64 = 1e-9;
const MOST_DELTA: f64 = 1e4;
/// Where the low-error branch is exact recovery, this share of Var X counts as being on it.
const RECOVERED: f64 = 1e-10;

/// How iid GAMP comes to its low-error branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// The δ above which iid GAMP ends on that branch.
    pub delta_amp: f64,
    /// The largest error on that branch.
    pub low_error: f64,
}

/// The thresholds of a model and a design. Each is `None` where it does not exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// The δ above which iid GAMP reaches the low-error branch.
    pub delta_amp: Option<f64>,
    /// The last δ at which the MMSE jumps or reaches 0.
    pub delta_mmse: Option<f64>,
    /// The least δ at which the design takes every block to the low-error branch.
    pub delta_design: Option<f64>,
}

#[derive(Clone, Copy)]
struct FixedPoint {
    log_snr: f64,
    error: f64,
    delta: f64,
}

impl Theory {
    /// All three thresholds. Errors below `mse_floor` count as 0; a floor of 0 gives the true limit.
    pub fn thresholds(&self, coupling: &Coupling, mse_floor: f64) -> Result<Thresholds> {
        let transition = self.transition(mse_floor)?;
        let delta_design = || match transition {
            Some(transition) if coupling.base().is_iid() => Ok(Some(transition.delta_amp)),
            Some(transition) => {
                let target = Target::EveryBlock(transition.low_error);
                let limits = Limits::reaching(target, Limits::default().max_iterations);
                self.least_delta(coupling, &limits, transition.delta_amp, 1e-4)
            }
            None => Ok(None),
        };
        let (delta_design, delta_mmse) =
            rayon::join(delta_design, || self.delta_mmse(transition, mse_floor));
        Ok(Thresholds {
            delta_amp: transition.map(|transition| transition.delta_amp),
            delta_design: delta_design?,
            delta_mmse: delta_mmse?,
        })
    }

    /// The δ above which the least ℓ1 norm finds a signal from exact linear measurements, if it has an atom at 0.
    pub fn l1_threshold(&self) -> Result<Option<f64>> {
        let (prior, parts) = (self.prior(), self.prior().components());
        let Some(zero) = parts
            .iter()
            .find(|part| part.is_zero() && prior.group() == 1)
        else {
            return Ok(None);
        };
        // The worst risk of soft thresholding at λ.
        let tail = |u: f64| log_normal_cdf(-u).exp();
        let risk = |lambda: f64| {
            let of_noise = match prior.field() {
                Field::Real => {
                    2.0 * ((1.0 + lambda * lambda) * tail(lambda)
                        - lambda * log_normal_density(lambda, 1.0).exp())
                }
                Field::Complex => {
                    (-lambda * lambda).exp() - 2.0 * PI.sqrt() * lambda * tail(SQRT_2 * lambda)
                }
            };
            Ok(-(1.0 - zero.weight) * (1.0 + lambda * lambda) - zero.weight * of_noise)
        };
        Ok(Some(-maximum((1e-6, 8.0), risk)?.1))
    }

    /// The least δ at which a design reaches the target of `limits`, from above and to the relative
    /// `width`. The search starts at `guess`, and gives `None` if no δ up to 10⁴ will do.
    pub fn least_delta(
        &self,
        coupling: &Coupling,
        limits: &Limits,
        guess: f64,
        width: f64,
    ) -> Result<Option<f64>> {
        // The share of the iterations that a run needs, inverted. It is nearly linear in δ, as a wave's speed is.
        let pace = |delta| {
            let run = self.evolve(coupling, delta, limits)?;
            let pace = limits.max_iterations as f64 / run.iterations.max(1) as f64;
            Ok((run.stop == Stop::Reached).then_some(pace))
        };
        let mut high = guess;
        while high <= MOST_DELTA.max(guess) {
            if let Some(first) = pace(high)? {
                return least_by_pace((high, first), width.max(1e-12), pace).map(Some);
            }
            high *= 1.25;
        }
        Ok(None)
    }

    fn delta_mmse(&self, transition: Option<Transition>, mse_floor: f64) -> Result<Option<f64>> {
        if let Some(delta) = self.exact_recovery(mse_floor) {
            return Ok(Some(delta));
        }
        let Some(Transition {
            delta_amp,
            low_error,
        }) = transition
        else {
            return Ok(None);
        };
        let is_low =
            |delta| Ok(self.potential(delta)?.landscape(mse_floor)?.minimizer <= low_error);
        least(delta_amp, 1e-8, is_low).map(Some)
    }

    /// d/κ, the end of the curve at x = 0, if the outputs are exact and there is no floor.
    fn exact_recovery(&self, mse_floor: f64) -> Option<f64> {
        let share = self.channel().exact_share();
        (share > 0.0 && mse_floor == 0.0).then(|| self.mmse.continuous_weight / share)
    }

    /// The threshold of iid GAMP, or `None` if its error falls smoothly and never reaches
    /// `mse_floor`.
    pub fn transition(&self, mse_floor: f64) -> Result<Option<Transition>> {
        let curve = self.fixed_points(self.resolution(mse_floor)?)?;
        let end = match self.exact_recovery(mse_floor) {
            Some(delta) => Some(delta),
            None => curve
                .last()
                .map(|end| end.delta)
                .filter(|delta| mse_floor > 0.0 && delta.is_finite()),
        };
        // Going backwards, a point is on the way down from a maximum if a later one is lower.
        let (mut valley, mut peak) = (curve.len() - 1, None::<usize>);
        let mut last_valley = None;
        for (index, point) in curve.iter().enumerate().rev() {
            if point.delta <= curve[valley].delta {
                valley = index;
            } else if point.delta > (1.0 + PROMINENCE) * curve[valley].delta {
                last_valley.get_or_insert(valley);
                peak = peak
                    .filter(|&peak| curve[peak].delta > point.delta)
                    .or(Some(index));
            }
        }
        let peak = match peak {
            Some(index) if index > 0 && curve[index].delta.is_finite() => {
                let around = (curve[index - 1].log_snr, curve[index + 1].log_snr);
                Some(
                    maximum(around, |log_snr| {
                        Ok(self
                            .fixed_point(log_snr, curve[index].delta, LEAST_DELTA)?
                            .delta)
                    })?
                    .1,
                )
            }
            other => other.map(|index| curve[index].delta),
        };
        let valley = last_valley
            .filter(|_| end.is_none())
            .map_or(0.0, |index| curve[index].error);
        let low_error = valley.max(if mse_floor > 0.0 {
            mse_floor
        } else {
            RECOVERED * self.variance()
        });
        let delta_amp = peak.into_iter().chain(end).reduce(f64::max);
        let exists = |delta: &f64| *delta > 0.0 && delta.is_finite();
        Ok(delta_amp.filter(exists).map(|delta_amp| Transition {
            delta_amp,
            low_error,
        }))
    }

    /// The curve from near Var X down to the error `lowest`.
    fn fixed_points(&self, lowest: f64) -> Result<Vec<FixedPoint>> {
        // δ(x) only rises while the prior looks Gaussian and its mean outweighs what was gained.
        let (variance, mut snr) = (self.variance(), 1e-2 / self.mmse.widest);
        if self.channel().is_symmetric() {
            snr = snr.min(
                (0.1 * self.prior().mean().powi(2) / variance).max(0.1 * HEAD_START) / variance,
            );
        }
        let (mut curve, mut guess, mut log_snr) = (Vec::new(), 0.5, snr.ln());
        let mut least_delta = LEAST_DELTA;
        while self.mmse.at(log_snr.exp())? > lowest {
            let point = self.fixed_point(log_snr, guess, least_delta)?;
            if point.delta.is_finite() {
                // The depth of a valley decides no threshold, and would be costly to tabulate.
                (guess, least_delta) = (point.delta, least_delta.max(point.delta / 20.0));
            }
            curve.push(point);
            log_snr += STEP;
        }
        let above_lowest = |log_snr: f64| Ok(self.mmse.at(log_snr.exp())? / lowest - 1.0);
        let from = curve.last().map_or(log_snr - 30.0, |point| point.log_snr);
        curve.push(self.fixed_point(
            root((from, log_snr), 1e-12, above_lowest)?,
            guess,
            least_delta,
        )?);
        Ok(curve)
    }

    /// The fixed point at one snr, with the least δ from `least_delta` that has it; ∞ if none does.
    ///
    /// Columns have unit norm, so a larger δ also weakens each z against the noise. S then need
    /// not rise with δ for ever, and for noisy phase retrieval it does not.
    fn fixed_point(&self, log_snr: f64, guess: f64, least_delta: f64) -> Result<FixedPoint> {
        const STRIDE: f64 = 0.25;
        self.interrupt.check()?;
        let error = self.mmse.at(log_snr.exp())?;
        let surplus =
            |log_delta: f64| Ok(self.snr(error, log_delta.exp())?.max(1e-300).ln() - log_snr);
        let point = |delta| {
            Ok(FixedPoint {
                log_snr,
                error,
                delta,
            })
        };
        let mut high = guess.ln();
        let mut best = surplus(high)?;
        while best < 0.0 {
            let next = surplus(high + STRIDE)?;
            if next < best || high > MOST_DELTA.ln() {
                (high, best) = maximum((high - 4.0 * STRIDE, high + STRIDE), surplus)?;
                if best < 0.0 {
                    return point(f64::INFINITY);
                }
            } else {
                (high, best) = (high + STRIDE, next);
            }
        }
        while surplus(high - STRIDE)? >= 0.0 {
            high -= STRIDE;
            if high < least_delta.ln() {
                return point(least_delta);
            }
        }
        point(
            root((high - STRIDE, high), 1e-11, surplus)?
                .exp()
                .max(least_delta),
        )
    }
}
