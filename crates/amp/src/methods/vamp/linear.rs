//! VAMP's linear step: the best linear estimate from Gaussian messages about x and about z = Ax.
//!
//! Everything here is in the units of the scaled matrix.

use sensing::Storage;

use super::Inverse;
use crate::Result;
use crate::krylov::Solved;
use crate::vector::{blend, energy};

/// What g_in and g_out tell the linear step.
#[derive(Clone)]
pub(super) struct Messages {
    /// x ~ N(`mean`, `variance`).
    pub mean: Vec<f64>,
    pub variance: f64,
    /// y weighs z by exp(`pull`·z − `precision`·z²/2). In this form y may say nothing at all, as
    /// at the start of phase retrieval.
    pub pull: Vec<f64>,
    pub precision: f64,
}

/// What the linear step tells g_in and g_out.
#[derive(Default)]
pub(super) struct Reply {
    pub r: Vec<f64>,
    pub f: f64,
    pub p: Vec<f64>,
    pub tau: f64,
    /// How many times larger ‖Aᵀs‖² is than the messages' variances would have it.
    pub inflation: f64,
    /// The share of the variance of x that the step removes.
    pub resolved: f64,
}

impl Messages {
    /// Takes the step. `guess` holds the last answer of the inverse, and gets the new one.
    pub fn reply(&self, inverse: &Inverse<'_>, guess: &mut Solved) -> Result<Reply> {
        let (matrix, [m, n], v) = (&inverse.scaled, inverse.sides, self.variance);
        let kept = (inverse.largest_c / (self.precision * v)).min(1.0);
        let (g, mut z) = (
            kept * self.precision,
            matrix.multiply(Storage::Rows, &self.mean)?,
        );
        let mut s = self.pull.clone();
        blend(&mut s, kept, &z, -g);
        let back = if inverse.is_wide {
            *guess = inverse.solve(g * v, &s, &guess.x)?;
            s.clone_from(&guess.x);
            matrix.multiply(Storage::Columns, &s)?
        } else {
            *guess = inverse.solve(g * v, &matrix.multiply(Storage::Columns, &s)?, &guess.x)?;
            guess.x.clone()
        };
        let image = matrix.multiply(Storage::Rows, &back)?;
        if !inverse.is_wide {
            blend(&mut s, 1.0, &image, -g * v);
        }
        let trace = inverse.trace(g * v);
        let left = |side: f64| (1.0 - g * v * trace / side).max(1e-14);
        let (f, tau) = (g * trace / n / left(n), v * trace / m / left(m));
        let inflation = energy(&back) * matrix.matrix().field().width() as f64 / (g * trace);
        let mut r = back;
        blend(&mut r, left(n).recip(), &self.mean, f);
        blend(&mut z, 1.0, &image, v);
        blend(&mut z, 1.0, &s, -tau);
        Ok(Reply {
            r,
            f,
            p: z,
            tau,
            inflation,
            resolved: 1.0 - left(n),
        })
    }
}
