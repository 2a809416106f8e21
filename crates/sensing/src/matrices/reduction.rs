//! A Gram matrix G as QBQᵀ, where Q is orthogonal and B is a narrow band.
//!
//! That takes only products of matrices, and a fraction of the time of the eigenvectors. I + cG can then be
//! solved, and its trace found, for any c at about the cost of one product with G.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use glm_core::simd::{dispatch, dot};

use super::gram::gram;
use super::symmetric::{add_outer, times};
use super::{Scaled, Storage};
use crate::{Error, Result};

/// AᵀA or AAᵀ, reduced to a band.
pub struct ReducedGram {
    band: Band,
    /// Q is the product of the reflections I − vvᵀ. Each v is padded in front with zeros.
    reflections: Vec<Vec<f64>>,
}

/// I + cG, factorised.
pub struct Resolvent<'a> {
    gram: &'a ReducedGram,
    c: f64,
    /// I + cB is LDLᵀ. This holds D on its diagonal, and L below it.
    factor: Band,
}

/// The lower half of a symmetric band: each column from the diagonal down, with zeros past the last row.
#[derive(Clone)]
struct Band {
    height: usize,
    entries: Vec<f64>,
}

impl Band {
    fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.entries.chunks_exact(self.height)
    }
}

#[inline(always)]
fn add(values: &mut [f64], factor: f64, others: &[f64]) {
    (values.iter_mut().zip(others)).for_each(|(value, other)| *value += factor * other);
}

fn reflect(reflection: &[f64], vector: &mut [f64]) {
    let skipped = vector.len() - reflection.len();
    let (factor, vector) = (-dot(reflection, &vector[skipped..]), &mut vector[skipped..]);
    dispatch(
        #[inline(always)]
        || add(vector, factor, reflection),
    );
}

/// Makes `panel` upper triangular by reflections, and returns them.
fn triangulate(mut panel: MatMut<'_, f64>) -> Vec<Vec<f64>> {
    let count = panel.nrows().min(panel.ncols());
    let mut columns = Vec::from_iter(
        (panel.as_mut().col_iter_mut())
            .filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut())),
    );
    let reflections = (0..count).map(|index| {
        let mut reflection = columns[index][index..].to_vec();
        let length = dot(&reflection, &reflection).sqrt().copysign(reflection[0]);
        reflection[0] += length;
        // G's entries are about 1, so a column whose square underflows is as good as zero.
        let scale = match length.abs() > 1e-100 {
            true => (length * reflection[0]).sqrt().recip(),
            false => 0.0,
        };
        reflection.iter_mut().for_each(|value| *value *= scale);
        (columns[index..].iter_mut()).for_each(|column| reflect(&reflection, column));
        reflection
    });
    reflections.collect()
}

/// Applies all the reflections to both sides of a symmetric matrix at once.
fn transform(matrix: MatMut<'_, f64>, reflections: &[Vec<f64>]) {
    let (size, count) = (matrix.nrows(), reflections.len());
    let product = |left: MatRef<'_, f64>, right: MatRef<'_, f64>| {
        let mut product = Mat::zeros(left.nrows(), right.ncols());
        matmul(&mut product, Accum::Replace, left, right, 1.0, Par::Seq);
        product
    };
    // With these columns V, W and V, the matrix loses VWᵀ + WVᵀ.
    let mut all = Mat::zeros(size, 3 * count);
    for (index, reflection) in reflections.iter().enumerate() {
        for column in [index, index + 2 * count] {
            all.col_as_slice_mut(column)[index..].copy_from_slice(reflection);
        }
    }
    let (v, mut w) = all.get_mut(.., ..2 * count).split_at_col_mut(count);
    // The product of the reflections is I − YVᵀ.
    let (v, mut inverse) = (v.as_ref(), Mat::identity(count, count));
    solve_unit_lower_triangular_in_place(
        product(v.transpose(), v).as_ref(),
        inverse.as_mut(),
        Par::Seq,
    );
    let y = product(v, inverse.transpose());
    w.copy_from(times(matrix.as_ref(), y.as_ref()));
    let middle = product(y.transpose(), w.as_ref());
    matmul(w, Accum::Add, v, &middle, -0.5, Par::Seq);
    add_outer(
        matrix,
        -1.0,
        [all.get(.., ..2 * count), all.get(.., count..)],
    );
}

impl ReducedGram {
    /// Reduces AᵀA if `long` is rows, and AAᵀ if it is columns. It calls `poll` between short steps, and
    /// ends with any error of that.
    pub fn new<E: From<Error>>(
        matrix: &Scaled<'_>,
        long: Storage,
        poll: &mut dyn FnMut() -> Result<(), E>,
    ) -> Result<Self, E> {
        let (mut gram, mut reflections) = (gram(matrix, long, poll)?, Vec::new());
        let size = gram.nrows();
        // A wider band is reached sooner, and then costs more for each c.
        let width = (size / 128 * 4).clamp(4, 32);
        for start in (width..size).step_by(width) {
            poll()?;
            let (panel, rest) = gram
                .get_mut(start.., start - width..)
                .split_at_col_mut(width);
            let found = triangulate(panel);
            transform(rest, &found);
            reflections.extend(found);
        }
        let mut entries = vec![0.0; size * (width + 1)];
        for (index, column) in entries.chunks_mut(width + 1).enumerate() {
            add(column, 1.0, &gram.col_as_slice(index)[index..]);
        }
        let height = width + 1;
        Ok(Self {
            band: Band { height, entries },
            reflections,
        })
    }

    /// The largest sum of a row's sizes in the band, which bounds the largest eigenvalue.
    pub fn norm(&self) -> f64 {
        let mut sums = vec![0.0; self.band.columns().len() + self.band.height];
        for (index, column) in self.band.columns().enumerate() {
            sums[index] += column[0].abs();
            for (offset, entry) in column.iter().enumerate().skip(1) {
                sums[index] += entry.abs();
                sums[index + offset] += entry.abs();
            }
        }
        sums.into_iter().fold(0.0, f64::max)
    }

    /// Factorises I + cG.
    pub fn resolvent(&self, c: f64) -> Resolvent<'_> {
        let (mut factor, height) = (self.band.clone(), self.band.height);
        factor.entries.iter_mut().for_each(|entry| *entry *= c);
        let mut rest = &mut factor.entries[..];
        dispatch(
            #[inline(always)]
            || {
                while let Some(column) = rest.split_off_mut(..height) {
                    // Only rounding could make a pivot less than 1.
                    let pivot = 1.0 + column[0].max(0.0);
                    for (offset, later) in (1..height).zip(rest.chunks_exact_mut(height)) {
                        let ratio = column[offset] / pivot;
                        add(later, -ratio, &column[offset..]);
                        column[offset] = ratio;
                    }
                    column[0] = pivot;
                }
            },
        );
        Resolvent {
            gram: self,
            c,
            factor,
        }
    }
}

impl Resolvent<'_> {
    /// (I + cG)⁻¹·b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let (mut x, size, reflections) = (b.to_vec(), b.len(), self.gram.reflections.iter());
        (reflections.clone()).for_each(|reflection| reflect(reflection, &mut x));
        x.resize(size + self.factor.height, 0.0);
        for (index, column) in self.factor.columns().enumerate() {
            let value = x[index];
            add(&mut x[index + 1..], -value, &column[1..]);
        }
        for (index, column) in self.factor.columns().enumerate().rev() {
            x[index] =
                x[index] / column[0] - dot(&column[1..], &x[index + 1..][..column.len() - 1]);
        }
        x.truncate(size);
        (reflections.rev()).for_each(|reflection| reflect(reflection, &mut x));
        x
    }

    /// Σ λ/(1 + cλ) over the eigenvalues of G.
    ///
    /// Takahashi's recurrence gives the band of Z = (I + cB)⁻¹, from the last column to the first. The sum
    /// is both tr(BZ) and tr(I − Z)/c, of which the first keeps its digits for a small c.
    pub fn trace(&self) -> f64 {
        let (band, width) = (&self.gram.band, self.factor.height - 1);
        // Z's last few rows and columns. Each has its index modulo the width.
        let mut recent = vec![0.0; width * width];
        let [mut below, mut turned] = [(); 2].map(|()| vec![0.0; width]);
        let (mut with_band, mut removed) = (0.0, 0.0);
        let columns = self.factor.columns().zip(band.columns()).enumerate().rev();
        dispatch(
            #[inline(always)]
            || {
                for (index, (factor, column)) in columns {
                    let (own, next) = (index % width, (index + 1) % width);
                    let turn = |turned: &mut [f64], entries: &[f64]| {
                        turned.copy_from_slice(&entries[1..]);
                        turned.rotate_right(next);
                    };
                    turn(&mut turned, factor);
                    below.fill(0.0);
                    for (line, ratio) in recent.chunks_exact(width).zip(&turned) {
                        add(&mut below, -ratio, line);
                    }
                    let diagonal = factor[0].recip() - dot(&below, &turned);
                    turn(&mut turned, column);
                    with_band += diagonal * column[0] + 2.0 * dot(&below, &turned);
                    removed += 1.0 - diagonal;
                    below[own] = diagonal;
                    recent[own * width..][..width].copy_from_slice(&below);
                    (recent.chunks_exact_mut(width).zip(&below))
                        .for_each(|(line, &entry)| line[own] = entry);
                }
            },
        );
        if removed < 1.0 {
            with_band
        } else {
            removed / self.c
        }
    }
}
