use glm_core::Level;

use sensing::Tile;

use super::column::Column;
use super::problem::Problem;
use crate::Result;
use crate::vector::{assign, blend, energy, sum, total};

/// The output side of one row block.
#[derive(Clone)]
pub(super) struct Row {
    pub index: usize,
    pub p: Vec<f64>,
    pub s: Vec<f64>,
    pub slopes: Vec<f64>,
    /// The τ at which s was computed.
    pub tau: f64,
    /// How many times wider that is than the variances say.
    pub widening: f64,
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
            p: vec![0.0; size * problem.field.width()],
            s: vec![0.0; size * problem.field.width()],
            slopes: vec![0.0; size],
            tau: 0.0,
            widening: 1.0,
            slope: 0.0,
            power: 0.0,
            movement: 0.0,
            is_stale: true,
        }
    }

    /// Sets p to the sum of the messages of the column blocks that `counts` picks.
    pub fn gather(
        &mut self,
        problem: &Problem<'_>,
        columns: &[Column],
        counts: impl Fn(usize) -> bool,
    ) {
        let (layout, rows) = (problem.layout, problem.layout.rows().range(self.index));
        let picked = layout
            .base()
            .row(self.index)
            .iter()
            .filter(|entry| counts(entry.0));
        let mut messages = picked.map(|&(column, _)| {
            let start = (rows.start - layout.band(column).start) * problem.field.width();
            &columns[column].message[start..]
        });
        match messages.next() {
            Some(first) => assign(&mut self.p, first, 1.0),
            None => self.p.fill(0.0),
        }
        messages.for_each(|message| blend(&mut self.p, 1.0, message, 1.0));
    }

    /// Applies g_out to p at this τ.
    pub fn score(&mut self, problem: &Problem<'_>, tau: f64) -> Result<()> {
        let (index, size) = (self.index, self.slopes.len() as f64);
        Tile::new(problem.field, &mut self.p, &mut self.s, &mut self.slopes).update(&|tile| {
            let (y, output) = (problem.y(index, tile.range()), &problem.estimator.output);
            Ok(output.scores(
                tile.input,
                y,
                Level::Uniform(tau),
                tile.output,
                tile.derivative,
            )?)
        })?;
        (self.tau, self.slope, self.power) =
            (tau, sum(&self.slopes) / size, energy(&self.s) / size);
        Ok(())
    }

    /// Scores again at a larger τ if y lies further from p than τ allows. This is a step of EM on
    /// τ; without it an overconfident front can undo the blocks behind it.
    ///
    /// While p is still small under a sign-blind channel, τ may shrink too. A sparse prior's
    /// variances overreact to any error in τ there, and swing so that x̂ never grows.
    pub fn widen(&mut self, problem: &Problem<'_>) -> Result<()> {
        let (size, excess) = (
            self.slopes.len() as f64,
            self.tau * (self.power - self.slope),
        );
        let blindness = match problem.is_sign_blind() {
            true => (1.0 - energy(&self.p) / (self.tau * size)).max(0.0),
            false => 0.0,
        };
        // An excess within one standard error is chance, and widening for it only slows the wave.
        let beyond_chance = (excess - (2.0 / size).sqrt()).max(0.0);
        let factor = 1.0 + blindness * excess.max(-0.9) + (1.0 - blindness) * beyond_chance;
        if factor != 1.0 {
            self.widening *= factor;
            self.score(problem, self.tau * factor)?;
        }
        Ok(())
    }

    /// Computes s from the column blocks' messages.
    pub fn refresh(&mut self, problem: &Problem<'_>, columns: &[Column]) -> Result<()> {
        self.gather(problem, columns, |_| true);
        self.respond(problem, columns)
    }

    /// Computes s from p and the column blocks' variances.
    pub fn respond(&mut self, problem: &Problem<'_>, columns: &[Column]) -> Result<()> {
        self.widening = 1.0;
        self.score(
            problem,
            problem.tau(self.index, |column| columns[column].sent_variance),
        )?;
        // Only for a Bayes estimator does τ stand for the error of p.
        if !problem.options.plain && problem.estimator.model().is_some() {
            self.widen(problem)?;
        }
        Ok(())
    }

    /// Copies s to where the column blocks read it.
    pub fn publish(&mut self, s: &mut [f64]) {
        self.movement =
            total(&self.s, s, |new, old| (new - old).powi(2)) / self.slopes.len() as f64;
        assign(s, &self.s, 1.0);
        self.is_stale = false;
    }
}
