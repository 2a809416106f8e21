//! Damping of g_in's message, with Anderson's mixing once it rings.
//!
//! A few correlated neighbours, each in doubt, can swing from one iteration to the next. Damping enough to
//! calm them slows every other entry, where mixing the latest iterates cancels those few modes alone.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use crate::vector::{assign, blend, dot, energy};

/// A step that takes back this share of the one before is ringing.
const RINGING: f64 = 0.5;
/// The earlier iterates that are mixed.
const MEMORY: usize = 6;
/// Keeps the mixture modest where their residuals are nearly dependent.
const RIDGE: f64 = 1e-3;

struct Iterate {
    residual: Vec<f64>,
    /// Where damping alone would lead.
    damped: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Mixing {
    past: Vec<Iterate>,
    is_ringing: bool,
}

impl Mixing {
    /// Moves the `message` a `step` towards the one that is `wanted`.
    ///
    /// A mixture may stand still far from a fixed point, so with one it returns the squared length of the
    /// plain step, and otherwise 0.
    pub fn advance(&mut self, message: &mut [f64], wanted: Vec<f64>, step: f64) -> f64 {
        let mut residual = wanted;
        blend(&mut residual, 1.0, message, -1.0);
        blend(message, 1.0, &residual, step);
        let (size, damped) = (energy(&residual), message.to_vec());
        if let Some(last) = self.past.last().map(|last| &last.residual) {
            let before = energy(last);
            self.is_ringing |= dot(last, &residual) < -RINGING * before;
            let kept = if self.is_ringing && size <= before {
                MEMORY
            } else {
                1
            };
            self.past.drain(..self.past.len().saturating_sub(kept));
        }
        if let Some(shares) = self.is_ringing.then(|| self.shares(&residual)).flatten() {
            assign(message, &damped, 1.0 - shares.iter().sum::<f64>());
            for (past, share) in self.past.iter().zip(shares) {
                blend(message, 1.0, &past.damped, share);
            }
        }
        self.past.push(Iterate { residual, damped });
        if self.is_ringing {
            step * step * size
        } else {
            0.0
        }
    }

    /// The share of each earlier iterate in the mixture with the least residual.
    fn shares(&self, residual: &[f64]) -> Option<Vec<f64>> {
        let overlaps = Vec::from_iter(self.past.iter().map(|past| dot(&past.residual, residual)));
        let (size, count) = (energy(residual), overlaps.len());
        let differences = Mat::from_fn(count, count, |i, j| {
            let overlap = dot(&self.past[i].residual, &self.past[j].residual);
            (overlap - overlaps[i] - overlaps[j] + size) * (1.0 + RIDGE * f64::from(i == j))
        });
        let factor = differences.llt(Side::Lower).ok()?;
        let shares = factor.solve(Mat::from_fn(count, 1, |i, _| size - overlaps[i]));
        Some(shares.col_as_slice(0).to_vec())
    }
}
