//! The linear algebra that VAMP's runs on one matrix share.

use rayon::prelude::*;
use sensing::{Operator, ReducedGram, Scaled, Spectrum, Storage, Survey, require_memory};

use crate::job::Settings;
use crate::krylov::{self, Solved, Tridiagonal};
use crate::{Error, MethodKind, Result};

/// The largest Gram matrix that is factorised, if the matrix is dense and if it is not.
const LARGEST_DENSE: usize = 10_000;
const LARGEST_OTHER: usize = 2500;
/// About the time of a factorisation over the cube of its size. Half of one would be of no use at a time
/// limit.
const FACTORISING_SECONDS: f64 = 1e-10;
/// The share of ‖b‖² that conjugate gradients may leave.
const TOLERANCE: f64 = 1e-9;
/// cλ is held below this for the largest eigenvalue λ, or with no factorisation for the mean one.
/// Beyond that the solve is inaccurate, and holding it back only adds noise that fades with the error.
const FACTORISED_RANGE: f64 = 1e12;
const ITERATIVE_RANGE: f64 = 1e4;

/// Solves (I + cG)·x = b, where G is the smaller Gram matrix of A with its norms scaled away.
pub(crate) struct Inverse<'a> {
    pub scaled: Scaled<'a>,
    /// Whether G is AAᵀ.
    pub is_wide: bool,
    /// The rows and the columns of the real matrix that are not zero.
    pub sides: [f64; 2],
    pub largest_c: f64,
    /// With no factorisation: views of G, each of which stands for `weight` eigenvalues.
    spectrum: Vec<Tridiagonal>,
    weight: f64,
    reduced: Option<ReducedGram>,
}

impl<'a> Inverse<'a> {
    /// It ends with any error of `poll`.
    pub fn new(
        survey: &'a Survey<'a>,
        settings: Settings<'_>,
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Self> {
        let (matrix, [m, n]) = (survey.matrix(), survey.matrix().shape());
        let gains = survey
            .gains()
            .ok_or_else(|| Error::Invalid("VAMP needs a matrix's norms".into()))?;
        let scaled = Scaled::new(matrix, &gains.rows, &gains.columns);
        let sides = scaled
            .factors()
            .each_ref()
            .map(|factors| factors.iter().filter(|&&factor| factor > 0.0).count() as f64);
        let (is_wide, size) = (m <= n, m.min(n) * matrix.field().width());
        let mut inverse = Self {
            scaled,
            is_wide,
            sides,
            largest_c: 0.0,
            spectrum: Vec::new(),
            weight: 1.0,
            reduced: None,
        };
        let limit = if matrix.is_dense() {
            LARGEST_DENSE
        } else {
            LARGEST_OTHER
        };
        let fits = || require_memory(16.0 * (size * size) as f64, String::new, "").is_ok();
        let seconds = FACTORISING_SECONDS * (size as f64).powi(3);
        let fits = || fits() && settings.has_time_for(seconds);
        // A narrow spectrum takes only a few steps of conjugate gradients.
        if size <= limit && (survey.spectrum() != Spectrum::Narrow || size <= 200) && fits() {
            let reduced = ReducedGram::new(&inverse.scaled, inverse.long_side(), poll)?;
            inverse.largest_c = FACTORISED_RANGE / reduced.norm();
            inverse.reduced = Some(reduced);
        } else {
            inverse.probe()?;
        }
        Ok(inverse)
    }

    pub fn kind(&self) -> MethodKind {
        if self.reduced.is_some() {
            MethodKind::Vamp
        } else {
            MethodKind::IterativeVamp
        }
    }

    /// The lines whose outer products add up to G.
    fn long_side(&self) -> Storage {
        if self.is_wide {
            Storage::Columns
        } else {
            Storage::Rows
        }
    }

    fn gram_times(&self, vector: &[f64]) -> Result<Vec<f64>> {
        Ok(self.scaled.gram_times(self.long_side(), vector)?)
    }

    fn probe(&mut self) -> Result<()> {
        let (side, short) = if self.is_wide {
            (0, Storage::Rows)
        } else {
            (1, Storage::Columns)
        };
        let count = (16000.0 / self.sides[side]).clamp(2.0, 16.0).round();
        // The columns have unit norm, so G's trace is their number.
        self.largest_c = ITERATIVE_RANGE * self.sides[side] / self.sides[1];
        let views = (0..count as usize).into_par_iter().map(|index| {
            let mut probe = self.scaled.probe(short, index);
            probe
                .iter_mut()
                .zip(&self.scaled.factors()[side])
                .for_each(|(value, &factor)| *value *= f64::from(factor > 0.0));
            Tridiagonal::of_probe(&|vector| self.gram_times(vector), probe, self.largest_c)
        });
        (self.spectrum, self.weight) = (views.collect::<Result<_>>()?, self.sides[side] / count);
        Ok(())
    }

    /// (I + cG)⁻¹·b, and Σ λ/(1 + cλ) over the eigenvalues of G. An earlier answer makes a good `guess`.
    pub(super) fn solve(&self, c: f64, b: &[f64], guess: &[f64]) -> Result<(Solved, f64)> {
        let Some(reduced) = &self.reduced else {
            let solved = krylov::solve(&|vector| self.gram_times(vector), c, b, guess, TOLERANCE)?;
            let views = self.spectrum.iter().map(|view| view.resolvent(c));
            return Ok((solved, self.weight * views.sum::<f64>()));
        };
        let resolvent = reduced.resolvent(c);
        let (x, trace) = rayon::join(|| resolvent.solve(b), || resolvent.trace());
        Ok((Solved { x, is_rough: false }, trace))
    }
}
