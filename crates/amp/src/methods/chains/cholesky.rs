//! A ridge regression on a changing set of columns, which scores any one change at a glance.
//!
//! Each unknown is *held* at its centre, or *free* about it with a ridge λ = σ²/variance. With G the
//! Gram matrix, S the free set and LLᵀ = G_SS + λ, the rows of L⁻¹G_S· are kept for all columns.
//! The sweep operator would be cheaper, but its errors explode once noiseless rows are outnumbered.

use std::slice::from_mut;

use glm_core::simd::dispatch;
use ndarray::Array2;

use super::columns::add_scaled;

/// Rounding leaves errors near this share of G's diagonal, so a smaller pivot means nothing.
const LEAST_PIVOT: f64 = 1e-14;

struct Row {
    /// A row of L⁻¹G_S·, with Lᵀ in the free columns.
    values: Vec<f64>,
    /// The same row of L⁻¹, and of L⁻¹A_Sᵀ(y − A·centres).
    inverse: Vec<f64>,
    whitened: f64,
}

pub(super) struct Regression<'a> {
    gram: &'a Array2<f64>,
    rows: Vec<Row>,
    /// The free unknowns, in the order of the rows.
    pub free: Vec<usize>,
    ridges: Vec<Option<f64>>,
    centres: Vec<f64>,
    /// Each held column's energy beyond the free ones, and its correlation with the residual.
    pub energies: Vec<f64>,
    pub correlations: Vec<f64>,
    /// The least penalised sum of squares.
    pub misfit: f64,
    pub row_operations: usize,
}

impl<'a> Regression<'a> {
    /// Holds every unknown at 0, given Aᵀy and ‖y‖².
    pub fn new(gram: &'a Array2<f64>, correlations: &[f64], misfit: f64) -> Self {
        Self {
            gram,
            rows: Vec::new(),
            free: Vec::new(),
            ridges: vec![None; correlations.len()],
            centres: vec![0.0; correlations.len()],
            energies: gram.diag().to_vec(),
            correlations: correlations.to_vec(),
            misfit,
            row_operations: 0,
        }
    }

    /// ln det(I + G_SS/λ).
    pub fn log_determinant(&self) -> f64 {
        let term = |(row, &j): (&Row, &usize)| {
            self.ridges[j].map(|ridge| (row.values[j].powi(2) / ridge).ln())
        };
        self.rows.iter().zip(&self.free).filter_map(term).sum()
    }

    fn position(&self, index: usize) -> usize {
        self.free
            .iter()
            .take_while(|&&other| other != index)
            .count()
    }

    /// A free unknown's mean less its centre, and its variance over σ².
    fn moments(&self, position: usize) -> (f64, f64) {
        self.rows[position..]
            .iter()
            .fold((0.0, 0.0), |(mean, variance), row| {
                let inverse = row.inverse[position];
                (mean + inverse * row.whitened, variance + inverse * inverse)
            })
    }

    /// (r, f) such that, whatever its own prior, the unknown's likelihood is exp((rx − fx²/2)/σ²).
    pub fn cavity(&self, index: usize) -> (f64, f64) {
        let (r, f) = match self.ridges[index] {
            Some(ridge) => {
                let (mean, variance) = self.moments(self.position(index));
                (mean / variance, variance.recip() - ridge)
            }
            None => (self.correlations[index], self.energies[index]),
        };
        (r + f.max(0.0) * self.centres[index], f.max(0.0))
    }

    /// A held column of the Schur complement.
    fn complement(&mut self, index: usize) -> Vec<f64> {
        let mut column = self.gram.row(index).to_vec();
        add_rows(&mut column, &self.rows, |row| -row.values[index]);
        self.free.iter().for_each(|&free| column[free] = 0.0);
        column[index] = self.energies[index];
        self.row_operations += self.rows.len() + 3;
        column
    }

    /// Changes copies of `correlations` and `energies` as holding an unknown at `value` would.
    pub fn preview_hold(
        &mut self,
        index: usize,
        value: f64,
        correlations: &mut [f64],
        energies: &mut [f64],
    ) {
        let shift = value - self.centres[index];
        if self.ridges[index].is_none() {
            return add_scaled(correlations, -shift, &self.complement(index));
        }
        let position = self.position(index);
        let (mean, variance) = self.moments(position);
        let (mut last, root) = (vec![0.0; energies.len()], variance.sqrt());
        add_rows(&mut last, &self.rows[position..], |row| {
            row.inverse[position] / root
        });
        add_scaled(correlations, (mean - shift) / root, &last);
        add_squares(energies, 1.0, &last);
        self.row_operations += self.rows.len() - position;
    }

    /// Moves an unknown's centre, and holds it there or frees it with a ridge.
    pub fn set(&mut self, index: usize, centre: f64, ridge: Option<f64>) {
        if (centre, ridge) == (self.centres[index], self.ridges[index]) {
            return;
        }
        if std::mem::replace(&mut self.ridges[index], ridge).is_some() {
            self.hold(index);
        }
        let shift = centre - std::mem::replace(&mut self.centres[index], centre);
        if shift == 0.0 && ridge.is_none() {
            return;
        }
        let column = self.complement(index);
        self.misfit += shift * (shift * column[index] - 2.0 * self.correlations[index]);
        add_scaled(&mut self.correlations, -shift, &column);
        self.rows
            .iter_mut()
            .for_each(|row| row.whitened -= shift * row.values[index]);
        if let Some(ridge) = ridge {
            self.release(index, column, ridge);
        }
    }

    fn release(&mut self, index: usize, mut values: Vec<f64>, ridge: f64) {
        values[index] = ridge + values[index].max(LEAST_PIVOT * self.gram[[index, index]]);
        let scale = values[index].sqrt().recip();
        values.iter_mut().for_each(|value| *value *= scale);
        let mut inverse = vec![0.0; self.rows.len() + 1];
        for row in &mut self.rows {
            add_scaled(&mut inverse, -scale * row.values[index], &row.inverse);
            row.inverse.push(0.0);
        }
        inverse[self.rows.len()] = scale;
        let row = Row {
            values,
            inverse,
            whitened: scale * self.correlations[index],
        };
        self.account_for(&row, -1.0);
        self.rows.push(row);
        self.free.push(index);
    }

    /// Givens rotations carry the unknown's row to the end, where it can be dropped.
    fn hold(&mut self, index: usize) {
        let position = self.position(index);
        self.free.remove(position);
        let mut last = self.rows.remove(position);
        for (row, &free) in self.rows.iter_mut().zip(&self.free).skip(position) {
            let length = row.values[free].hypot(last.values[free]);
            let turn = (row.values[free] / length, last.values[free] / length);
            rotate(&mut row.values, &mut last.values, turn);
            rotate(&mut row.inverse, &mut last.inverse, turn);
            rotate(
                from_mut(&mut row.whitened),
                from_mut(&mut last.whitened),
                turn,
            );
            last.values[free] = 0.0;
        }
        for row in &mut self.rows {
            row.inverse.remove(position);
        }
        self.account_for(&last, 1.0);
        let explained: f64 = self.rows.iter().map(|row| row.values[index].powi(2)).sum();
        self.energies[index] = self.gram[[index, index]] - explained;
        self.row_operations += 3 * (self.rows.len() - position);
    }

    /// Takes what a row explains from the residual (`sign` −1), or gives it back (1).
    fn account_for(&mut self, row: &Row, sign: f64) {
        add_scaled(&mut self.correlations, sign * row.whitened, &row.values);
        add_squares(&mut self.energies, sign, &row.values);
        self.misfit += sign * row.whitened * row.whitened;
        self.row_operations += 4;
    }

    /// Draws every unknown from its posterior, given a source of N(0, σ²).
    pub fn draw(&self, x: &mut [f64], mut noise: impl FnMut() -> f64) {
        let mut offsets = vec![0.0; self.rows.len()];
        for row in &self.rows {
            add_scaled(&mut offsets, row.whitened + noise(), &row.inverse);
        }
        x.copy_from_slice(&self.centres);
        self.free
            .iter()
            .zip(offsets)
            .for_each(|(&index, offset)| x[index] += offset);
    }
}

/// `target` += Σ `factor(row)`·`row.values`, four rows at a time to spare the stores.
fn add_rows(target: &mut [f64], rows: &[Row], factor: impl Fn(&Row) -> f64) {
    let (groups, rest) = rows.as_chunks::<4>();
    for group in groups {
        let factors = group.each_ref().map(&factor);
        let [a, b, c, d] = group.each_ref().map(|row| &row.values);
        let entries = target.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)));
        dispatch(
            #[inline(always)]
            move || {
                for (target, ((a, b), (c, d))) in entries {
                    *target += a.mul_add(factors[0], b * factors[1])
                        + c.mul_add(factors[2], d * factors[3]);
                }
            },
        );
    }
    rest.iter()
        .for_each(|row| add_scaled(target, factor(row), &row.values));
}

fn add_squares(target: &mut [f64], sign: f64, source: &[f64]) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, source)| *target += sign * source * source);
}

fn rotate(first: &mut [f64], second: &mut [f64], (cosine, sine): (f64, f64)) {
    dispatch(
        #[inline(always)]
        move || {
            for (a, b) in first.iter_mut().zip(second) {
                (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
            }
        },
    );
}
