//! Spatially coupled GAMP. The iid case is the coupled one with one block.

mod column;
mod output;
mod signs;
mod turn;
mod update;

use glm_core::Field;
use rayon::prelude::*;

use self::column::Column;
use self::output::{centre_and_score, gather, respond};
use self::signs::Signs;
use self::update::{Update, update_together};
use crate::method::{Belief, Check, Method, Observed, Part, Reading, Stepping};
use crate::problem::Problem;
use crate::row::{Row, widening};
use crate::vector::{assign, filled};
use crate::{MethodKind, Result};

/// A block is skipped while its drift is below this share of the largest, so that only the blocks
/// near a wave's front are worked on.
const SKIP_BELOW: f64 = 0.2;
/// About the share of an error along the matrix's mean that one iteration removes.
const OFFSET_GAIN: f64 = 0.1;
/// With more measurements than this, y objects to an error that is several times its estimate.
const FEW_ROWS: usize = 128;
/// The log-likelihood that a flip of signs must gain.
const FLIP_GAIN: f64 = 3.0;

/// GAMP for any banded operator, g_in and g_out.
///
/// Every iteration computes s for the row blocks and then x̂ for the column blocks, as state
/// evolution does.
pub(crate) struct Gamp {
    rows: Vec<Row>,
    columns: Vec<Column>,
    /// Every row block's s, end to end.
    s: Vec<f64>,
    /// The largest drift of a column block in this iteration.
    drift: f64,
}

impl Gamp {
    pub fn new(problem: &Problem<'_>) -> Result<Self> {
        let (rows, columns) = (problem.layout.rows(), problem.layout.columns());
        let columns = (0..columns.count())
            .into_par_iter()
            .map(|index| Column::new(problem, index));
        Ok(Self {
            rows: (0..rows.count())
                .map(|index| Row::new(problem, index))
                .collect(),
            columns: columns.collect::<Result<_>>()?,
            s: filled(0.0, rows.total() * problem.field.width()),
            drift: 0.0,
        })
    }

    /// Brings s and the column blocks' drifts up to date.
    fn refresh_rows(&mut self, problem: &Problem<'_>) -> Result<()> {
        let (mut rest, mut stale) = (&mut self.s[..], Vec::new());
        let mut is_reached = vec![false; self.columns.len()];
        for row in &mut self.rows {
            let s = rest.split_off_mut(..row.s.len());
            row.movement = 0.0;
            if row.is_stale {
                let entries = problem.layout.base().row(row.index);
                entries.iter().for_each(|entry| is_reached[entry.0] = true);
            }
            stale.extend(s.filter(|_| row.is_stale).map(|s| (row, s)));
        }
        stale
            .into_par_iter()
            .try_for_each(|(row, s)| -> Result<()> {
                gather(row, problem, &self.columns, |_| true);
                let offset = row.offset;
                respond(row, problem, &self.columns)?;
                (row.movement, row.is_stale) = (row.mean_square(problem, &row.s, Some(s)), false);
                // s does not show an error along the matrix's mean, which x̂ sheds only slowly.
                let shift = (row.offset - offset) / OFFSET_GAIN * row.slope;
                row.movement += shift * shift / row.slopes.len() as f64;
                assign(s, &row.s, 1.0);
                Ok(())
            })?;
        (self.columns.iter_mut().zip(is_reached))
            .filter(|(_, is_reached)| *is_reached)
            .for_each(|(column, _)| column.note_movement(problem, &self.rows));
        Ok(())
    }

    /// The column blocks that are to be updated.
    fn begin<'a>(&'a mut self, problem: &'a Problem<'a>, step: f64) -> Vec<Update<'a>> {
        self.drift = self.largest(|column| column.drift);
        let skips = !problem.options.plain && problem.options.tolerance > 0.0;
        let least_drift = if skips {
            SKIP_BELOW * self.drift.min(1.0)
        } else {
            0.0
        };
        let active = (self.columns.iter_mut()).filter(|column| column.drift >= least_drift);
        let active: Vec<_> = active.collect();
        (active.iter()).for_each(|column| mark_stale(problem, &mut self.rows, column));
        let updates = active.into_iter().map(|column| Update {
            problem,
            rows: &self.rows,
            s: &self.s[problem.field.span(problem.layout.band(column.index))],
            step,
            column,
        });
        updates.collect()
    }

    fn largest(&self, value: impl Fn(&Column) -> f64) -> f64 {
        self.columns
            .iter()
            .map(value)
            .fold(f64::NEG_INFINITY, f64::max)
    }

    fn mse(&self, problem: &Problem<'_>) -> f64 {
        let errors = (self.columns.iter()).map(|column| column.mse * column.variances.len() as f64);
        errors.sum::<f64>() / problem.layout.n() as f64
    }

    fn reading(&self, problem: &Problem<'_>) -> Reading {
        let is_sound = (self.columns.iter()).all(|column| {
            (column.energy + column.sent_variance).is_finite() && !column.drift.is_nan()
        });
        let updated = self.columns.iter().filter(|column| column.drift == 0.0);
        Reading {
            is_mixed: false,
            mse: self.mse(problem),
            least_mse: -self.largest(|column| -column.mse),
            energy: if is_sound {
                self.largest(|column| column.energy)
            } else {
                f64::NAN
            },
            drift: self.drift,
            swept: updated.count() as f64 / self.columns.len() as f64,
            misfit: self.rows.iter().map(|row| row.tau).sum(),
        }
    }

    /// A row block scored afresh, as if each column block had this error.
    fn rescored(
        &self,
        problem: &Problem<'_>,
        row: &Row,
        error: impl Fn(usize) -> f64,
    ) -> Result<Row> {
        let (mut row, tau) = (Row::new(problem, row.index), problem.tau(row.index, error));
        gather(&mut row, problem, &self.columns, |_| true);
        centre_and_score(&mut row, problem, &self.columns, tau, 0.0).map(|_| row)
    }

    /// How many times larger than the variances say the predictions' errors are, where there are too
    /// few of them to object.
    fn inflation(&self, problem: &Problem<'_>) -> Result<f64> {
        let (mut claimed, mut shown) = (0.0, 0.0);
        for row in self
            .rows
            .iter()
            .filter(|_| problem.layout.m() <= FEW_ROWS && problem.widens())
        {
            let row = self.rescored(problem, row, |column| self.columns[column].sent_variance)?;
            let size = row.slopes.len() as f64;
            claimed += size * row.tau;
            shown +=
                size * row.tau * widening(row.tau * (row.power - row.slope), (2.0 / size).sqrt());
        }
        Ok(if claimed > 0.0 { shown / claimed } else { 1.0 })
    }

    /// The MSE that the offsets along the matrix's mean stand for.
    fn offset_error(&self, problem: &Problem<'_>) -> f64 {
        let errors = self.rows.iter().filter(|row| row.offset != 0.0);
        let errors =
            errors.map(|row| row.offset.powi(2) / problem.row_variance(row.index, |_| 1.0));
        errors.sum::<f64>() / problem.layout.n() as f64
    }

    fn signs<'a>(&'a self, problem: &'a Problem<'a>) -> Signs<'a> {
        let (rows, columns) = (&self.rows[..], &self.columns[..]);
        Signs {
            problem,
            rows,
            columns,
        }
    }
}

fn mark_stale(problem: &Problem<'_>, rows: &mut [Row], column: &Column) {
    let band = problem.layout.base().columns()[column.index].rows();
    rows[band].iter_mut().for_each(|row| row.is_stale = true);
}

impl Method for Gamp {
    const FIRST_STEP: f64 = 1.0;
    const HAS_GAUSSIAN_COLUMNS: bool = true;

    fn kind(&self) -> MethodKind {
        match self.columns.len() {
            1 => MethodKind::Gamp,
            _ => MethodKind::CoupledGamp,
        }
    }

    fn predict(&mut self, problem: &Problem<'_>) -> Result<()> {
        self.refresh_rows(problem)
    }

    fn step(mut runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>> {
        let updates = runs
            .iter_mut()
            .flat_map(|run| run.method.begin(run.problem, run.step));
        let mut updates: Vec<_> = updates.collect();
        // The runs that update a block share one reading of it.
        updates.sort_by_key(|update| update.column.index);
        (updates.par_chunk_by_mut(|a, b| a.column.index == b.column.index))
            .try_for_each(update_together)?;
        Ok(runs
            .iter()
            .map(|run| run.method.reading(run.problem))
            .collect())
    }

    fn restart(&mut self, problem: &Problem<'_>) -> Result<()> {
        Self::new(problem).map(|fresh| *self = fresh)
    }

    fn belief(&self, problem: &Problem<'_>) -> Belief {
        let join = |part: fn(&Column) -> &[f64], field: Field| {
            (problem.operator).to_user_order(self.columns.iter().map(part), field)
        };
        let (estimate, variances) = rayon::join(
            || join(|column| &column.estimate, problem.field),
            || join(|column| &column.variances, Field::Real),
        );
        Belief::new(estimate, variances, self.mse(problem))
    }

    fn block_mse(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.mse).collect()
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        let observed = self.columns.iter().map(|column| Observed {
            r: &column.r,
            f: column.level(),
            energy: column.energy,
            mse: column.mse,
        });
        observed.collect()
    }

    fn note_change(&mut self, problem: &Problem<'_>, part: Part) {
        // Small beside a front, but too large to be left over at the end.
        let drift = 2.0 * problem.options.tolerance.sqrt();
        match part {
            Part::Prior => self
                .columns
                .iter_mut()
                .for_each(|column| column.drift += drift),
            Part::Channel => self.rows.iter_mut().for_each(|row| row.is_stale = true),
        }
    }

    /// Makes the best flip of signs, if one is worth making.
    fn repair(&mut self, problem: &Problem<'_>) -> Result<bool> {
        let flips = self.signs(problem).flips()?.into_iter();
        let flips = flips.filter(|flip| flip.gain > FLIP_GAIN);
        let Some(best) = flips.max_by(|a, b| a.gain.total_cmp(&b.gain)) else {
            return Ok(false);
        };
        for column in &mut self.columns[best.blocks] {
            column.turn(best.turn);
            mark_stale(problem, &mut self.rows, column);
        }
        Ok(true)
    }

    /// Tests each row block, and then all of them together.
    fn check(&self, problem: &Problem<'_>) -> Result<Check> {
        let errors = self
            .columns
            .iter()
            .map(|column| match problem.model.prior() {
                Some(_) => problem.weighted_mean(column.index, &column.variances),
                None => column.mse,
            });
        let allowed: Vec<f64> = errors.map(|error| problem.allowed_error(error)).collect();
        let objection = |row| {
            Ok(self
                .rescored(problem, row, |column| allowed[column])?
                .objection(problem))
        };
        let objections = self.rows.par_iter().map(objection);
        let objections = objections.collect::<Result<Vec<f64>>>()?;
        let pooled = objections.iter().sum::<f64>() / (objections.len() as f64).sqrt();
        Ok(Check {
            objection: if pooled.is_nan() {
                f64::INFINITY
            } else {
                objections.into_iter().fold(pooled, f64::max)
            },
            inflation: self.inflation(problem)?,
            added_mse: self.signs(problem).risk()? + self.offset_error(problem),
            flaw: None,
        })
    }
}
