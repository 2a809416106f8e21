//! From a record to the posterior of x.

use faer::{Mat, MatRef};
use rand::SeedableRng;
use rayon::prelude::*;

use super::axes::Axes;
use super::record::{Record, State};
use crate::dense::product;
use crate::methods::random::{Generator, normal};

/// Columns that are multiplied at a time.
const PANEL: usize = 512;

/// A matrix with `rows` values for each state.
fn by_state<I: Iterator<Item = f64>>(
    states: &[State],
    rows: usize,
    values: impl Fn(usize) -> I,
) -> Mat<f64> {
    let mut matrix = Mat::zeros(rows, states.len());
    for index in 0..states.len() {
        (matrix.col_as_slice_mut(index).iter_mut().zip(values(index)))
            .for_each(|(out, value)| *out = value);
    }
    matrix
}

/// Rᵀ times a matrix.
fn lift(axes: &Axes<'_>, along_axes: MatRef<'_, f64>) -> Mat<f64> {
    let ((k, count), n) = (along_axes.shape(), axes.gains.len());
    let along_axes = Mat::from_fn(k, count, |axis, column| along_axes[(axis, column)] as f32);
    let mut lifted = Mat::zeros(n, count);
    let (mut panels, mut rest) = (Vec::new(), lifted.as_mut());
    while rest.nrows() > 0 {
        let (first, rows) = (n - rest.nrows(), rest.nrows().min(PANEL));
        let (panel, others) = rest.split_at_row_mut(rows);
        panels.push((first, panel));
        rest = others;
    }
    panels.into_par_iter().for_each(|(first, mut panel)| {
        let part = product(
            axes.rotated().subcols(first, panel.nrows()).transpose(),
            along_axes.as_ref(),
        );
        faer::zip!(&mut panel, &part).for_each(|faer::unzip!(out, &value)| *out = f64::from(value));
    });
    lifted
}

/// For each state, a draw of the spikes' error given all else, and in a last row the intercept's.
pub(super) fn spike_errors(axes: &Axes<'_>, states: &[State], seed: u64) -> Mat<f64> {
    let (mut rng, (k, n)) = (Generator::seed_from_u64(seed), axes.rotated().shape());
    let white = Mat::from_fn(n + 1, states.len(), |_, _| normal(&mut rng) as f32);
    let seen = product(axes.rotated(), white.subrows(0, n));
    let removed = by_state(states, k, |index| {
        let parts = states[index]
            .precisions(axes)
            .zip(&axes.values)
            .zip(seen.col_as_slice(index));
        parts.map(|((precision, value), &seen)| (1.0 - precision.sqrt()) / value * f64::from(seen))
    });
    let removed = lift(axes, removed.as_ref());
    let deviations = Vec::from_iter(
        states
            .iter()
            .map(|state| (state.ratios.spike * state.noise).sqrt()),
    );
    Mat::from_fn(n + 1, states.len(), |row, index| match row < n {
        true => deviations[index] * (f64::from(white[(row, index)]) - removed[(row, index)]),
        false => {
            (states[index].noise * axes.intercept_variance).sqrt() * f64::from(white[(row, index)])
        }
    })
}

impl Record {
    /// The posterior mean of x.
    pub fn mean(&self, axes: &Axes<'_>) -> Vec<f64> {
        let entry = |(index, slab): (usize, &f64)| {
            let spike: f64 = (axes.column(index).iter().zip(&self.spikes))
                .map(|(&entry, spike)| f64::from(entry) * spike)
                .sum();
            (slab + spike) / self.sweeps
        };
        self.slabs.par_iter().enumerate().map(entry).collect()
    }

    /// For each state, the mean of x given it, less the posterior mean.
    pub fn deviations(&self, axes: &Axes<'_>) -> Mat<f64> {
        let spikes = by_state(&self.states, axes.values.len(), |index| {
            let own = self.states[index].left(axes, self.states[index].ratios.spike);
            own.zip(&self.spikes)
                .map(|(own, total)| own - total / self.sweeps)
        });
        let mut deviations = lift(axes, spikes.as_ref());
        for (index, state) in self.states.iter().enumerate() {
            let column = deviations.col_as_slice_mut(index);
            (column.iter_mut().zip(&self.slabs))
                .for_each(|(value, total)| *value -= total / self.sweeps);
            state
                .active
                .iter()
                .for_each(|&(index, slab)| column[index] += slab);
        }
        deviations
    }

    /// The mean variance of a spike before y is seen.
    pub fn spike_variance(&self) -> f64 {
        let variances = self
            .states
            .iter()
            .map(|state| state.ratios.spike * state.noise);
        variances.sum::<f64>() / self.states.len() as f64
    }

    /// The posterior variance of each entry, from its `deviations`.
    pub fn variances(&self, axes: &Axes<'_>, deviations: MatRef<'_, f64>) -> Vec<f64> {
        let left = self.mean_over_states(axes, |state, precision| {
            state.ratios.spike * state.noise * precision
        });
        let (prior, (k, n)) = (self.spike_variance(), axes.rotated().shape());
        let entry = |index: usize| {
            let (mut seen, mut variance) = (0.0, 0.0);
            for ((&entry, value), left) in axes.column(index).iter().zip(&axes.values).zip(&left) {
                let share = f64::from(entry).powi(2) / value;
                (seen, variance) = (seen + share, variance + share * left);
            }
            let unseen = if k < n { (1.0 - seen).max(0.0) } else { 0.0 };
            variance
                + unseen * prior
                + deviations.row(index).squared_norm_l2() / self.states.len() as f64
        };
        (0..n).into_par_iter().map(entry).collect()
    }
}
