//! The output side of a row block, which every solver shares.

use glm_core::Level;
use sensing::Tile;

use crate::Result;
use crate::problem::Problem;
use crate::vector::{energy, sum, total};

/// The true error may be this many times the estimate before y objects.
const ALLOWANCE: f64 = 2.0;
/// A sign-blind channel has false solutions, far from x, which y fits nearly as well as claimed.
const SIGN_BLIND_ALLOWANCE: f64 = 1.2;
/// And it may be larger by this share of Var X: a few wrong atoms, or else the rounding of y.
const DISCRETE_SLACK: f64 = 1e-4;
const SLACK: f64 = 1e-9;
/// Standard errors by which y must object.
pub(crate) const SIGNIFICANCE: f64 = 5.0;

#[derive(Clone)]
pub(crate) struct Row {
    pub index: usize,
    pub p: Vec<f64>,
    pub s: Vec<f64>,
    pub slopes: Vec<f64>,
    /// The τ at which s was computed, and each row's own if they have gains.
    pub tau: f64,
    taus: Vec<f64>,
    /// How many times wider that is than the variances say, and how many times y asked for.
    pub widening: f64,
    pub wanted_widening: f64,
    /// F, the mean slope.
    pub slope: f64,
    /// The mean of s², which equals F on average if τ is right.
    pub power: f64,
    /// The mean square by which s moved when it was last published.
    pub movement: f64,
    /// Whether a column block has changed its message since.
    pub is_stale: bool,
}

/// A row of zeros counts for nothing in any mean, but g_out still needs a τ for it.
pub(crate) fn usable(gain: f64) -> f64 {
    if gain > 0.0 { gain } else { 1.0 }
}

impl Problem<'_> {
    /// The largest true error that is held to agree with an estimated one.
    pub fn allowed_error(&self, estimated: f64) -> f64 {
        let is_continuous = self.estimator.input.prior().is_some_and(|prior| {
            prior.continuous_weight() > 0.0
                && self
                    .estimator
                    .output
                    .channel()
                    .is_some_and(|channel| channel.exact_share() == 0.0)
        });
        let allowance = if self.is_sign_blind() {
            SIGN_BLIND_ALLOWANCE
        } else {
            ALLOWANCE
        };
        allowance * estimated + self.variance * if is_continuous { SLACK } else { DISCRETE_SLACK }
    }

    /// Applies g_out to a tile of a row block.
    pub fn score(&self, row: usize, tile: Tile<'_>, tau: Level<'_>) -> sensing::Result<()> {
        let (y, tau) = (self.y(row, tile.range()), tau.slice(tile.range()));
        Ok((self.estimator.output).scores(tile.input, y, tau, tile.output, tile.derivative)?)
    }

    /// The τ of each row of a block, or none if they are all alike.
    pub fn taus(&self, row: usize, tau: f64) -> Vec<f64> {
        let gains = self.row_gains(row).unwrap_or_default();
        gains.iter().map(|&gain| tau * usable(gain)).collect()
    }
}

/// `each` if there are any, else `all`.
pub(crate) fn level(all: f64, each: &[f64]) -> Level<'_> {
    if each.is_empty() {
        Level::Uniform(all)
    } else {
        Level::PerEntry(each)
    }
}

impl Row {
    pub fn new(problem: &Problem<'_>, index: usize) -> Self {
        let size = problem.layout.rows().size(index);
        Self {
            index,
            p: vec![0.0; size * problem.field.width()],
            s: vec![0.0; size * problem.field.width()],
            slopes: vec![0.0; size],
            tau: 0.0,
            taus: Vec::new(),
            widening: 1.0,
            wanted_widening: 1.0,
            slope: 0.0,
            power: 0.0,
            movement: 0.0,
            is_stale: true,
        }
    }

    /// The τ of each row.
    pub fn level(&self) -> Level<'_> {
        level(self.tau, &self.taus)
    }

    /// The mean over rows of |a − b|², each times its row's gain.
    pub fn mean_square(&self, problem: &Problem<'_>, a: &[f64], b: Option<&[f64]>) -> f64 {
        let width = problem.field.width();
        let sum = match (problem.row_gains(self.index), b) {
            (None, None) => energy(a),
            (None, Some(b)) => total(a, b, |a, b| (a - b).powi(2)),
            (Some(gains), _) => (a.iter().enumerate())
                .map(|(place, a)| gains[place / width] * (a - b.map_or(0.0, |b| b[place])).powi(2))
                .sum(),
        };
        sum / self.slopes.len() as f64
    }

    /// What a movement of s is compared with. The slope is a floor for when x̂, and s with it, dies
    /// away to 0.
    pub fn noise(&self) -> f64 {
        self.power + 1e-9 * self.slope.abs()
    }

    /// Applies g_out to p at this τ.
    pub fn score(&mut self, problem: &Problem<'_>, tau: f64) -> Result<()> {
        (self.tau, self.taus) = (tau, problem.taus(self.index, tau));
        let (index, taus) = (self.index, level(tau, &self.taus));
        Tile::new(problem.field, &mut self.p, &mut self.s, &mut self.slopes)
            .update(&|tile| problem.score(index, tile, taus))?;
        let slopes = match problem.row_gains(index) {
            Some(gains) => total(&self.slopes, gains, |slope, gain| slope * gain),
            None => sum(&self.slopes),
        };
        (self.slope, self.power) = (
            slopes / self.slopes.len() as f64,
            self.mean_square(problem, &self.s, None),
        );
        Ok(())
    }

    /// The factor by which τ should grow if y lies further from p than τ allows. This is a step of
    /// EM on τ; without it an overconfident front can undo the blocks behind it.
    ///
    /// While p is still small under a sign-blind channel, τ may shrink too. A sparse prior's
    /// variances overreact to any error in τ there, and swing so that x̂ never grows.
    pub fn shortfall(&self, problem: &Problem<'_>) -> f64 {
        let (size, excess) = (
            self.slopes.len() as f64,
            self.tau * (self.power - self.slope),
        );
        let blindness = match problem.is_touchy {
            true => (1.0 - energy(&self.p) / (self.tau * size)).max(0.0),
            false => 0.0,
        };
        // An excess within one standard error is chance, and widening for it only slows the wave.
        let beyond_chance = (excess - (2.0 / size).sqrt()).max(0.0);
        1.0 + blindness * excess.max(-0.9) + (1.0 - blindness) * beyond_chance
    }

    /// Scores again at `factor` times the τ.
    pub fn widen_by(&mut self, problem: &Problem<'_>, factor: f64) -> Result<()> {
        if factor != 1.0 {
            self.widening *= factor;
            self.score(problem, self.tau * factor)?;
        }
        Ok(())
    }

    /// Scores again at the τ that y asks for.
    pub fn widen(&mut self, problem: &Problem<'_>) -> Result<()> {
        self.widen_by(problem, self.shortfall(problem))
    }

    /// The standard errors by which y lies further from p than the last τ allows.
    ///
    /// p leaves out each row's own measurement, so it cannot overfit. Σ(s² − slope) is twice the
    /// derivative in τ of the log-likelihood of y: if it is still positive at a generous τ, the
    /// error is larger than that.
    pub fn objection(&self, problem: &Problem<'_>) -> f64 {
        let excess = (self.power - self.slope) * self.slopes.len() as f64;
        let squares = match problem.row_gains(self.index) {
            Some(gains) => total(&self.slopes, gains, |slope, gain| (slope * gain).powi(2)),
            None => energy(&self.slopes),
        };
        if excess == 0.0 {
            0.0
        } else {
            excess / (2.0 * squares).sqrt()
        }
    }
}
