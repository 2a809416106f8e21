//! VAMP's linear step: the best linear estimate from Gaussian messages about x and about z = Ax.
//!
//! Everything here is in the units of the scaled matrix.

use sensing::Storage;

use super::Inverse;
use crate::krylov::Solved;
use crate::vector::{blend, dot, energy};
use crate::{MethodKind, Result};

/// A solve that takes less than this share from its right side loses that part to rounding.
const PLAIN_SHARE: f64 = 1e-4;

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
    pub inflation: f64,
}

/// The step as far as its solve, which tells whether the messages were wide enough.
pub(super) struct Step {
    /// The precision that y was given.
    precision: f64,
    trace: f64,
    s: Vec<f64>,
    /// Aᵀs if it was needed so far, and AAᵀs.
    back: Option<Vec<f64>>,
    image: Vec<f64>,
    /// How many times larger ‖Aᵀs‖² is than the messages' variances would have it.
    pub inflation: f64,
    /// The share of the variance of x that the step removes.
    pub resolved: f64,
}

impl Messages {
    /// z at the mean of x.
    pub fn predict(&self, inverse: &Inverse<'_>) -> Result<Vec<f64>> {
        Ok(inverse.scaled.multiply(Storage::Rows, &self.mean)?)
    }

    /// `guess` holds the last answer of the inverse, and gets the new one.
    pub fn solve(&self, inverse: &Inverse<'_>, z: &[f64], guess: &mut Solved) -> Result<Step> {
        let (matrix, [m, n], v) = (&inverse.scaled, inverse.sides, self.variance);
        let kept = (inverse.largest_c / (self.precision * v)).min(1.0);
        let (precision, mut s) = (kept * self.precision, self.pull.clone());
        blend(&mut s, kept, z, -precision);
        let c = precision * v;
        let (trace, back, mut image);
        if inverse.is_wide {
            (*guess, trace) = inverse.solve(c, &s, &guess.x)?;
            image = std::mem::replace(&mut s, guess.x.clone());
            // An exact solve has taken cGs from its right side, which saves reading the matrix.
            let is_plain = inverse.kind() == MethodKind::Vamp && c * trace > PLAIN_SHARE * m;
            back = (!is_plain)
                .then(|| matrix.multiply(Storage::Columns, &s))
                .transpose()?;
            match &back {
                None => blend(&mut image, c.recip(), &s, -c.recip()),
                Some(back) => image = matrix.multiply(Storage::Rows, back)?,
            }
        } else {
            (*guess, trace) =
                inverse.solve(c, &matrix.multiply(Storage::Columns, &s)?, &guess.x)?;
            (back, image) = (
                Some(guess.x.clone()),
                matrix.multiply(Storage::Rows, &guess.x)?,
            );
            blend(&mut s, 1.0, &image, -c);
        }
        let size = back.as_deref().map_or_else(|| dot(&s, &image), energy);
        Ok(Step {
            inflation: size * matrix.matrix().field().width() as f64 / (precision * trace),
            resolved: (c * trace / n).min(1.0),
            precision,
            trace,
            s,
            back,
            image,
        })
    }

    /// Finishes the step.
    pub fn reply(&self, inverse: &Inverse<'_>, mut z: Vec<f64>, step: Step) -> Result<Reply> {
        let ([m, n], v, g, trace) = (inverse.sides, self.variance, step.precision, step.trace);
        let left = |side: f64| (1.0 - g * v * trace / side).max(1e-14);
        let (f, tau) = (g * trace / n / left(n), v * trace / m / left(m));
        let mut r =
            (step.back).map_or_else(|| inverse.scaled.multiply(Storage::Columns, &step.s), Ok)?;
        blend(&mut r, left(n).recip(), &self.mean, f);
        blend(&mut z, 1.0, &step.image, v);
        blend(&mut z, 1.0, &step.s, -tau);
        Ok(Reply {
            r,
            f,
            p: z,
            tau,
            inflation: step.inflation,
        })
    }
}
