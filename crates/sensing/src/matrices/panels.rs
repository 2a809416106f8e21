//! Dense copies of a few rows or columns of a real matrix, for products with other matrices.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use glm_core::simd::{sum, sum_of};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::{Matrix, Storage, Store};
use crate::Result;

/// A panel holds about this many numbers, so that it stays in cache.
const PANEL_SIZE: usize = 1 << 15;
/// And at least this many lines, which a product needs to run at full speed.
const LEAST_LINES: usize = 128;

impl Matrix<'_> {
    /// These rows, or columns, of a real matrix, end to end.
    pub fn lines(&self, along: Storage, lines: Range<usize>) -> Result<Vec<f64>> {
        let [count, length] = along.orient(self.shape);
        if let Store::Centred(centred) = &self.store {
            let mut numbers = centred.inner.lines(along, lines.clone())?;
            for (line, values) in lines.zip(numbers.chunks_mut(length)) {
                match along {
                    Storage::Rows => (values.iter_mut().zip(&centred.means))
                        .for_each(|(value, mean)| *value -= mean),
                    Storage::Columns => values
                        .iter_mut()
                        .for_each(|value| *value -= centred.means[line]),
                }
            }
            return Ok(numbers);
        }
        let mut numbers = vec![0.0; lines.len() * length];
        match &self.store {
            Store::Dense(stored) => stored.copy_lines(along, lines, &mut numbers),
            Store::Sparse(sparse) => sparse.copy_lines(along, lines, &mut numbers),
            _ => {
                let across = along.orient([Storage::Columns, Storage::Rows])[0];
                for (line, values) in lines.zip(numbers.chunks_mut(length)) {
                    let unit = Vec::from_iter((0..count).map(|place| f64::from(place == line)));
                    self.multiply(across, &unit, values)?;
                }
            }
        }
        Ok(numbers)
    }

    /// Gives `work` every row, or column, in panels that do not depend on the thread count.
    pub fn map_panels<T: Send>(
        &self,
        along: Storage,
        work: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let [count, length] = along.orient(self.shape);
        let lines = (PANEL_SIZE / length).max(LEAST_LINES);
        let panels = (0..count).into_par_iter().step_by(lines);
        panels
            .map(|first| work(first..count.min(first + lines)))
            .collect()
    }

    /// ‖(a, 1)·F‖² for each row a of a real matrix, where F has n + 1 rows.
    pub fn affine_energies(&self, factor: ArrayView2<'_, f64>) -> Result<Vec<f64>> {
        let ([m, n], count) = (self.shape, factor.ncols());
        let factor = Mat::from_fn(n + 1, count, |row, column| factor[[row, column]]);
        let add = |energies: &mut [f64], products: &[f64], column: usize| {
            (energies.iter_mut().zip(products))
                .for_each(|(energy, product)| *energy += (product + factor[(n, column)]).powi(2));
        };
        if !self.is_dense() {
            let (mut energies, mut products) = (vec![0.0; m], vec![0.0; m]);
            for column in 0..count {
                self.multiply(
                    Storage::Rows,
                    &factor.col_as_slice(column)[..n],
                    &mut products,
                )?;
                add(&mut energies, &products, column);
            }
            return Ok(energies);
        }
        let parts = self.map_panels(Storage::Rows, |rows| {
            let (mut products, mut energies) =
                (Mat::zeros(rows.len(), count), vec![0.0; rows.len()]);
            let numbers = self.lines(Storage::Rows, rows)?;
            let panel = MatRef::from_row_major_slice(&numbers, energies.len(), n);
            matmul(
                &mut products,
                Accum::Replace,
                panel,
                factor.subrows(0, n),
                1.0,
                Par::Seq,
            );
            (0..count).for_each(|column| add(&mut energies, products.col_as_slice(column), column));
            Ok(energies)
        })?;
        Ok(parts.concat())
    }

    /// The weighted sum of squares of each column of a real matrix. It is 0 for a column that centring
    /// has left with nothing but rounding.
    pub fn column_energies(&self, weights: &[f64]) -> Result<Vec<f64>> {
        let (mut energies, total) = (
            self.column_sums(weights, |entry| entry * entry)?,
            sum(weights),
        );
        if let Store::Centred(centred) = &self.store {
            for (energy, mean) in energies.iter_mut().zip(&centred.means) {
                *energy *= f64::from(*energy > 1e-26 * total * mean * mean);
            }
        }
        Ok(energies)
    }

    /// The weighted sum of `term(entry)` down each column of a real matrix.
    pub fn column_sums(
        &self,
        weights: &[f64],
        term: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let ([m, n], total) = (self.shape, sum(weights));
        let (inner, means) = match &self.store {
            Store::Centred(centred) => (centred.inner, centred.means.clone()),
            _ => (self, vec![0.0; n]),
        };
        let mut sums = vec![0.0; n];
        if let Store::Sparse(_) = inner.store {
            let mut unseen = vec![total; n];
            inner.visit(|[row, column], [entry, _]| {
                sums[column] += weights[row] * term(entry - means[column]);
                unseen[column] -= weights[row];
            });
            for column in (0..n).filter(|&column| unseen[column] > 1e-12 * total) {
                sums[column] += unseen[column] * term(-means[column]);
            }
        } else if inner.storage().map_or(m < n, |own| own == Storage::Rows) {
            let parts = self.map_panels(Storage::Rows, |rows| {
                let (mut sums, panel) = (vec![0.0; n], self.lines(Storage::Rows, rows.clone())?);
                for (row, weight) in panel.chunks(n).zip(&weights[rows]) {
                    (sums.iter_mut().zip(row))
                        .for_each(|(sum, &entry)| *sum += weight * term(entry));
                }
                Ok(sums)
            })?;
            for part in parts {
                (sums.iter_mut().zip(part)).for_each(|(sum, part)| *sum += part);
            }
        } else {
            let parts = self.map_panels(Storage::Columns, |columns| {
                let panel = self.lines(Storage::Columns, columns)?;
                let sum = |column| sum_of(column, weights, |entry, weight| weight * term(entry));
                Ok(Vec::from_iter(panel.chunks(m).map(sum)))
            })?;
            sums = parts.concat();
        }
        Ok(sums)
    }
}
