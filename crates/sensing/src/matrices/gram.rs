//! The smaller Gram matrix and its eigenvectors.
//!
//! Each call of faer uses one thread, so that no result depends on the thread count.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::{Array1, Array2, ShapeBuilder};
use rayon::prelude::*;

use super::entries::Storage;
use super::scaled::Scaled;
use crate::Result;

/// Lines that are copied and multiplied at a time.
const PANEL: usize = 256;

/// The sum of the outer products of the `long` lines, of which at least the lower triangle is set.
fn gram(matrix: &Scaled<'_>, long: Storage) -> Result<Mat<f64>> {
    let size = long.orient(matrix.factors().each_ref())[1].len();
    if !matrix.matrix().is_dense() {
        let column = |index| {
            let unit = (0..size).map(|place| f64::from(place == index));
            matrix.gram_times(long, &unit.collect::<Vec<_>>())
        };
        let columns = (0..size).into_par_iter().map(column);
        let columns = columns.collect::<Result<Vec<_>>>()?;
        return Ok(Mat::from_fn(size, size, |row, column| columns[column][row]));
    }
    let sum_over = |lines: std::ops::Range<usize>| -> Result<Mat<f64>> {
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let mut gram = Mat::zeros(size, size);
        for first in lines.clone().step_by(PANEL) {
            let panel = matrix.lines(long, first..lines.end.min(first + PANEL))?;
            let panel = MatRef::from_column_major_slice(&panel, size, panel.len() / size);
            let (sum, across) = (gram.as_mut(), panel.transpose());
            matmul(
                sum,
                lower,
                Accum::Add,
                panel,
                full,
                across,
                full,
                1.0,
                Par::Seq,
            );
        }
        Ok(gram)
    };
    let count = long.orient(matrix.matrix().shape())[0];
    let (first, second) = rayon::join(|| sum_over(0..count / 2), || sum_over(count / 2..count));
    Ok(first? + second?)
}

/// The eigenvalues, in rising order, and the eigenvectors of AᵀA if `long` is rows and of AAᵀ if it is
/// columns; `None` if the iteration fails.
pub fn diagonalise(
    matrix: &Scaled<'_>,
    long: Storage,
) -> Result<Option<(Array1<f64>, Array2<f64>)>> {
    let eigen = gram(matrix, long)?.self_adjoint_eigen(Side::Lower).ok();
    Ok(eigen.map(|eigen| {
        let (values, vectors) = (eigen.S().column_vector(), eigen.U());
        let vectors = Array2::from_shape_fn(vectors.shape().f(), |place| vectors[place]);
        (values.iter().copied().collect(), vectors)
    }))
}
