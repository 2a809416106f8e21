//! The linear algebra that VAMP's runs on one matrix share.

use glm_core::Field;
use ndarray::{Array1, Array2};
use rayon::prelude::*;
use sensing::{Matrix, Operator, Pass, Scaled, Spectrum, Storage, Survey, Tile, require_memory};

use crate::job::Settings;
use crate::krylov::{self, Solved, Tridiagonal};
use crate::{Error, MethodKind, Result};

/// The largest Gram matrix that is factorised, if the matrix is dense and if it is not.
const LARGEST_DENSE: usize = 10_000;
const LARGEST_OTHER: usize = 2500;
/// About the time of a factorisation over the cube of its size. It cannot be stopped at a time limit.
const FACTORISING_SECONDS: f64 = 5e-10;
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
    /// Views of G, each of which stands for `weight` eigenvalues.
    spectrum: Vec<Tridiagonal>,
    weight: f64,
    eigen: Option<(Array1<f64>, Array2<f64>)>,
}

impl<'a> Inverse<'a> {
    pub fn new(survey: &'a Survey<'a>, settings: Settings<'_>) -> Result<Self> {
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
            eigen: None,
        };
        let limit = if matrix.is_dense() {
            LARGEST_DENSE
        } else {
            LARGEST_OTHER
        };
        let fits = || require_memory(48.0 * (size * size) as f64, String::new, "").is_ok();
        let seconds = FACTORISING_SECONDS * (size as f64).powi(3);
        let fits = || fits() && settings.has_time_for(seconds);
        // A narrow spectrum takes only a few steps of conjugate gradients.
        if size <= limit && (survey.spectrum() != Spectrum::Narrow || size <= 200) && fits() {
            inverse.factorise()?;
        } else {
            inverse.probe()?;
        }
        Ok(inverse)
    }

    pub fn kind(&self) -> MethodKind {
        if self.eigen.is_some() {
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

    fn factorise(&mut self) -> Result<()> {
        let Some((mut values, vectors)) = sensing::diagonalise(&self.scaled, self.long_side())?
        else {
            return self.probe();
        };
        let largest = values[values.len() - 1];
        values.mapv_inplace(|value| if value > 1e-15 * largest { value } else { 0.0 });
        self.largest_c = FACTORISED_RANGE / largest;
        self.spectrum = values
            .iter()
            .copied()
            .map(Tridiagonal::of_eigenvalue)
            .collect();
        self.eigen = Some((values, vectors));
        Ok(())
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

    /// Σ λ/(1 + cλ) over the eigenvalues of G.
    pub fn trace(&self, c: f64) -> f64 {
        self.weight
            * self
                .spectrum
                .iter()
                .map(|view| view.resolvent(c))
                .sum::<f64>()
    }

    /// (I + cG)⁻¹·b. An earlier answer makes a good `guess`.
    pub(super) fn solve(&self, c: f64, b: &[f64], guess: &[f64]) -> Result<Solved> {
        let Some((values, vectors)) = &self.eigen else {
            return krylov::solve(&|vector| self.gram_times(vector), c, b, guess, TOLERANCE);
        };
        let update = |tile: Tile<'_>| {
            for ((index, input), output) in tile.range().zip(&*tile.input).zip(tile.output) {
                *output = input / (1.0 + c * values[index]);
            }
            Ok(())
        };
        let [mut input, mut output, mut unused, mut total] = [(); 4].map(|()| vec![0.0; b.len()]);
        let tile = Tile::new(Field::Real, &mut input, &mut output, &mut unused);
        Matrix::from(vectors).pass(
            Storage::Columns,
            vec![Pass {
                vector: b,
                tile,
                update: &update,
                total: &mut total,
            }],
        )?;
        Ok(Solved {
            x: total,
            is_rough: false,
        })
    }
}
