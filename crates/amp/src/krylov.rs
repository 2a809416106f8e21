//! What products alone can tell of (I + cG)⁻¹, for a Gram matrix G.

use crate::Result;
use crate::vector::{blend, dot, energy};

const MAX_STEPS: usize = 300;

type Product<'a> = dyn Fn(&[f64]) -> Result<Vec<f64>> + Sync + 'a;

/// G as seen from one vector: a tridiagonal matrix, from the Lanczos iteration.
pub(crate) struct Tridiagonal {
    /// Each diagonal entry, with the square of the entry below it.
    entries: Vec<[f64; 2]>,
}

impl Tridiagonal {
    /// Iterates until [`resolvent`](Self::resolvent) is accurate up to `largest_c`.
    pub fn of_probe(gram: &Product<'_>, mut vector: Vec<f64>, largest_c: f64) -> Result<Self> {
        let size = energy(&vector).sqrt();
        vector.iter_mut().for_each(|value| *value /= size);
        let (mut before, mut entries) = (vector.clone(), Vec::new());
        let (mut below, mut pivot, mut residual) = (0.0, 1.0, 1.0);
        while entries.len() < MAX_STEPS && residual > 1e-2 {
            let mut next = gram(&vector)?;
            let diagonal = dot(&next, &vector);
            blend(&mut next, 1.0, &vector, -diagonal);
            blend(&mut next, 1.0, &before, -below);
            pivot = 1.0 + largest_c * (diagonal - largest_c * below * below / pivot);
            below = energy(&next).sqrt();
            residual *= largest_c * below / pivot;
            entries.push([diagonal, below * below]);
            next.iter_mut().for_each(|value| *value /= below);
            before = std::mem::replace(&mut vector, next);
        }
        Ok(Self { entries })
    }

    /// The mean of λ/(1 + cλ) over the eigenvalues, as a continued fraction.
    pub fn resolvent(&self, c: f64) -> f64 {
        let fold =
            |pivot: f64, [diagonal, below]: [f64; 2]| (diagonal - c * below / pivot).max(0.0);
        let rest = self.entries[1..]
            .iter()
            .rev()
            .fold(f64::INFINITY, |pivot, &entry| 1.0 + c * fold(pivot, entry));
        let first = fold(rest, self.entries[0]);
        first / (1.0 + c * first)
    }
}

/// A solution of (I + cG)·x = b.
#[derive(Clone, Default)]
pub(crate) struct Solved {
    pub x: Vec<f64>,
    /// Whether conjugate gradients ran out of steps while they were still far from it.
    pub is_rough: bool,
}

/// Solves (I + cG)·x = b by conjugate gradients, from the best multiple of `guess`, until at most the
/// share `tolerance` of ‖b‖² is left.
pub(crate) fn solve(
    gram: &Product<'_>,
    c: f64,
    b: &[f64],
    guess: &[f64],
    tolerance: f64,
) -> Result<Solved> {
    /// The share of ‖b‖² that spoils the result.
    const ROUGH: f64 = 1e-4;
    let apply = |vector: &[f64]| {
        gram(vector).map(|mut image| {
            blend(&mut image, c, vector, 1.0);
            image
        })
    };
    let (mut x, mut residual) = (vec![0.0; b.len()], b.to_vec());
    let mut advance = |direction: &[f64], residual: &mut [f64]| -> Result<()> {
        let image = apply(direction)?;
        let length = dot(direction, residual) / dot(direction, &image);
        blend(&mut x, 1.0, direction, length);
        blend(residual, 1.0, &image, -length);
        Ok(())
    };
    if energy(guess).is_normal() {
        advance(guess, &mut residual)?;
    }
    let (mut direction, mut left, enough) =
        (residual.clone(), energy(&residual), tolerance * energy(b));
    for _ in 0..MAX_STEPS {
        if left <= enough || !left.is_finite() {
            break;
        }
        advance(&direction, &mut residual)?;
        let before = std::mem::replace(&mut left, energy(&residual));
        blend(&mut direction, left / before, &residual, 1.0);
    }
    let is_rough = left > ROUGH * energy(b);
    Ok(Solved { x, is_rough })
}
