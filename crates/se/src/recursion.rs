//! The one driver of coupled recursions.
//!
//! Each row block maps a weighted sum of column values to its own values, and each column block
//! does the same with those. A [`Rule`] gives the two maps and a [`Graph`] the weights. Only blocks
//! with a changed input are computed again, so a decoding wave costs its own width.

use std::ops::{ControlFlow, Range};

use glm_core::simd::{dispatch, dot};
use ndarray::{Array1, ArrayView1};
use sc_design::{BaseMatrix, Coupling};

use crate::error::{Interrupt, require};
use crate::{Error, Limits, Outcome, Result, Stop, Target};

/// Is shown the errors of the column blocks after each iteration, and may interrupt the run.
pub type Observer<'a> = Option<&'a mut dyn FnMut(ArrayView1<'_, f64>) -> ControlFlow<()>>;

/// Shows an observer the errors of the column blocks.
pub fn show(
    observer: &mut dyn FnMut(ArrayView1<'_, f64>) -> ControlFlow<()>,
    errors: Array1<f64>,
) -> Result<()> {
    observer(errors.view())
        .continue_value()
        .ok_or(Error::Interrupted)
}

/// The two maps of a recursion with `C` values in a column block and `R` in a row block.
pub trait Rule<const C: usize, const R: usize> {
    /// The values of a row block. `gain` is the sum of the weights that made `sums`.
    fn row(&self, sums: [f64; C], gain: f64) -> Result<[f64; R]>;

    /// The values of a column block. The first is the block's error.
    fn column(&self, sums: [f64; R]) -> Result<[f64; C]>;

    /// The size against which a change from a column's `values` is measured.
    fn column_scale(&self, values: [f64; C]) -> [f64; C] {
        values.map(f64::abs)
    }

    /// The error past which the recursion has diverged.
    fn ceiling(&self) -> f64 {
        f64::INFINITY
    }
}

/// For each block of one side, its weights on a run of blocks of the other.
#[derive(Default)]
struct Bands {
    neighbours: Vec<Range<usize>>,
    offsets: Vec<usize>,
    weights: Vec<f64>,
}

impl Bands {
    fn push(&mut self, entries: impl Iterator<Item = (usize, f64)> + Clone) -> Result<()> {
        let indices = entries.clone().map(|entry| entry.0);
        let (first, last) = (
            indices.clone().min().unwrap_or(0),
            indices.max().unwrap_or(0),
        );
        let offset = self.weights.len();
        BaseMatrix::require_size(offset + last + 1 - first)?;
        self.weights.resize(offset + last + 1 - first, 0.0);
        entries.for_each(|(index, weight)| self.weights[offset + index - first] += weight);
        self.neighbours.push(first..last + 1);
        self.offsets.push(offset);
        Ok(())
    }

    #[inline]
    fn weights(&self, block: usize) -> &[f64] {
        &self.weights[self.offsets[block]..][..self.neighbours[block].len()]
    }

    #[inline(always)]
    fn sum(&self, block: usize, values: &[f64]) -> f64 {
        let (weights, weights_left) = self.weights(block).as_chunks::<4>();
        let (values, values_left) = values[self.neighbours[block].clone()].as_chunks::<4>();
        let mut sums = [0.0; 4];
        for (weights, values) in weights.iter().zip(values) {
            sums = std::array::from_fn(|lane| sums[lane] + weights[lane] * values[lane]);
        }
        let left: f64 = weights_left
            .iter()
            .zip(values_left)
            .map(|(w, v)| w * v)
            .sum();
        (sums[0] + sums[2]) + (sums[1] + sums[3]) + left
    }
}

/// The weights of a recursion. A design that is its own mirror image keeps one half.
pub struct Graph {
    rows: Bands,
    columns: Bands,
    gains: Vec<f64>,
    /// For each column block of the design, the one that stands for it.
    kept: Vec<usize>,
    /// The share of the unknowns that each kept column block stands for.
    shares: Vec<f64>,
}

fn is_mirrored(coupling: &Coupling) -> bool {
    let base = coupling.base();
    let is_palindrome = |shares: ArrayView1<'_, f64>| shares.iter().eq(shares.iter().rev());
    let mut pairs = base.columns().iter().zip(base.columns().iter().rev());
    is_palindrome(coupling.row_shares())
        && is_palindrome(coupling.column_shares())
        && pairs.all(|(a, b)| {
            a.first_row + b.rows().end == base.row_count()
                && a.weights.iter().eq(b.weights.iter().rev())
        })
}

impl Graph {
    /// The graph of a design at the rate `delta`: rows weigh columns by W_rc·N_c/M_r, and columns
    /// weigh rows by W_rc.
    pub fn new(coupling: &Coupling, delta: f64) -> Result<Self> {
        let (base, is_mirrored) = (coupling.base(), is_mirrored(coupling));
        let fold = |index: usize, count: usize| {
            if is_mirrored {
                index.min(count - 1 - index)
            } else {
                index
            }
        };
        let (row_count, column_count) = (base.row_count(), base.column_count());
        let kept: Vec<usize> = (0..column_count).map(|c| fold(c, column_count)).collect();
        let (mut rows, mut columns) = (Bands::default(), Bands::default());
        for r in (0..row_count).filter(|&r| fold(r, row_count) == r) {
            let (per_row, shares) = (
                (delta * coupling.row_shares()[r]).recip(),
                coupling.column_shares(),
            );
            rows.push(
                base.row(r)
                    .iter()
                    .map(|&(c, weight)| (kept[c], weight * shares[c] * per_row)),
            )?;
        }
        for c in (0..column_count).filter(|&c| kept[c] == c) {
            let column = &base.columns()[c];
            let entries = column.rows().zip(&column.weights);
            columns.push(entries.map(|(r, &weight)| (fold(r, row_count), weight)))?;
        }
        let mut shares = vec![0.0; columns.offsets.len()];
        (kept.iter().zip(coupling.column_shares())).for_each(|(&c, share)| shares[c] += share);
        let gains = (0..rows.offsets.len())
            .map(|r| rows.weights(r).iter().sum())
            .collect();
        Ok(Self {
            rows,
            columns,
            gains,
            kept,
            shares,
        })
    }

    fn unfold(&self, errors: &[f64]) -> Array1<f64> {
        self.kept.iter().map(|&c| errors[c]).collect()
    }

    fn mean(&self, errors: &[f64]) -> f64 {
        dot(&self.shares, errors)
    }

    /// Runs `rule` with every column block at `start`.
    pub fn run<const C: usize, const R: usize>(
        &self,
        rule: &impl Rule<C, R>,
        start: [f64; C],
        limits: &Limits,
        interrupt: &Interrupt,
        mut observer: Observer<'_>,
    ) -> Result<Outcome> {
        let tolerance = limits.tolerance;
        require((0.0..1.0).contains(&tolerance), || {
            format!("the tolerance must be at least 0 and below 1, not {tolerance}")
        })?;
        let mut columns = Side::new(&self.columns, start);
        let mut rows = Side::new(&self.rows, [0.0; R]);
        let mut iterations = 0;
        let stop = loop {
            let errors = &columns.values[0];
            match limits.target {
                Some(Target::Mean(mse)) if self.mean(errors) <= mse => break Stop::Reached,
                Some(Target::EveryBlock(mse)) if errors.iter().all(|&error| error <= mse) => {
                    break Stop::Reached;
                }
                _ if rule.ceiling().is_finite() && self.mean(errors) > rule.ceiling() => {
                    break Stop::Diverged;
                }
                _ if !rows.is_stale.contains(&true) => break Stop::Converged,
                _ if iterations == limits.max_iterations => break Stop::IterationLimit,
                _ if iterations % 256 == 0 => interrupt.check()?,
                _ => {}
            }
            let row = |block: usize, sums| rule.row(sums, self.gains[block]);
            rows.update(&mut columns, row, |old| {
                old.map(|value| tolerance * value.abs())
            })?;
            let least_change = |old| rule.column_scale(old).map(|scale| tolerance * scale);
            columns.update(&mut rows, |_, sums| rule.column(sums), least_change)?;
            iterations += 1;
            if let Some(observer) = &mut observer {
                show(*observer, self.unfold(&columns.values[0]))?;
            }
        };
        Ok(Outcome {
            stop,
            iterations,
            mse: self.mean(&columns.values[0]),
            block_mse: self.unfold(&columns.values[0]),
        })
    }
}

/// The state of all row blocks, or of all column blocks, which read `M` values and hold `N`.
struct Side<'a, const M: usize, const N: usize> {
    bands: &'a Bands,
    values: [Vec<f64>; N],
    is_stale: Vec<bool>,
    /// Room for the stale blocks, each with its sums and its new values.
    pending: Vec<(usize, [f64; M], [f64; N])>,
}

impl<'a, const M: usize, const N: usize> Side<'a, M, N> {
    fn new(bands: &'a Bands, start: [f64; N]) -> Self {
        let count = bands.offsets.len();
        Self {
            bands,
            values: start.map(|value| vec![value; count]),
            is_stale: vec![true; count],
            pending: Vec::with_capacity(count),
        }
    }

    /// Computes the stale blocks again, and marks the neighbours of those that change.
    ///
    /// Three short loops let the processor overlap the blocks, as one long loop does not.
    #[inline]
    fn update(
        &mut self,
        other: &mut Side<'_, N, M>,
        map: impl Fn(usize, [f64; M]) -> Result<[f64; N]>,
        least_change: impl Fn([f64; N]) -> [f64; N],
    ) -> Result<()> {
        self.pending.clear();
        dispatch(
            #[inline(always)]
            || {
                for (block, is_stale) in self.is_stale.iter_mut().enumerate() {
                    if std::mem::take(is_stale) {
                        let mut sums = [0.0; M];
                        for (sum, values) in sums.iter_mut().zip(&other.values) {
                            *sum = self.bands.sum(block, values);
                        }
                        self.pending.push((block, sums, [0.0; N]));
                    }
                }
            },
        );
        for (block, sums, new) in &mut self.pending {
            *new = map(*block, *sums)?;
        }
        let mut marked = 0..0;
        for &(block, _, new) in &self.pending {
            let old: [f64; N] = std::array::from_fn(|k| self.values[k][block]);
            let least = least_change(old);
            if (0..N)
                .any(|k| (new[k] - old[k]).abs() > least[k] + 4.0 * f64::EPSILON * old[k].abs())
            {
                (0..N).for_each(|k| self.values[k][block] = new[k]);
                // Neighbouring bands overlap, so gather them into one run before marking.
                let band = self.bands.neighbours[block].clone();
                if (marked.start..=marked.end).contains(&band.start) {
                    marked.end = marked.end.max(band.end);
                } else {
                    other.is_stale[std::mem::replace(&mut marked, band)].fill(true);
                }
            }
        }
        other.is_stale[marked].fill(true);
        Ok(())
    }
}
