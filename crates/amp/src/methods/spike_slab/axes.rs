//! The principal axes of a weighted, centred matrix. Along them Gaussian effects are independent.

use faer::{Mat, MatRef};
use glm_core::simd::{dot, sum};
use sensing::{Matrix, Scaled, Storage, diagonalise};

use crate::dense::{apply, product};
use crate::{Error, Result};

/// An eigenvalue below this share of the largest is rounding.
const LEAST_VALUE: f64 = 1e-13;

/// Columns of R are padded with zeros to a multiple of this, so that their loops have no remainder.
pub(super) const LANES: usize = 32;

/// One value for each axis, padded likewise.
pub(super) fn padded(values: impl Iterator<Item = f64>) -> Vec<f32> {
    let mut values = Vec::from_iter(values.map(|value| value as f32));
    values.resize(values.len().next_multiple_of(LANES), 0.0);
    values
}

/// B = U·R, where B is the matrix less its weighted means, with each row times the root of its weight
/// and each column over the root of its gain. U has k orthonormal columns, and RRᵀ is diagonal.
pub(crate) struct Axes<'a> {
    centred: Matrix<'a>,
    pub weights: Vec<f64>,
    pub gains: Vec<f64>,
    pub means: Vec<f64>,
    /// 1 over the weights' sum, or 0 if there is no intercept.
    pub intercept_variance: f64,
    /// The diagonal of RRᵀ, from the largest.
    pub values: Vec<f64>,
    /// R. Single precision halves what a sweep reads.
    rotated: Mat<f32>,
    /// U if the matrix is wide. If it is tall, U would be as large as it, and is B times this.
    vectors: Mat<f64>,
}

impl<'a> Axes<'a> {
    pub fn new(
        matrix: &'a Matrix<'a>,
        weights: Vec<f64>,
        gains: Vec<f64>,
        has_intercept: bool,
    ) -> Result<Self> {
        let [m, n] = matrix.shape();
        let means = if has_intercept {
            matrix.column_means(&weights)?
        } else {
            vec![0.0; n]
        };
        let mut axes = Self {
            centred: matrix.less(means.clone()),
            intercept_variance: f64::from(has_intercept) / sum(&weights),
            weights,
            gains,
            means,
            values: Vec::new(),
            rotated: Mat::new(),
            vectors: Mat::new(),
        };
        let long = if m < n {
            Storage::Columns
        } else {
            Storage::Rows
        };
        let eigen = diagonalise(&axes.scaled(), long)?;
        let (values, vectors) =
            eigen.ok_or_else(|| Error::Invalid("the matrix could not be diagonalised".into()))?;
        let last = values.len() - 1;
        let kept = values
            .iter()
            .rev()
            .take_while(|&&value| value > LEAST_VALUE * values[last]);
        axes.values = kept.copied().collect();
        let (k, vector) = (axes.values.len(), |place, axis: usize| {
            vectors[[place, last - axis]]
        });
        if m < n {
            axes.vectors = Mat::from_fn(m, k, vector);
            axes.rotated = axes.rotate()?;
        } else {
            let roots = Vec::from_iter(axes.values.iter().map(|value| value.sqrt()));
            axes.vectors = Mat::from_fn(n, k, |column, axis| vector(column, axis) / roots[axis]);
            axes.rotated = Mat::from_fn(k.next_multiple_of(LANES), n, |axis, column| {
                roots
                    .get(axis)
                    .map_or(0.0, |root| (vector(column, axis) * root) as f32)
            });
        }
        Ok(axes)
    }

    fn is_wide(&self) -> bool {
        self.weights.len() < self.gains.len()
    }

    fn scaled(&self) -> Scaled<'_> {
        let rows = Vec::from_iter(self.weights.iter().map(|weight| weight.recip()));
        Scaled::new(&self.centred, &rows, &self.gains)
    }

    fn rotate(&self) -> Result<Mat<f32>> {
        let (scaled, (m, k)) = (self.scaled(), self.vectors.shape());
        let panels = self.centred.map_panels(Storage::Columns, |columns| {
            let (count, numbers) = (columns.len(), scaled.lines(Storage::Columns, columns)?);
            let panel = product(
                self.vectors.transpose(),
                MatRef::from_column_major_slice(&numbers, m, count),
            );
            Ok(Mat::from_fn(k, count, |axis, column| {
                panel[(axis, column)] as f32
            }))
        })?;
        let (mut rotated, mut first) = (Mat::zeros(k.next_multiple_of(LANES), self.gains.len()), 0);
        for panel in panels {
            rotated
                .submatrix_mut(0, first, k, panel.ncols())
                .copy_from(&panel);
            first += panel.ncols();
        }
        Ok(rotated)
    }

    pub fn rotated(&self) -> MatRef<'_, f32> {
        self.rotated.subrows(0, self.values.len())
    }

    /// A column of R.
    pub fn column(&self, index: usize) -> &[f32] {
        &self.padded(index)[..self.values.len()]
    }

    #[inline(always)]
    pub fn padded(&self, index: usize) -> &[f32] {
        self.rotated.col_as_slice(index)
    }

    /// The weighted mean of one value for each row, if there is an intercept.
    pub fn level(&self, values: &[f64]) -> f64 {
        dot(&self.weights, values) * self.intercept_variance
    }

    /// One value for each row, centred and weighted as a column of B is.
    pub fn whiten(&self, values: &[f64]) -> Vec<f64> {
        let (level, pairs) = (self.level(values), values.iter().zip(&self.weights));
        pairs
            .map(|(value, weight)| (value - level) * weight.sqrt())
            .collect()
    }

    /// Uᵀ times a vector.
    pub fn project(&self, vector: &[f64]) -> Result<Vec<f64>> {
        Ok(match self.is_wide() {
            true => apply(self.vectors.transpose(), vector),
            false => apply(
                self.vectors.transpose(),
                &self.scaled().multiply(Storage::Columns, vector)?,
            ),
        })
    }

    /// Gives `work` the rows of U, a few at a time with the place of the first, and joins its results.
    pub fn map_rows<T: Send>(
        &self,
        work: impl Fn(usize, MatRef<'_, f64>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let (scaled, n) = (self.scaled(), self.gains.len());
        let parts = self.centred.map_panels(Storage::Rows, |rows| {
            if self.is_wide() {
                return Ok(work(
                    rows.start,
                    self.vectors.subrows(rows.start, rows.len()),
                ));
            }
            let (count, numbers) = (rows.len(), scaled.lines(Storage::Rows, rows.clone())?);
            let panel = MatRef::from_row_major_slice(&numbers, count, n);
            Ok(work(
                rows.start,
                product(panel, self.vectors.as_ref()).as_ref(),
            ))
        })?;
        Ok(parts.into_iter().flatten().collect())
    }
}
