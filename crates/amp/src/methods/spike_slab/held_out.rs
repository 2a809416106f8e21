//! Each row's prediction from the others.
//!
//! Given a state's active entries and ratios the model is Gaussian, and leaving a row out is exact. The
//! states have seen the row too, which importance weights make up for.

use faer::Mat;
use glm_core::simd::dispatch;
use glm_core::special::{exp, larger, ln};

use super::record::State;
use super::target::Target;
use crate::Result;
use crate::dense::product;

/// The states that are used: as many as this many multiplications allow, within these limits.
const WORK: usize = 1 << 29;
const FEWEST: usize = 2;
pub(super) const MOST_STATES: usize = 48;
/// The least share of a row's weight that its own fit leaves.
const LEAST_LEFT: f64 = 1e-12;

/// The Gaussian model of one state, along the axes.
struct Gaussian {
    noise: f64,
    fitted: Vec<f64>,
    /// The hat matrix is this diagonal, plus FFᵀ for this factor.
    taken: Vec<f64>,
    factor: Mat<f64>,
}

impl Gaussian {
    fn new(target: &Target<'_>, state: &State) -> Self {
        let (axes, k) = (&target.axes, target.y.len());
        let active = Vec::from_iter(state.active.iter().map(|entry| entry.0));
        let precisions = Vec::from_iter(state.precisions(axes));
        let taken = Vec::from_iter(precisions.iter().map(|precision| 1.0 - precision));
        let mut fitted = Vec::from_iter(taken.iter().zip(&target.y).map(|(taken, y)| taken * y));
        let mut factor = Mat::zeros(k, 0);
        if let Some(slabs) = target.slabs(&target.colour(&active, state.ratios.spike), state.ratios)
        {
            factor = Mat::from_fn(k, active.len(), |axis, place| {
                precisions[axis] * f64::from(axes.column(active[place])[axis])
            });
            (slabs.factor.L()).solve_lower_triangular_in_place(factor.as_mut().transpose_mut());
            let by_slabs = product(factor.as_ref(), slabs.pulls.as_ref());
            (fitted.iter_mut().zip(by_slabs.col_as_slice(0)))
                .for_each(|(fitted, part)| *fitted += part);
        }
        Self {
            noise: state.noise,
            fitted,
            taken,
            factor,
        }
    }
}

/// The mean and variance of a mixture of one row's predictions, each with its log weight.
#[inline(always)]
fn mix(means: &[f64], variances: &[f64], weights: &mut [f64]) -> (f64, f64) {
    let top = weights.iter().fold(f64::MIN, |top, &own| larger(own, top));
    weights
        .iter_mut()
        .for_each(|own| *own = exp(larger(*own - top, -100.0)));
    // Ionides' truncation, so that no single state decides.
    let most = weights.iter().sum::<f64>() / (weights.len() as f64).sqrt();
    weights.iter_mut().for_each(|own| *own = own.min(most));
    let average = |value: &dyn Fn(usize) -> f64| {
        let terms = weights
            .iter()
            .enumerate()
            .map(|(state, weight)| weight * value(state));
        terms.sum::<f64>() / weights.iter().sum::<f64>()
    };
    let mean = average(&|state| means[state]);
    (
        mean,
        average(&|state| variances[state] + (means[state] - mean).powi(2)),
    )
}

/// The mean and variance of each row's z, from at most `most` of the `states`, where the target was made
/// of `values`. Of a row that has `copies`, one is left out.
pub(super) fn held_out(
    target: &Target<'_>,
    (states, most): (&[State], usize),
    values: &[f64],
    copies: Option<&[f64]>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (axes, k) = (&*target.axes, target.y.len());
    let work = values.len() * k.max(1) * (2 + states[0].active.len());
    let stride = states.len().div_ceil((WORK / work).clamp(FEWEST, most));
    let models = Vec::from_iter(
        states
            .iter()
            .step_by(stride)
            .map(|state| Gaussian::new(target, state)),
    );
    let count = models.len();
    let fitted = Mat::from_fn(k, count, |axis, state| models[state].fitted[axis]);
    let taken = Mat::from_fn(k, count, |axis, state| models[state].taken[axis]);
    let level = axes.level(values);
    let predictions = axes.map_rows(|first, rows| {
        let squares = Mat::from_fn(rows.nrows(), k, |row, axis| rows[(row, axis)].powi(2));
        let (fits, mut leverages) = (
            product(rows, fitted.as_ref()),
            product(squares.as_ref(), taken.as_ref()),
        );
        for (state, model) in models.iter().enumerate() {
            let (parts, sums) = (
                product(rows, model.factor.as_ref()),
                leverages.col_as_slice_mut(state),
            );
            for place in 0..parts.ncols() {
                (sums.iter_mut().zip(parts.col_as_slice(place)))
                    .for_each(|(sum, part)| *sum += part * part);
            }
        }
        let mut predictions = Vec::with_capacity(rows.nrows());
        dispatch(
            #[inline(always)]
            || {
                let [mut means, mut variances, mut weights] = [[0.0; MOST_STATES]; 3];
                for (place, row) in (first..first + rows.nrows()).enumerate() {
                    let (weight, copies) = (axes.weights[row], copies.map_or(1.0, |own| own[row]));
                    for (state, model) in models.iter().enumerate() {
                        let leverage =
                            (leverages[(place, state)] + weight * axes.intercept_variance) / copies;
                        let (left, noise) = (
                            larger(1.0 - leverage, LEAST_LEFT),
                            model.noise * copies / weight,
                        );
                        let error =
                            (values[row] - level - fits[(place, state)] / weight.sqrt()) / left;
                        (means[state], variances[state]) =
                            (values[row] - error, noise * leverage / left);
                        weights[state] = 0.5 * (error * error * left / noise + ln(noise / left));
                    }
                    predictions.push(mix(
                        &means[..count],
                        &variances[..count],
                        &mut weights[..count],
                    ));
                }
            },
        );
        predictions
    })?;
    Ok(predictions.into_iter().unzip())
}
