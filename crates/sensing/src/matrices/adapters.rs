//! A matrix seen in another field, or in a basis.

use glm_core::Field;

use super::{Matrix, Products, Storage};
use crate::basis::InBasis;
use crate::{Basis, Result};

/// A real matrix applied to each part of a complex vector.
struct OnParts<'a>(&'a Matrix<'a>);

impl OnParts<'_> {
    fn multiply(&self, along: Storage, vector: &[f64], products: &mut [f64]) -> Result<()> {
        let mut part = vec![0.0; products.len() / 2];
        for index in 0..2 {
            let values: Vec<f64> = vector[index..].iter().step_by(2).copied().collect();
            self.0.multiply(along, &values, &mut part)?;
            (products[index..].iter_mut().step_by(2).zip(&part))
                .for_each(|(product, part)| *product = *part);
        }
        Ok(())
    }
}

impl Products for OnParts<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.multiply(Storage::Rows, x, z)
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.multiply(Storage::Columns, s, r)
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
                Matrix::from_products([m, n], Field::Complex, self.precision, OnParts(self))
            }
            Field::Complex => {
                Matrix::from_products([2 * m, n], Field::Real, self.precision, Stacked(self))
            }
        }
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
