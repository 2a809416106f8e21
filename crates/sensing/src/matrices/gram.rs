//! The smaller Gram matrix and its eigenvectors.

use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ShapeBuilder};
use rayon::prelude::*;

use super::entries::Storage;
use super::scaled::Scaled;
use super::symmetric::add_outer;
use crate::{Error, Result};

/// Lines that are multiplied at a time, and that one thread copies.
const PANEL: usize = 256;
const COPIED: usize = 32;

/// The sum of the outer products of the `long` lines, with its lower tiles set. It calls `poll` now and
/// then, and ends with any error of that.
pub(super) fn gram<E: From<Error>>(
    matrix: &Scaled<'_>,
    long: Storage,
    poll: &mut dyn FnMut() -> Result<(), E>,
) -> Result<Mat<f64>, E> {
    let size = long.orient(matrix.factors().each_ref())[1].len();
    let mut gram = Mat::zeros(size, size);
    if !matrix.matrix().is_dense() {
        let mut columns = Vec::from_iter(gram.col_iter_mut().enumerate());
        for columns in columns.chunks_mut(PANEL) {
            poll()?;
            columns.par_iter_mut().try_for_each(|(index, column)| {
                let unit = Vec::from_iter((0..size).map(|place| f64::from(place == *index)));
                (matrix.gram_times(long, &unit))
                    .map(|image| column.copy_from(faer::ColRef::from_slice(&image)))
            })?;
        }
        return Ok(gram);
    }
    let count = long.orient(matrix.matrix().shape())[0];
    for first in (0..count).step_by(PANEL) {
        poll()?;
        let last = count.min(first + PANEL);
        let parts = (first..last).into_par_iter().step_by(COPIED);
        let parts = parts.map(|first| matrix.lines(long, first..last.min(first + COPIED)));
        let panel = parts.collect::<Result<Vec<_>>>()?.concat();
        let panel = MatRef::from_column_major_slice(&panel, size, panel.len() / size);
        add_outer(gram.as_mut(), 1.0, [panel; 2]);
    }
    Ok(gram)
}

/// The eigenvalues, in rising order, and the eigenvectors of AᵀA if `long` is rows and of AAᵀ if it is
/// columns; `None` if the iteration fails.
pub fn diagonalise(
    matrix: &Scaled<'_>,
    long: Storage,
) -> Result<Option<(Array1<f64>, Array2<f64>)>> {
    let gram = gram::<Error>(matrix, long, &mut || Ok(()))?;
    let eigen = gram.self_adjoint_eigen(Side::Lower).ok();
    Ok(eigen.map(|eigen| {
        let (values, vectors) = (eigen.S().column_vector(), eigen.U());
        let vectors = Array2::from_shape_fn(vectors.shape().f(), |place| vectors[place]);
        (values.iter().copied().collect(), vectors)
    }))
}
