use glm_core::Level;

use super::turn::Turn;
use crate::Result;
use crate::method::drift;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{energy, filled, level};

/// The s that the next iteration is expected to find, and Aᴴ times it.
pub(super) struct Ahead {
    pub s: Vec<f64>,
    pub product: Vec<f64>,
}

/// The input side of one column block.
///
/// The block keeps its own share of p, Onsager term included. It can therefore be skipped, damped
/// or flipped on its own, and the correction stays exact.
pub(super) struct Column {
    pub index: usize,
    pub r: Vec<f64>,
    /// f, and each entry's own if the columns have gains.
    pub f: f64,
    pub precisions: Vec<f64>,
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
    /// The v that `message` stands for, weighted by the columns' gains.
    pub sent_variance: f64,
    /// How far r has drifted since the last update, in units of its own noise.
    pub drift: f64,
    /// What a matrix stored by rows has computed for the next update.
    pub ahead: Option<Ahead>,
}

impl Column {
    pub fn new(problem: &Problem<'_>, index: usize) -> Result<Self> {
        let (size, width) = (problem.layout.columns().size(index), problem.field.width());
        let estimate = problem.start(index);
        let energy = energy(&estimate) / size as f64;
        let mut message = filled(0.0, problem.layout.band(index).len() * width);
        if energy > 0.0 {
            problem
                .operator
                .forward_block(index, &estimate, &mut message)?;
        }
        Ok(Self {
            index,
            r: filled(0.0, size * width),
            f: 0.0,
            precisions: Vec::new(),
            ahead: None,
            lagging_estimate: None,
            estimate,
            variances: filled(problem.start_variance, size),
            mse: problem.start_variance,
            energy,
            message,
            sent_variance: problem.start_variance,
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

    /// The f of each entry.
    pub fn level(&self) -> Level<'_> {
        level(self.f, &self.precisions)
    }

    /// Adds the latest movement of s to the drift.
    pub fn note_movement(&mut self, problem: &Problem<'_>, rows: &[Row]) {
        let movement = self.over_rows(problem, rows, |row| row.movement);
        if movement > 0.0 {
            let noise = self.over_rows(problem, rows, Row::noise);
            self.drift += drift(movement / noise, self.f * problem.least_variance);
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
