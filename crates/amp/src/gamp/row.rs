use glm_core::Level;
use glm_core::simd::{dispatch, dot, squared_distance, sum};
use sensing::Tile;

use super::column::Column;
use super::problem::Problem;
use crate::Result;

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

    /// Sets p to the sum of the column blocks' messages, each times `sign` of its index.
    pub fn gather(
        &mut self,
        problem: &Problem<'_>,
        columns: &[Column],
        sign: impl Fn(usize) -> f64,
    ) {
        let (layout, rows) = (problem.layout, problem.layout.rows().range(self.index));
        self.p.fill(0.0);
        for &(column, _) in layout.base().row(self.index) {
            let start = (rows.start - layout.band(column).start) * problem.field.width();
            let (p, message, sign) = (
                &mut self.p[..],
                &columns[column].message[start..],
                sign(column),
            );
            dispatch(
                #[inline(always)]
                move || {
                    p.iter_mut()
                        .zip(message)
                        .for_each(|(p, part)| *p += sign * part)
                },
            );
        }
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
            (tau, sum(&self.slopes) / size, dot(&self.s, &self.s) / size);
        Ok(())
    }

    /// Scores again at a larger τ if y lies further from p than τ allows. This is a step of EM on
    /// τ; without it an overconfident front can undo the blocks behind it.
    pub fn widen(&mut self, problem: &Problem<'_>) -> Result<()> {
        let factor = 1.0 + self.tau * (self.power - self.slope);
        if factor > 1.0 {
            self.widening *= factor;
            self.score(problem, self.tau * factor)?;
        }
        Ok(())
    }

    /// Computes s from the column blocks' messages, each times `sign` of its index.
    pub fn refresh(
        &mut self,
        problem: &Problem<'_>,
        columns: &[Column],
        sign: impl Fn(usize) -> f64,
    ) -> Result<()> {
        self.gather(problem, columns, sign);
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
        self.movement = squared_distance(&self.s, s) / self.slopes.len() as f64;
        s.copy_from_slice(&self.s);
        self.is_stale = false;
    }
}
