use ndarray::{Array1, ArrayView1};

use crate::vector::sum;
use crate::{Error, Result};

/// A row with less than this share of the mean weight is as good as absent, and says nothing of the noise.
const NEGLIGIBLE: f64 = 0.01;

/// How many times each of `m` measurements counts. Whole weights are counts of copies. Any others tell
/// only ratios, and get a mean of 1 over the rows that matter.
pub fn counts(weights: ArrayView1<'_, f64>, m: usize) -> Result<Array1<f64>> {
    let refuse = |cause| Err(Error::Invalid(cause));
    if weights.len() != m {
        return refuse(format!(
            "there are {} weights, but {m} measurements",
            weights.len()
        ));
    }
    if let Some(index) = weights
        .iter()
        .position(|weight| !(1e-100..=1e15).contains(weight))
    {
        let weight = weights[index];
        return refuse(format!(
            "weights[{index}] is {weight}, but each must lie between 1e-100 and 1e15"
        ));
    }
    let (total, usual) = (weights.sum(), weights.mean().unwrap_or(1.0));
    let rows: f64 = weights
        .iter()
        .map(|weight| (weight / (NEGLIGIBLE * usual)).min(1.0))
        .sum();
    Ok(&weights
        * if are_whole(weights) {
            1.0
        } else {
            rows / total
        })
}

fn are_whole(weights: ArrayView1<'_, f64>) -> bool {
    weights.iter().all(|weight| weight.fract() == 0.0)
}

/// Counts that are not all 1.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    pub counts: Vec<f64>,
    /// Whether they count copies.
    pub are_whole: bool,
    /// m rows in order, each picked about in proportion to its count.
    pub resampled: Vec<usize>,
}

impl Weights {
    pub fn new(weights: ArrayView1<'_, f64>, m: usize) -> Result<Option<Self>> {
        /// No simple fraction, so that a pick never falls on the edge of a row that has next to no weight.
        const OFFSET: f64 = std::f64::consts::FRAC_1_SQRT_2;
        let counts = counts(weights, m)?.to_vec();
        let (stride, mut total, mut resampled) = (sum(&counts) / m as f64, 0.0, Vec::new());
        for (row, count) in counts.iter().enumerate() {
            total += count;
            resampled.resize(((total / stride + OFFSET) as usize).min(m), row);
        }
        resampled.resize(m, m - 1);
        let are_ones = counts.iter().all(|count| (count - 1.0).abs() < 1e-12);
        Ok((!are_ones).then_some(Self {
            counts,
            are_whole: are_whole(weights),
            resampled,
        }))
    }
}
