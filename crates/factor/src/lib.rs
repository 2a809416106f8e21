//! Gram matrices and their eigenvectors, from faer.
//!
//! faer is generic and slow to compile. Behind this crate it is compiled once, for `f64` alone.
//! Matrices are stored column by column. Each call uses one thread, so its result never depends on
//! the thread count.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, MatRef, Par, Side};

/// Adds PPᵀ to the lower triangle of `gram`, where P has `size` rows.
#[inline(never)]
pub fn add_gram(gram: &mut [f64], size: usize, panel: &[f64]) {
    let panel = MatRef::from_column_major_slice(panel, size, panel.len() / size);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let gram = MatMut::from_column_major_slice_mut(gram, size, size);
    matmul(
        gram,
        lower,
        Accum::Add,
        panel,
        full,
        panel.transpose(),
        full,
        1.0,
        Par::Seq,
    );
}

/// Replaces a symmetric matrix, given by its lower triangle, by its eigenvectors, and returns their
/// eigenvalues in rising order; `None` if the iteration fails.
#[inline(never)]
pub fn diagonalise(matrix: &mut [f64], size: usize) -> Option<Vec<f64>> {
    let mut matrix = MatMut::from_column_major_slice_mut(matrix, size, size);
    let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    matrix.copy_from(eigen.U());
    Some(eigen.S().column_vector().iter().copied().collect())
}
