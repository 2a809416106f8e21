//! A real matrix less a number in each column, with no copy of it.

use std::sync::Arc;

use glm_core::Field;
use glm_core::simd::{dot, sum};

use super::{Matrix, Storage, Store, require};
use crate::Result;

pub(super) struct Centred<'a> {
    pub inner: &'a Matrix<'a>,
    pub means: Vec<f64>,
}

impl Centred<'_> {
    pub fn multiply(&self, along: Storage, vector: &[f64], products: &mut [f64]) -> Result<()> {
        self.inner.multiply(along, vector, products)?;
        match along {
            Storage::Rows => {
                let offset = dot(&self.means, vector);
                products.iter_mut().for_each(|product| *product -= offset);
            }
            Storage::Columns => {
                let total = sum(vector);
                (products.iter_mut().zip(&self.means))
                    .for_each(|(product, mean)| *product -= total * mean);
            }
        }
        Ok(())
    }
}

impl Matrix<'_> {
    /// The mean of each column of a real matrix, under a weight for each row.
    pub fn column_means(&self, weights: &[f64]) -> Result<Vec<f64>> {
        require(self.field == Field::Real, || {
            "only a real matrix can be centred".into()
        })?;
        let (mut means, total) = (vec![0.0; self.shape[1]], sum(weights));
        self.multiply(Storage::Columns, weights, &mut means)?;
        means.iter_mut().for_each(|mean| *mean /= total);
        Ok(means)
    }

    /// The real matrix less these n `means` in every row.
    pub fn less(&self, means: Vec<f64>) -> Matrix<'_> {
        Matrix {
            store: Store::Centred(Arc::new(Centred { inner: self, means })),
            ..*self
        }
    }
}
