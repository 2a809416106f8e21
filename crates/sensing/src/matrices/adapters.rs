//! A matrix seen in another field, or in a basis.

use glm_core::Field;

use super::{Matrix, Products};
use crate::basis::InBasis;
use crate::repeated::for_each_part;
use crate::{Basis, Result};

/// A matrix applied to each of several interleaved vectors: colours, or the parts of complex values.
struct OnParts<'a>(&'a Matrix<'a>, usize);

impl Products for OnParts<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        for_each_part((self.0.field, self.1), x, z, |x, z| self.0.forward(x, z))
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        for_each_part((self.0.field, self.1), s, r, |s, r| self.0.adjoint(s, r))
    }
}

/// A complex matrix applied to a real vector, with each part of z as a real measurement.
struct Stacked<'a>(&'a Matrix<'a>);

impl Products for Stacked<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.0.forward(
            &x.iter().flat_map(|&value| [value, 0.0]).collect::<Vec<_>>(),
            z,
        )
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        let mut both = vec![0.0; 2 * r.len()];
        self.0.adjoint(s, &mut both)?;
        r.iter_mut()
            .zip(both.iter().step_by(2))
            .for_each(|(r, real)| *r = *real);
        Ok(())
    }
}

impl Matrix<'_> {
    /// The matrix as it acts on signals of the other field. A real one becomes complex. A complex
    /// one becomes real, with two rows for each of its own: the real part and the imaginary part.
    pub fn for_other_field(&self) -> Matrix<'_> {
        let [m, n] = self.shape;
        match self.field {
            Field::Real => {
                Matrix::from_products([m, n], Field::Complex, self.precision, OnParts(self, 2))
            }
            Field::Complex => {
                Matrix::from_products([2 * m, n], Field::Real, self.precision, Stacked(self))
            }
        }
    }

    /// The matrix as it acts on `count` signals whose values alternate, as a picture's colours do.
    pub fn for_each_of(&self, count: usize) -> Matrix<'_> {
        Matrix::from_products(
            self.shape.map(|side| side * count),
            self.field,
            self.precision,
            OnParts(self, count),
        )
    }

    /// The matrix as it acts on a signal's coefficients in `basis`.
    pub fn in_basis(&self, basis: Basis) -> Result<Matrix<'_>> {
        let products = InBasis::new(self, basis, self.shape[1], self.field)?;
        Ok(Matrix::from_products(
            self.shape,
            self.field,
            self.precision,
            products,
        ))
    }
}
