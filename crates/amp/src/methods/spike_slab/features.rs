//! What the runs on one matrix share: its columns' scales, and the work that they deserve.

use std::sync::Arc;

use sensing::{Matrix, Scaled, Storage, require_memory};

use super::axes::Axes;
use super::groups::GROUP;
use super::target::Target;
use crate::Result;
use crate::job::Table;
use crate::vector::{mean, sum};

/// Columns whose energies differ by more than this may be in different units.
const UNEVEN: f64 = 100.0;
/// A column is scaled down until its entries, where they are large, are at most this many times the
/// usual square. Else a rare feature's effect could be huge in its few rows, and would fit their noise.
const SPIKY: f64 = 10.0;
/// A chain's work, in rough nanoseconds, and the fewest and the most sweeps that it buys.
const WORK: f64 = 3e7;
const SWEEPS: [f64; 2] = [160.0, 800.0];
pub(super) const CHAINS: usize = 4;
/// The states that are kept for the errors.
pub(super) const STATES: usize = 256;

pub(crate) struct Features<'a> {
    pub(super) matrix: &'a Matrix<'a>,
    pub(super) counts: Vec<f64>,
    pub(super) has_intercept: bool,
    scalings: Vec<Vec<f64>>,
    /// The axes of each scaling, if they are needed with these counts as weights.
    axes: Vec<Arc<Axes<'a>>>,
    /// The rows that differ from all others.
    distinct: usize,
}

/// The work of one sweep, where an active entry costs as much as a group.
fn sweep_work([k, n, active]: [f64; 3]) -> f64 {
    2e4 + (n + GROUP as f64 * active) * (40.0 + 0.1 * k)
}

/// The sweeps of each chain, for the matrix's rank, its columns, and the active ones.
pub(super) fn sweeps(sizes: [f64; 3]) -> usize {
    (WORK / sweep_work(sizes)).clamp(SWEEPS[0], SWEEPS[1]) as usize
}

/// Each column's gain: all alike, and then each its own energy if those are uneven.
fn scalings(matrix: &Matrix<'_>, counts: &[f64]) -> Result<Vec<Vec<f64>>> {
    // A row of next to no weight still shows what size a feature can have.
    let counts = Vec::from_iter(counts.iter().map(|count| count.max(1.0)));
    let energies = matrix.column_energies(&counts)?;
    let fourths = matrix.column_sums(&counts, |entry| (entry * entry).powi(2))?;
    let varied = || energies.iter().copied().filter(|&energy| energy > 0.0);
    let (least, most) = (
        varied().fold(f64::MAX, f64::min),
        varied().fold(0.0, f64::max),
    );
    let (usual, total) = (mean(&energies), sum(&counts));
    let gains = |is_own: bool| {
        let columns = energies
            .iter()
            .zip(&fourths)
            .map(|(&energy, fourth)| match energy > 0.0 {
                true => {
                    (total * fourth / (SPIKY * energy)).max(if is_own { energy } else { usual })
                }
                false => {
                    if is_own {
                        most
                    } else {
                        usual
                    }
                }
            });
        columns.collect()
    };
    let own = (most > UNEVEN * least).then(|| gains(true));
    Ok([gains(false)].into_iter().chain(own).collect())
}

impl<'a> Features<'a> {
    /// About the seconds of one core that a run takes, or infinity if it would not fit in memory.
    pub fn seconds(shape: [usize; 2], is_additive: bool) -> f64 {
        let [m, n] = shape.map(|side| side as f64);
        let (k, factorisations) = (m.min(n), if is_additive { 1.0 } else { 10.0 });
        let bytes = 16.0 * k * n + 48.0 * k * k + 32.0 * STATES as f64 * n;
        let factorising = 0.1 * k * m * n + 0.3 * k.powi(3);
        let sweeping = (CHAINS * sweeps([k, n, 0.0])) as f64 * sweep_work([k, n, 0.0]);
        match require_memory(bytes, String::new, "") {
            Ok(_) => 1e-9 * (factorisations * factorising + sweeping),
            Err(_) => f64::INFINITY,
        }
    }

    pub fn new(matrix: &'a Matrix<'a>, table: Table<'_>, is_additive: bool) -> Result<Self> {
        let ([m, n], has_intercept) = (matrix.shape(), table.has_intercept);
        let counts = table.counts(m);
        let scalings = scalings(matrix, &counts)?;
        let needed = scalings
            .iter()
            .filter(|_| is_additive || scalings.len() > 1);
        let axes = needed.map(|gains| {
            Axes::new(matrix, counts.clone(), gains.clone(), has_intercept).map(Arc::new)
        });
        let axes = axes.collect::<Result<_>>()?;
        let scaled = Scaled::new(matrix, &vec![1.0; m], &scalings[scalings.len() - 1]);
        let mut marks = scaled.multiply(
            Storage::Rows,
            &Vec::from_iter((0..n).map(|index| (1.0 + index as f64).sin())),
        )?;
        marks.sort_unstable_by(f64::total_cmp);
        marks.dedup_by(|a, b| (*a - *b).abs() < 1e-12);
        Ok(Self {
            matrix,
            counts,
            has_intercept,
            scalings,
            axes,
            distinct: marks.len(),
        })
    }

    /// The target of `values` with Gaussian noise, under the scaling that explains them best.
    pub(super) fn target(&self, values: &[f64]) -> Result<Option<Target<'a>>> {
        let mut best: Option<(Target<'a>, f64)> = None;
        for axes in &self.axes {
            let mut target = Target::new(Arc::clone(axes), values, sum(&self.counts))?;
            let rank = axes.values.len();
            // Where any y can be fitted, copies of a row agree because they are copies, noise or not.
            if self.distinct <= rank + usize::from(self.has_intercept)
                && target.rest < 1e-9 * target.energy
            {
                (target.freedom, target.rest) = (rank.max(1) as f64, 0.0);
            }
            let score = if self.axes.len() > 1 {
                target.densest().1
            } else {
                0.0
            };
            if best.as_ref().is_none_or(|best| score > best.1) {
                best = Some((target, score));
            }
        }
        Ok(best.map(|best| best.0))
    }

    /// The gains that suit `values`.
    pub(super) fn gains(&self, values: &[f64]) -> Result<Vec<f64>> {
        Ok(self.target(values)?.map_or_else(
            || self.scalings[0].clone(),
            |target| target.axes.gains.clone(),
        ))
    }
}
