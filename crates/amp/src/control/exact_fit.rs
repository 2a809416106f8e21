//! The last few entries of a discrete signal, under a noiseless channel with few outputs.
//!
//! Message passing cannot finish these: as τ shrinks, hardly a measurement lies within √τ of an edge, and the
//! averages that it lives on fail. But one wrong entry puts many measurements on the wrong side of an edge. So
//! the estimate is rounded, and entries are moved one by one until y fits exactly.

use glm_core::{Channel, Field};

use crate::Result;
use crate::method::Belief;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::sum;

/// The wrong entries that a run may expect to have: to be searched at once, and when it is stuck.
const NEARLY_RIGHT: f64 = 1.0;
const WITHIN_REACH: f64 = 100.0;
/// The moves that are tried from one point, and in all the searches of a run.
const CANDIDATES: usize = 6;
const MOST_MOVES: usize = 400;
/// A fit is the answer if the chance of another beside it is below this.
const RIVALS: f64 = 1e-4;

pub(super) struct ExactFit {
    /// The prior's values, in rising order.
    atoms: Vec<f64>,
    /// The least square of a step between them.
    gap: f64,
    moves: usize,
}

impl ExactFit {
    /// `None` if the problem is of another kind.
    pub fn new(problem: &Problem<'_>) -> Option<Self> {
        let (prior, channel) = problem.model.bayes()?;
        let is_suited = problem.widens()
            && problem.options.tolerance > 0.0
            && !(problem.model.priors[0].is_open() || problem.settings.table.keeps_posterior)
            && (problem.field, problem.group(), problem.model.priors.len()) == (Field::Real, 1, 1)
            && prior.continuous_weight() == 0.0
            && channel.outputs().density_from.is_none()
            && channel.blur() == 0.0;
        let parts = is_suited.then(|| prior.components())?;
        let mut atoms = Vec::from_iter(parts.iter().map(|part| part.mean));
        atoms.sort_by(f64::total_cmp);
        atoms.dedup();
        let gaps = atoms.windows(2).map(|pair| (pair[1] - pair[0]).powi(2));
        Some(Self {
            gap: gaps.reduce(f64::min)?,
            atoms,
            moves: 0,
        })
    }

    /// Whether a run whose estimated error is `mse` is worth a search.
    pub fn is_near(&self, problem: &Problem<'_>, mse: f64, is_stuck: bool) -> bool {
        let most = if is_stuck { WITHIN_REACH } else { NEARLY_RIGHT };
        self.moves < MOST_MOVES && mse * problem.layout.n() as f64 <= most * self.gap
    }

    /// The one signal near `estimate` that fits y, if it is found.
    pub fn search(&mut self, problem: &Problem<'_>, estimate: &[f64]) -> Result<Option<Belief>> {
        let middles = Vec::from_iter(self.atoms.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        let place = |x: f64| middles.partition_point(|&middle| middle < x);
        let mut x = Vec::from_iter(estimate.iter().map(|&x| self.atoms[place(x)]));
        let mut rows = score(problem, &x)?;
        'moves: while misfit(&rows) > problem.layout.m() as f64 {
            let s = Vec::from_iter(rows.iter().flat_map(|row| &row.s).copied());
            let pulls = problem.operator.adjoint(&s)?;
            let moves = pulls.iter().enumerate().filter_map(|(index, &pull)| {
                let next = place(x[index]).checked_add_signed(pull.signum() as isize)?;
                Some((pull.abs(), index, *self.atoms.get(next)?))
            });
            let mut moves = Vec::from_iter(moves);
            for _ in 0..CANDIDATES.min(MOST_MOVES - self.moves) {
                let strongest = (0..moves.len()).max_by(|&a, &b| moves[a].0.total_cmp(&moves[b].0));
                let Some((_, index, value)) = strongest.map(|best| moves.swap_remove(best)) else {
                    break;
                };
                let before = std::mem::replace(&mut x[index], value);
                let moved = score(problem, &x)?;
                self.moves += 1;
                if misfit(&moved) < misfit(&rows) {
                    rows = moved;
                    continue 'moves;
                }
                x[index] = before;
            }
            return Ok(None);
        }
        let Some(channel) = problem.model.channel() else {
            return Ok(None);
        };
        let chance = self.chance_of_rival(problem, channel, &rows)?;
        let (mse, n) = (chance * self.gap, x.len());
        if chance * n as f64 > RIVALS {
            self.moves = MOST_MOVES;
            return Ok(None);
        }
        Ok(Some(Belief::new(x, vec![mse; n], mse)))
    }

    /// At most the odds of y after any one entry has moved, for a Gaussian column. A measurement that lies on
    /// an edge, as all of them do for x = 0 under `sign`, is no likelier before the move than after it.
    fn chance_of_rival(
        &self,
        problem: &Problem<'_>,
        channel: &dyn Channel,
        rows: &[Row],
    ) -> Result<f64> {
        let evidence = |row: &Row, added: f64| -> Result<f64> {
            let (mut taus, size) = (problem.taus(row.index, row.tau + added), row.p.len());
            taus.resize(size, row.tau + added);
            Ok(sum(&channel.log_evidences(
                &row.p,
                problem.y(row.index, 0..size),
                &taus,
            )?))
        };
        let before = rows.iter().map(|row| evidence(row, 0.0));
        let before = before.collect::<Result<Vec<_>>>()?;
        let mut highest = f64::NEG_INFINITY;
        for block in 0..problem.layout.columns().count() {
            let gains = problem.column_gains(block).unwrap_or(&[1.0]).iter();
            let (step, mut log) = (self.gap * gains.copied().fold(f64::MAX, f64::min), 0.0);
            for (index, _, variance) in problem.layout.band_blocks(block) {
                log += evidence(&rows[index], step * variance)? - before[index];
            }
            highest = highest.max(log);
        }
        Ok(highest.exp())
    }
}

/// The rows of Ax, scored at the τ of rounding alone. τ·s is then each one's distance from its output.
fn score(problem: &Problem<'_>, x: &[f64]) -> Result<Vec<Row>> {
    let (z, blocks) = (problem.operator.forward(x)?, problem.layout.rows());
    let scored = |index| {
        let mut row = Row::new(problem, index);
        row.p.copy_from_slice(&z[blocks.range(index)]);
        row.score(problem, problem.tau(index, |_| 0.0))
            .map(|()| row)
    };
    (0..blocks.count()).map(scored).collect()
}

/// The sum of the squared distances, in units of rounding.
fn misfit(rows: &[Row]) -> f64 {
    rows.iter()
        .map(|row| row.tau * row.power * row.s.len() as f64)
        .sum()
}
