//! The output side of a row block, which every method shares.

use glm_core::Level;
use sensing::Tile;

use crate::Result;
use crate::problem::Problem;
use crate::vector::{energy, filled, level, mean, sum, total};

/// A row block keeps the widening that y asked for in the last iteration, if that is within this
/// factor of what it asks for now. A matrix stored by rows can then be read once an iteration.
const NEAR_ENOUGH: f64 = 1.25;

/// The factor by which a variance should grow, when errors exceed it by this share of itself. This
/// is a step of EM. An excess within `chance` is left alone: widening for it only slows the run.
pub(crate) fn widening(excess: f64, chance: f64) -> f64 {
    1.0 + (excess - chance).max(0.0)
}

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
    pub wanted_widening: Option<f64>,
    /// How far p was moved along the matrix's mean.
    pub offset: f64,
    /// F, the mean slope.
    pub slope: f64,
    /// The mean of s², which equals F on average if τ is right.
    pub power: f64,
    /// The mean square by which s moved when it was last published.
    pub movement: f64,
    /// Whether a column block has changed its message since.
    pub is_stale: bool,
}

impl Row {
    pub fn new(problem: &Problem<'_>, index: usize) -> Self {
        let size = problem.layout.rows().size(index);
        Self {
            index,
            p: filled(0.0, size * problem.field.width()),
            s: filled(0.0, size * problem.field.width()),
            slopes: filled(0.0, size),
            tau: 0.0,
            taus: Vec::new(),
            widening: 1.0,
            wanted_widening: None,
            offset: 0.0,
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
        self.apply_output(problem)
    }

    /// Applies g_out to p, with a τ for each row.
    pub fn score_each(&mut self, problem: &Problem<'_>, mut taus: Vec<f64>) -> Result<()> {
        let floor = problem.tau(self.index, |_| 0.0);
        taus.iter_mut().for_each(|tau| *tau = tau.max(floor));
        (self.tau, self.taus) = (mean(&taus), taus);
        self.apply_output(problem)
    }

    fn apply_output(&mut self, problem: &Problem<'_>) -> Result<()> {
        let (index, taus) = (self.index, level(self.tau, &self.taus));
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

    /// The τ at which to score again, if y lies too far from p for the last one. Without this an
    /// overconfident front can undo the blocks behind it.
    ///
    /// While p is still small under a sign-blind channel, τ may shrink too, and follows y at once. A
    /// sparse prior's variances overreact to any error in τ there, and swing so that x̂ never grows.
    pub fn wider_tau(&mut self, problem: &Problem<'_>) -> Option<f64> {
        let size = problem.widens().then_some(self.slopes.len() as f64)?;
        let blindness = match problem.is_touchy {
            true => (1.0 - energy(&self.p) / (self.tau * size)).max(0.0),
            false => 0.0,
        };
        let excess = self.tau * (self.power - self.slope);
        let growth = widening(excess, (2.0 / size).sqrt()) - 1.0;
        let wanted = 1.0 + blindness * excess.max(-0.9) + (1.0 - blindness) * growth;
        let is_near =
            |last: &f64| blindness == 0.0 && (wanted / last).ln().abs() < NEAR_ENOUGH.ln();
        self.widening = (self.wanted_widening.replace(wanted).filter(is_near)).unwrap_or(wanted);
        (self.widening != 1.0).then_some(self.tau * self.widening)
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
