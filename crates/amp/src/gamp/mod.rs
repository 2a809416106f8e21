//! Spatially coupled GAMP.

mod column;
mod fit;
mod row;
mod signs;
mod update;

use std::ops::ControlFlow;

use glm_core::{Estimator, Field, Level};
use rayon::prelude::*;
use sensing::Operator;

use self::column::Column;
use self::update::{Update, update_together};
use crate::driver::Run;
use crate::pace::{BLOW_UP, DAMPING, LEAST_STEP, Pace, Reading};
use crate::problem::Problem;
use crate::row::Row;
use crate::{Method, Model, Options, Result, Solution, Solver, Status};

/// A block is skipped while its drift is below this share of the largest, so that only the blocks
/// near a wave's front are worked on.
const SKIP_BELOW: f64 = 0.2;
/// The log-likelihood that a flip of signs must gain.
const FLIP_GAIN: f64 = 3.0;
const MAX_FLIPS: usize = 20;

/// GAMP for any banded operator, g_in and g_out.
///
/// Every iteration computes s for the row blocks and then x̂ for the column blocks, as state
/// evolution does. Unless [`Options::plain`] is set, it also widens τ where y demands it, skips
/// blocks whose input has not moved, damps a run that stalls or blows up, and repairs signs.
pub struct Gamp<'a> {
    problem: Problem<'a>,
    rows: Vec<Row>,
    columns: Vec<Column>,
    /// Every row block's s, end to end.
    s: Vec<f64>,
    iterations: usize,
    /// The share of each new message that is taken; 1 is no damping.
    step: f64,
    pace: Pace,
    flips: usize,
    /// The largest drift of a column block in this iteration.
    drift: f64,
    /// Whether this iteration changed the model, and the blocks updated since the prior was fitted.
    has_learned: bool,
    unlearned: usize,
    /// After a blow-up: the state that has fitted y best since, with its misfit.
    fallback: Option<(f64, Vec<Column>)>,
    ending: Option<Status>,
}

impl<'a> Gamp<'a> {
    /// Checks the inputs and starts from the prior's mean.
    pub fn new(
        operator: &'a dyn Operator,
        estimator: &Estimator,
        y: &'a [f64],
        options: &Options,
    ) -> Result<Self> {
        Self::learning(operator, &estimator.into(), y, options)
    }

    /// The same for a model of which some is to be learned.
    pub fn learning(
        operator: &'a dyn Operator,
        model: &Model,
        y: &'a [f64],
        options: &Options,
    ) -> Result<Self> {
        let problem = Problem::new(operator, model, y, options)?;
        Ok(Self {
            rows: (0..problem.layout.rows().count())
                .map(|index| Row::new(&problem, index))
                .collect(),
            columns: starting_columns(&problem)?,
            s: vec![0.0; problem.layout.m() * problem.field.width()],
            problem,
            iterations: 0,
            step: 1.0,
            pace: Pace::default(),
            flips: 0,
            drift: 0.0,
            has_learned: false,
            unlearned: 0,
            fallback: None,
            ending: None,
        })
    }

    /// Brings s up to date, and returns the largest drift of a column block.
    fn refresh_rows(&mut self) -> Result<f64> {
        let (problem, mut rest, mut stale) = (&self.problem, &mut self.s[..], Vec::new());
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
        stale.into_par_iter().try_for_each(|(row, s)| {
            row.refresh(problem, &self.columns)
                .map(|()| row.publish(problem, s))
        })?;
        (self.columns.iter_mut().zip(is_reached))
            .filter(|(_, is_reached)| *is_reached)
            .for_each(|(column, _)| column.note_movement(problem, &self.rows));
        Ok(self
            .columns
            .iter()
            .map(|column| column.drift)
            .fold(0.0, f64::max))
    }

    /// The first half of an iteration. Returns the column blocks that are to be updated.
    fn begin(&mut self) -> Result<Vec<Update<'_>>> {
        self.drift = self.refresh_rows()?;
        self.keep_if_best();
        self.has_learned = self.problem.learn_noise(&self.rows)?;
        if self.has_learned {
            self.rows.iter_mut().for_each(|row| row.is_stale = true);
        }
        let (problem, options) = (&self.problem, &self.problem.options);
        let skips = !options.plain && options.tolerance > 0.0;
        let least_drift = if skips {
            SKIP_BELOW * self.drift.min(1.0)
        } else {
            0.0
        };
        let active = self
            .columns
            .iter_mut()
            .filter(|column| column.drift >= least_drift);
        let active: Vec<_> = active.collect();
        active
            .iter()
            .for_each(|column| mark_stale(problem, &mut self.rows, column));
        let updates = active.into_iter().map(|column| Update {
            problem,
            rows: &self.rows,
            s: &self.s[problem.field.span(problem.layout.band(column.index))],
            step: self.step,
            column,
        });
        Ok(updates.collect())
    }

    /// Fits the prior once in every sweep's worth of updates, and marks every block if it changes.
    fn learn_priors(&mut self, is_settled: bool) -> Result<()> {
        self.unlearned += self
            .columns
            .iter()
            .filter(|column| column.drift == 0.0)
            .count();
        if self.problem.first_guess.is_none() || self.unlearned < self.columns.len() && !is_settled
        {
            return Ok(());
        }
        self.unlearned = 0;
        let blocks =
            self.columns
                .iter()
                .map(|column| match self.problem.has_grown(column.energy) {
                    true => (&column.r[..], column.level()),
                    false => (&column.r[..], Level::Uniform(0.0)),
                });
        let blocks: Vec<_> = blocks.collect();
        if self.problem.learn_priors(blocks.into_iter())? {
            // Small beside a front, but too large to be left over at the end.
            let drift = 2.0 * self.problem.options.tolerance.sqrt();
            self.columns
                .iter_mut()
                .for_each(|column| column.drift += drift);
            self.has_learned = true;
        }
        Ok(())
    }

    fn has_blown_up(&self) -> bool {
        let limit = BLOW_UP * self.problem.power();
        let is_bayes = self.problem.estimator.input.prior().is_some();
        !self.columns.iter().all(|column| {
            (column.energy + column.mse + column.sent_variance).is_finite()
                && (column.energy < limit || !is_bayes)
        })
    }

    /// Starts again with a shorter step, or gives up with the best state seen.
    fn recover(&mut self) -> Result<()> {
        self.step *= DAMPING * DAMPING;
        self.problem.unlearn();
        self.columns = starting_columns(&self.problem)?;
        self.rows.iter_mut().for_each(|row| row.is_stale = true);
        self.s.fill(0.0);
        self.pace = Pace::default();
        let (_, best) = self
            .fallback
            .get_or_insert_with(|| (f64::INFINITY, self.columns.clone()));
        if self.problem.options.plain || self.step < LEAST_STEP * DAMPING * DAMPING {
            std::mem::swap(&mut self.columns, best);
            self.ending = Some(Status::Diverged);
        }
        Ok(())
    }

    fn keep_if_best(&mut self) {
        if let Some((least, best)) = &mut self.fallback {
            let misfit = self.rows.iter().map(|row| row.tau).sum();
            if misfit < *least {
                *least = misfit;
                best.clone_from(&self.columns);
            }
        }
    }

    /// Makes the best flip of signs, if one is worth making.
    fn repair_signs(&mut self) -> Result<bool> {
        if self.problem.options.plain || self.flips == MAX_FLIPS {
            return Ok(false);
        }
        let flips = self
            .flips()?
            .into_iter()
            .filter(|flip| flip.gain > FLIP_GAIN);
        let Some(best) = flips.max_by(|a, b| a.gain.total_cmp(&b.gain)) else {
            return Ok(false);
        };
        for column in &mut self.columns[best.blocks] {
            column.turn(best.turn);
            mark_stale(&self.problem, &mut self.rows, column);
        }
        (self.flips, self.step, self.pace) = (self.flips + 1, 1.0, Pace::default());
        Ok(true)
    }

    /// The second half of an iteration, once the column blocks are updated.
    fn conclude(&mut self) -> Result<()> {
        let (
            Options {
                plain, tolerance, ..
            },
            drift,
        ) = (&self.problem.options, self.drift);
        let (plain, tolerance) = (*plain, *tolerance);
        if self.has_blown_up() || self.columns.iter().any(|column| column.drift.is_nan()) {
            return self.recover();
        }
        let is_still = drift < self.step * tolerance.sqrt();

        let reading = Reading {
            mse: self.estimated_mse(),
            energy: self
                .columns
                .iter()
                .map(|column| column.energy)
                .fold(0.0, f64::max),
            drift,
        };
        let is_stalled = !plain && self.pace.is_stalled(reading, self.columns.len());
        let least_mse = self
            .columns
            .iter()
            .map(|column| column.mse)
            .fold(f64::INFINITY, f64::min);
        if self
            .problem
            .stop_waiting(least_mse, reading.energy, is_still || is_stalled)
        {
            return Ok(());
        }
        self.learn_priors(is_still)?;
        let is_settled = is_still && !self.has_learned;
        if !(is_settled || is_stalled) || self.repair_signs()? {
            return Ok(());
        }
        if is_stalled && self.step * DAMPING >= LEAST_STEP {
            self.step *= DAMPING;
        } else if is_settled || tolerance > 0.0 && drift < self.step {
            // What still moves under full damping is jitter within the estimate's own error.
            self.ending = Some(Status::Converged);
        }
        Ok(())
    }
}

fn starting_columns(problem: &Problem<'_>) -> Result<Vec<Column>> {
    (0..problem.layout.columns().count())
        .into_par_iter()
        .map(|index| Column::new(problem, index))
        .collect()
}

fn mark_stale(problem: &Problem<'_>, rows: &mut [Row], column: &Column) {
    let band = problem.layout.base().columns()[column.index].rows();
    rows[band].iter_mut().for_each(|row| row.is_stale = true);
}

impl Run for Gamp<'_> {
    fn step_together(runs: &mut [&mut Self]) -> Result<()> {
        let mut blocks: Vec<Vec<Update<'_>>> = Vec::new();
        let updates = runs
            .par_iter_mut()
            .map(|run| run.begin())
            .collect::<Result<Vec<_>>>()?;
        let mut updates: Vec<_> = updates.into_iter().flatten().collect();
        updates.sort_by_key(|update| update.column.index);
        for update in updates {
            match blocks
                .last_mut()
                .filter(|block| block[0].column.index == update.column.index)
            {
                Some(block) => block.push(update),
                None => blocks.push(vec![update]),
            }
        }
        blocks.into_par_iter().try_for_each(update_together)?;
        runs.par_iter_mut().try_for_each(|run| {
            run.conclude()?;
            run.problem.count(&mut run.iterations, &mut run.ending);
            Ok(())
        })
    }

    fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    fn state(&self) -> (&Problem<'_>, &[Row]) {
        (&self.problem, &self.rows)
    }
}

impl Solver for Gamp<'_> {
    fn step(&mut self) -> Result<ControlFlow<()>> {
        self.step_alone()
    }

    fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimate(&self) -> Vec<f64> {
        let blocks = self.columns.iter().map(|column| &column.estimate[..]);
        self.problem
            .operator
            .to_user_order(blocks, self.problem.field)
    }

    fn block_mse(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.mse).collect()
    }

    fn estimated_mse(&self) -> f64 {
        let total: f64 = self
            .columns
            .iter()
            .map(|column| column.mse * column.variances.len() as f64)
            .sum();
        total / self.problem.layout.n() as f64
    }

    fn solution(&self) -> Result<Solution> {
        let mut estimated_mse = self.estimated_mse();
        let mut status = self.ending.unwrap_or(Status::IterationLimit);
        if status == Status::Converged {
            estimated_mse += self.sign_risk()?;
            if !self.fits()? {
                status = Status::ModelMismatch;
            }
        }
        let variances = self.columns.iter().map(|column| &column.variances[..]);
        let (estimate, variances) = rayon::join(
            || self.estimate(),
            || self.problem.operator.to_user_order(variances, Field::Real),
        );
        let method = if self.columns.len() > 1 {
            Method::CoupledGamp
        } else {
            Method::Gamp
        };
        Ok(self.problem.solution(
            (estimate, variances),
            estimated_mse,
            (status, self.iterations, method),
        ))
    }
}
