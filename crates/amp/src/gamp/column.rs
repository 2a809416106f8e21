use glm_core::Level;

use sensing::{Tile, derive_seed};

use super::problem::Problem;
use super::row::Row;
use super::signs::Turn;
use crate::Result;
use crate::vector::{blend, energy, sum, total};

/// Without a mean to lean on, a sign-blind channel never leaves x̂ = 0, so the start gets random
/// signs of this relative size. While x̂ is that small GAMP is linear: it is the power iteration of
/// the optimal spectral method, and only the leading eigenvector grows to full size. A larger start
/// saturates before then, and can lock on to a false solution.
const NUDGE: f64 = 1e-5;

/// The input side of one column block.
///
/// The block keeps its own share of p, Onsager term included. It can therefore be skipped, damped
/// or flipped on its own, and the correction stays exact.
#[derive(Clone)]
pub(super) struct Column {
    pub index: usize,
    pub r: Vec<f64>,
    pub f: f64,
    pub estimate: Vec<f64>,
    pub variances: Vec<f64>,
    /// The estimated MSE of `estimate`.
    pub mse: f64,
    /// The mean of |x̂|².
    pub energy: f64,
    /// A_c·x̂ − τ_rc·s on the block's band, damped.
    pub message: Vec<f64>,
    /// The x̂ that `message` stands for, where damping has made it lag behind `estimate`.
    pub lagging_estimate: Option<Vec<f64>>,
    /// The v that `message` stands for.
    pub sent_variance: f64,
    /// How far r has drifted since the last update, in units of its own noise.
    pub drift: f64,
}

impl Column {
    pub fn new(problem: &Problem<'_>, index: usize) -> Result<Self> {
        let (size, width) = (problem.layout.columns().size(index), problem.field.width());
        let mut estimate = vec![0.0; size * width];
        if problem.mean != 0.0 {
            estimate
                .iter_mut()
                .step_by(width)
                .for_each(|x| *x = problem.mean);
        }
        let nudge = NUDGE * problem.variance.sqrt();
        if !problem.options.plain && problem.is_sign_blind() && problem.mean.abs() < nudge {
            let seed = derive_seed(problem.options.seed, index as u64);
            for (position, x) in (0..).zip(&mut estimate) {
                *x += if derive_seed(seed, position) & 1 == 0 {
                    nudge
                } else {
                    -nudge
                };
            }
        }
        let energy = energy(&estimate) / size as f64;
        let mut message = vec![0.0; problem.layout.band(index).len() * width];
        if energy > 0.0 {
            problem
                .operator
                .forward_block(index, &estimate, &mut message)?;
        }
        Ok(Self {
            index,
            r: vec![0.0; size * width],
            f: 0.0,
            lagging_estimate: None,
            estimate,
            variances: vec![problem.variance; size],
            mse: problem.variance,
            energy,
            message,
            sent_variance: problem.variance,
            drift: f64::INFINITY,
        })
    }

    /// Σ_r W_rc·`value(r)`.
    pub fn over_rows(
        &self,
        problem: &Problem<'_>,
        rows: &[Row],
        value: impl Fn(&Row) -> f64,
    ) -> f64 {
        let entries = problem.layout.base().columns()[self.index].entries();
        entries
            .map(|(row, weight)| weight * value(&rows[row]))
            .sum()
    }

    /// Applies g_in and renews the message, moving `step` of the way from the old one.
    pub fn update(
        &mut self,
        problem: &Problem<'_>,
        rows: &[Row],
        s: &[f64],
        step: f64,
    ) -> Result<()> {
        let (field, input) = (problem.field, &problem.estimator.input);
        let s = &s[field.span(problem.layout.band(self.index))];
        let f = self
            .over_rows(problem, rows, |row| row.slope)
            .max(input.least_precision());
        let old_message = (step < 1.0).then(|| self.message.clone());
        let mut lagging = self
            .lagging_estimate
            .take()
            .or_else(|| (step < 1.0).then(|| self.estimate.clone()));
        let denoise = |tile: Tile<'_>| {
            let span = field.span(tile.range());
            let sent = lagging.as_ref().map_or(&*tile.output, |sent| &sent[span]);
            blend(tile.input, 1.0, sent, f);
            Ok(input.denoise(tile.input, Level::Uniform(f), tile.output, tile.derivative)?)
        };
        let tile = Tile::new(field, &mut self.r, &mut self.estimate, &mut self.variances);
        let pass = sensing::Pass {
            vector: s,
            tile,
            update: &denoise,
            total: &mut self.message,
        };
        problem.operator.update_block(self.index, vec![pass])?;

        let (size, total_variance) = (self.variances.len() as f64, sum(&self.variances));
        for (_, range, entry_variance) in problem.layout.band_blocks(self.index) {
            let range = field.span(range);
            blend(
                &mut self.message[range.clone()],
                1.0,
                &s[range],
                -entry_variance * total_variance,
            );
        }
        if let Some(old_message) = old_message {
            blend(&mut self.message, step, &old_message, 1.0 - step);
        }
        let variance = total_variance / size;
        if let Some(mut sent) = lagging.take_if(|_| step < 1.0) {
            blend(&mut sent, 1.0 - step, &self.estimate, step);
            self.lagging_estimate = Some(sent);
        }
        self.sent_variance = (1.0 - step) * self.sent_variance + step * variance;
        (self.f, self.drift) = (f, 0.0);
        self.energy = energy(&self.estimate) / size;
        self.mse = if input.prior().is_some() {
            variance
        } else {
            // Stein's estimate, which takes r/f as x plus Gaussian noise.
            let noise = self.over_rows(problem, rows, |row| row.power) / (f * f);
            let distance = total(&self.estimate, &self.r, |x, r| (x - r / f).powi(2)) / size;
            (distance + noise * (2.0 * f * variance - 1.0)).clamp(0.0, f64::INFINITY)
        };
        Ok(())
    }

    /// Adds the latest movement of s to the drift.
    pub fn note_movement(&mut self, problem: &Problem<'_>, rows: &[Row]) {
        /// Errors below this share of Var X count for less, so that exact recovery settles.
        const NEGLIGIBLE: f64 = 1e-6;
        let movement = self.over_rows(problem, rows, |row| row.movement);
        if movement > 0.0 {
            // The slope is a floor for when x̂, and s with it, dies away to 0.
            let noise = self.over_rows(problem, rows, |row| row.power + 1e-9 * row.slope.abs());
            let scale = self.f.abs() * problem.variance;
            self.drift += (movement / noise / (1.0 + NEGLIGIBLE * scale)).sqrt();
        }
    }

    /// Changes the sign or the phase of x.
    pub fn turn(&mut self, turn: Turn) {
        let values = [&mut self.r, &mut self.estimate, &mut self.message];
        (values.into_iter().chain(&mut self.lagging_estimate))
            .for_each(|values| turn.apply(values));
        self.drift = f64::INFINITY;
    }
}
