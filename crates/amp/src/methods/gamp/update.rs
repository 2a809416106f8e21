//! A column block's update, for every run that shares the matrix.

use glm_core::Level;
use rayon::prelude::*;
use sensing::{Operator, Pass, Tile};

use super::column::{Ahead, Column};
use crate::Result;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{blend, energy, level, total};

/// One run's update of one column block.
pub(super) struct Update<'a> {
    pub problem: &'a Problem<'a>,
    pub rows: &'a [Row],
    /// s on the block's band.
    pub s: &'a [f64],
    /// The share of the new message that is taken.
    pub step: f64,
    pub column: &'a mut Column,
}

/// Applies g_in and renews the message of the same block in each run, with one reading of it.
pub(super) fn update_together(updates: &mut [Update<'_>]) -> Result<()> {
    let Some((problem, block)) = updates
        .first()
        .map(|update| (update.problem, update.column.index))
    else {
        return Ok(());
    };
    if problem.operator.is_read_by_rows() {
        return update_by_rows(problem.operator, updates);
    }
    let mut kept: Vec<_> = updates.iter_mut().map(Update::begin).collect();
    let mut sides = Vec::new();
    for (update, (_, sent)) in updates.iter_mut().zip(&kept) {
        let (problem, column) = (update.problem, &mut *update.column);
        let denoise = denoiser(
            problem,
            block,
            level(column.f, &column.precisions),
            sent.as_deref(),
        );
        let tile = Tile::new(
            problem.field,
            &mut column.r,
            &mut column.estimate,
            &mut column.variances,
        );
        sides.push((update.s, tile, denoise, &mut column.message));
    }
    let passes = sides.iter_mut().map(|(vector, tile, update, total)| Pass {
        vector,
        tile: tile.reborrow(),
        update,
        total,
    });
    let (operator, group) = (problem.operator, problem.group());
    if group == 1 {
        operator.update_block(block, passes.collect())?;
    } else {
        // Groups cannot be fused into a pass, whose tiles suit the matrix.
        for mut pass in passes {
            operator.adjoint_block(block, pass.vector, pass.tile.input)?;
            pass.tile.reborrow().update_groups(group, pass.update)?;
            operator.forward_block(block, pass.tile.output, pass.total)?;
        }
    }
    drop(sides);
    for (update, (old_message, sent)) in updates.iter_mut().zip(&mut kept) {
        update.finish(old_message.take(), sent.take());
    }
    Ok(())
}

/// Turns a tile of Aᴴs into r, and applies g_in.
fn denoiser<'a>(
    problem: &'a Problem<'a>,
    block: usize,
    f: Level<'a>,
    sent: Option<&'a [f64]>,
) -> impl Fn(Tile<'_>) -> sensing::Result<()> + Sync + 'a {
    move |tile| {
        let width = tile.field.width();
        let sent = sent.map_or(&*tile.output, |sent| &sent[tile.field.span(tile.range())]);
        match f.slice(tile.range()) {
            Level::Uniform(f) => blend(tile.input, 1.0, sent, f),
            Level::PerEntry(f) => (tile.input.iter_mut().zip(sent).enumerate())
                .for_each(|(place, (r, x))| *r += f[place / width] * x),
        }
        problem.denoise(block, tile, f)
    }
}

/// A matrix stored by rows can share one reading between A·x̂ and the next iteration's Aᴴs. So
/// this guesses that s, and the next call takes the product again only if the guess was wrong.
fn update_by_rows(operator: &dyn Operator, updates: &mut [Update<'_>]) -> Result<()> {
    let plans = updates.par_iter_mut().map(|update| {
        let ((old_message, sent), problem) = (update.begin(), update.problem);
        let (column, s) = (&mut *update.column, update.s);
        let is_right =
            |ahead: &Ahead| total(&ahead.s, s, |a, b| (a - b).powi(2)) <= 1e-20 * energy(s);
        match column.ahead.take().filter(is_right) {
            Some(ahead) => column.r = ahead.product,
            None => problem.operator.adjoint_block(0, s, &mut column.r)?,
        }
        let denoise = denoiser(
            problem,
            0,
            level(column.f, &column.precisions),
            sent.as_deref(),
        );
        Tile::new(
            problem.field,
            &mut column.r,
            &mut column.estimate,
            &mut column.variances,
        )
        .update_groups(problem.group(), &denoise)?;
        drop(denoise);
        // All of the message but A·x̂.
        column.message.fill(0.0);
        update.finish(old_message, sent);
        let tau = problem.tau(0, |_| update.column.sent_variance)
            * update.rows[0].wanted_widening.unwrap_or(1.0);
        let ahead = Ahead {
            s: s.to_vec(),
            product: update.column.r.clone(),
        };
        Ok((
            tau,
            problem.taus(0, tau),
            update.column.message.clone(),
            ahead,
            update.rows[0].slopes.clone(),
        ))
    });
    let mut plans = plans.collect::<Result<Vec<_>>>()?;
    let mut sides = Vec::new();
    for (update, (tau, taus, rest, ahead, slopes)) in updates.iter_mut().zip(&mut plans) {
        let (problem, step, taus, rest) = (update.problem, update.step, level(*tau, taus), &*rest);
        let score = move |tile: Tile<'_>| {
            blend(tile.input, step, &rest[tile.field.span(tile.range())], 1.0);
            problem.score(0, tile, taus)
        };
        let column = &mut *update.column;
        let tile = Tile::new(problem.field, &mut column.message, &mut ahead.s, slopes);
        sides.push((&column.estimate, tile, score, &mut ahead.product));
    }
    let passes = sides.iter_mut().map(|(vector, tile, update, total)| Pass {
        vector,
        tile: tile.reborrow(),
        update,
        total,
    });
    operator.update_rows(passes.collect())?;
    drop(sides);
    updates
        .iter_mut()
        .zip(plans)
        .for_each(|(update, plan)| update.column.ahead = Some(plan.3));
    Ok(())
}

impl Update<'_> {
    /// Sets f. Under damping, returns the old message and the x̂ that it stands for.
    fn begin(&mut self) -> (Option<Vec<f64>>, Option<Vec<f64>>) {
        let (problem, column) = (self.problem, &mut *self.column);
        let slope = column.over_rows(problem, self.rows, |row| row.slope);
        let precision = |gain: f64| (gain * slope).max(problem.model.input.least_precision());
        column.f = precision(problem.block_gains[column.index]);
        column.precisions = problem
            .column_gains(column.index)
            .unwrap_or_default()
            .iter()
            .map(|&gain| precision(gain))
            .collect();
        let is_damped = self.step < 1.0;
        let sent = column
            .lagging_estimate
            .take()
            .or_else(|| is_damped.then(|| column.estimate.clone()));
        (is_damped.then(|| column.message.clone()), sent)
    }

    /// Adds the Onsager term to the message, and moves `step` of the way from the old one.
    fn finish(&mut self, old_message: Option<Vec<f64>>, sent: Option<Vec<f64>>) {
        let (problem, step, column) = (self.problem, self.step, &mut *self.column);
        let (field, size) = (problem.field, column.variances.len() as f64);
        let variance = problem.weighted_mean(column.index, &column.variances);
        for (row, range, entry_variance) in problem.layout.band_blocks(column.index) {
            let (message, s) = (
                &mut column.message[field.span(range.clone())],
                &self.s[field.span(range)],
            );
            let tau = entry_variance * problem.block_gains[column.index] * variance * size;
            match problem.row_gains(row) {
                None => blend(message, 1.0, s, -tau),
                Some(gains) => (message.iter_mut().zip(s).enumerate())
                    .for_each(|(place, (p, s))| *p -= tau * gains[place / field.width()] * s),
            }
        }
        if let Some((old_message, mut sent)) = old_message.zip(sent) {
            blend(&mut column.message, step, &old_message, 1.0 - step);
            blend(&mut sent, 1.0 - step, &column.estimate, step);
            column.lagging_estimate = Some(sent);
        }
        column.sent_variance = (1.0 - step) * column.sent_variance + step * variance;
        (column.drift, column.energy) = (0.0, energy(&column.estimate) / size);
        column.mse = if problem.gains.is_none() && problem.model.prior().is_some() {
            variance
        } else {
            let [power, slope] = [|row: &Row| row.power, |row: &Row| row.slope]
                .map(|value| column.over_rows(problem, self.rows, value));
            problem.mse(
                (&column.r, column.level()),
                (&column.estimate, &column.variances),
                power / slope,
            )
        };
    }
}
