//! Products of dense matrices. Each call of faer uses one thread, so that no result depends on the
//! thread count.

use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatRef, Par};

pub(crate) fn product<T: ComplexField>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Mat<T> {
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut product, Accum::Replace, a, b, T::one_impl(), Par::Seq);
    product
}

/// A matrix times a vector.
pub(crate) fn apply(a: MatRef<'_, f64>, vector: &[f64]) -> Vec<f64> {
    let vector = MatRef::from_column_major_slice(vector, vector.len(), 1);
    product(a, vector).col_as_slice(0).to_vec()
}

/// A matrix F with the same FFᵀ, and no more columns than rows.
pub(crate) fn compress(factor: Mat<f64>) -> Mat<f64> {
    match factor.ncols() > factor.nrows() {
        true => factor.transpose().qr().thin_R().transpose().to_owned(),
        false => factor,
    }
}
