//! The matrix, and how its columns and its rows depend on one another.

use glm_core::Field;
use glm_core::simd::{dispatch, dot};
use ndarray::{Array2, ArrayView2};

/// How many of its most correlated columns are a column's neighbours.
const NEIGHBOURS: usize = 4;
/// A row depends on earlier ones if no more of its energy is left than rounding would leave. The
/// same bound on y admits data that were centred in single precision.
const DEPENDENT: f64 = 1e-11;

/// A matrix, held as dense real columns. A complex one acts on interleaved parts.
#[derive(Clone, Debug)]
pub struct Columns {
    transposed: Array2<f64>,
    pub(super) field: Field,
}

impl Columns {
    /// A real m × n matrix.
    #[cfg(test)]
    pub fn dense(matrix: ArrayView2<'_, f64>) -> Self {
        let entries = matrix.indexed_iter().map(|((i, j), &a)| (i, j, [a, 0.0]));
        Self::from_entries(matrix.dim(), Field::Real, entries)
    }

    /// An m × n matrix from each entry's row, column, and real and imaginary parts.
    pub fn from_entries(
        (m, n): (usize, usize),
        field: Field,
        entries: impl IntoIterator<Item = (usize, usize, [f64; 2])>,
    ) -> Self {
        let width = field.width();
        let mut transposed = Array2::zeros((n * width, m * width));
        for (row, column, [re, im]) in entries {
            let (i, j) = (row * width, column * width);
            transposed[[j, i]] += re;
            if field == Field::Complex {
                transposed[[j, i + 1]] += im;
                transposed[[j + 1, i]] -= im;
                transposed[[j + 1, i + 1]] += re;
            }
        }
        Self { transposed, field }
    }

    pub(super) fn view(&self) -> ArrayView2<'_, f64> {
        self.transposed.t()
    }

    pub(super) fn column(&self, index: usize) -> &[f64] {
        let column = self.transposed.row(index).to_slice();
        column.expect("columns are contiguous")
    }

    pub(super) fn multiply(&self, x: &[f64], z: &mut [f64]) {
        z.fill(0.0);
        for (index, &x) in x.iter().enumerate().filter(|pair| *pair.1 != 0.0) {
            add_scaled(z, x, self.column(index));
        }
    }

    pub(super) fn gram(&self) -> Array2<f64> {
        let gram = self.transposed.dot(&self.view());
        gram.as_standard_layout().into_owned()
    }
}

/// Each column's neighbours, and its correlations with them.
pub(super) type Neighbours = Vec<Vec<(usize, f64)>>;

pub(super) fn neighbours(gram: &Array2<f64>) -> Neighbours {
    let norms = gram.diag().sqrt();
    let nearest = |j: usize| {
        let others = (0..norms.len()).filter(|&l| l != j && gram[[j, l]] != 0.0);
        let mut others: Vec<_> = others
            .map(|l| (l, gram[[j, l]] / norms[j] / norms[l]))
            .collect();
        if others.len() > NEIGHBOURS {
            others.select_nth_unstable_by(NEIGHBOURS, |a, b| b.1.abs().total_cmp(&a.1.abs()));
        }
        others[..others.len().min(NEIGHBOURS)].to_vec()
    };
    (0..norms.len()).map(nearest).collect()
}

/// The mean share of a column's energy that its nearest neighbour explains.
pub(super) fn coherence(neighbours: &Neighbours) -> f64 {
    let share =
        |pairs: &Vec<(usize, f64)>| pairs.iter().map(|pair| pair.1 * pair.1).fold(0.0, f64::max);
    (neighbours.iter().map(share).sum::<f64>() / neighbours.len() as f64).min(1.0)
}

/// Counts the null directions that the matrix and y share, by a Cholesky factorisation of AAᵀ.
///
/// Rows that depend on others merely because they outnumber the columns are not counted: if y obeys
/// those too, it has no noise.
pub(super) fn redundant_rows(matrix: ArrayView2<'_, f64>, y: &[f64]) -> usize {
    let (m, n) = matrix.dim();
    if m > 2 * n {
        return 0;
    }
    let (products, power) = (matrix.dot(&matrix.t()), dot(y, y) / m as f64);
    let (mut factor, mut whitened) = (Vec::<(usize, Vec<f64>, f64)>::new(), Vec::new());
    let mut redundant = 0;
    for (index, &y) in y.iter().enumerate() {
        let mut row = Vec::with_capacity(factor.len());
        for (earlier, earlier_row, root) in &factor {
            row.push((products[[index, *earlier]] - dot(&row, earlier_row)) / root);
        }
        let (pivot, innovation) = (
            products[[index, index]] - dot(&row, &row),
            y - dot(&row, &whitened),
        );
        if pivot > DEPENDENT * products[[index, index]] {
            whitened.push(innovation / pivot.sqrt());
            factor.push((index, row, pivot.sqrt()));
        } else if innovation * innovation <= DEPENDENT * power {
            redundant += 1;
        }
    }
    if factor.len() < n { redundant } else { 0 }
}

/// `target` += `factor`·`source`.
pub(super) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    dispatch(
        #[inline(always)]
        move || {
            for (target, source) in target.iter_mut().zip(source) {
                *target = source.mul_add(factor, *target);
            }
        },
    );
}
