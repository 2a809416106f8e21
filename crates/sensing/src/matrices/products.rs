//! A matrix that is known only by its products.

use glm_core::Values;
use ndarray::{Array1, ArrayView1};
use ndarray_linalg::LinearOperator;

use super::entries::Entry;
use crate::Result;
use crate::error::require;

/// The kernels of a linear map, which may fail, and may be called from any thread. A complex value
/// is its real part and then its imaginary part.
pub trait Products: Send + Sync {
    /// Sets z = Ax.
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()>;

    /// Sets r = Aᴴs.
    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()>;

    /// (AᴴA + `ridge`·I)⁻¹r, if the map's structure gives it cheaply.
    fn ridge_inverse(&self, _ridge: f64, _r: &[f64]) -> Option<Vec<f64>> {
        None
    }
}

/// A and Aᴴ.
pub(super) struct Operators<F, G>(pub F, pub G);

fn apply<T>(map: &impl LinearOperator<Elem = T>, vector: &[f64], out: &mut [f64]) -> Result<()>
where
    for<'a> Values<'a>: From<Array1<T>>,
    T: Entry + ndarray_linalg::Scalar,
{
    let product = Values::from(map.apply(&ArrayView1::from(bytemuck::cast_slice(vector))));
    let (given, wanted) = (product.shape()[0], out.len() / T::FIELD.width());
    require(given == wanted, || {
        format!("a product with the matrix has {given} values, not {wanted}")
    })?;
    out.copy_from_slice(&product.numbers());
    Ok(())
}

impl<T, F, G> Products for Operators<F, G>
where
    T: Entry + ndarray_linalg::Scalar,
    for<'a> Values<'a>: From<Array1<T>>,
    F: LinearOperator<Elem = T> + Send + Sync,
    G: LinearOperator<Elem = T> + Send + Sync,
{
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        apply(&self.0, x, z)
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        apply(&self.1, s, r)
    }
}
