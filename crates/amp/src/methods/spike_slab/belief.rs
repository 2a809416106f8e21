//! A record in the matrix's own units.

use glm_core::Component;
use ndarray::Array2;

use super::axes::Axes;
use super::errors::in_own_units;
use super::measurements::Measurements;
use super::record::Record;
use super::summary::spike_errors;
use crate::method::Belief;
use crate::vector::{dot, mean, sum};

/// The belief, with errors if a seed is given for their draws.
pub(super) fn belief(
    record: &Record,
    axes: &Axes<'_>,
    y: &Measurements,
    seed: Option<u64>,
) -> Belief {
    let (n, deviations) = (axes.gains.len(), record.deviations(axes));
    let (mut estimate, mut variances) = (
        record.mean(axes),
        record.variances(axes, deviations.as_ref()),
    );
    for ((x, variance), gain) in estimate.iter_mut().zip(&mut variances).zip(&axes.gains) {
        let factor = y.unit / gain.sqrt();
        (*x, *variance) = (*x * factor, *variance * factor * factor);
    }
    let errors = seed.map(|seed| {
        let mut draws = spike_errors(axes, &record.states, seed);
        let mut of_x = draws.subrows_mut(0, n);
        of_x += &deviations;
        in_own_units(axes, draws, y.unit)
    });
    let chance = |(index, is_slab): (usize, usize)| {
        let chance = record.chances[index] / record.sweeps;
        [1.0 - chance, chance][is_slab]
    };
    Belief {
        chances: Some(Array2::from_shape_fn((n, 2), chance)),
        intercept: y.unit * axes.level(&y.sites.values) - dot(&axes.means, &estimate),
        errors,
        mse: mean(&variances),
        estimate,
        variances,
    }
}

/// The mean posterior variance of the spikes alone, which costs next to nothing.
pub(super) fn rough_mse(record: &Record, axes: &Axes<'_>, unit: f64) -> f64 {
    let removed = record.mean_over_states(axes, |state, precision| {
        state.ratios.spike * state.noise * (1.0 - precision)
    });
    let variance = record.spike_variance() - sum(&removed) / axes.gains.len() as f64;
    variance * unit * unit / mean(&axes.gains)
}

/// The spike and the slab that have the posterior's moments.
pub(super) fn components(record: &Record, axes: &Axes<'_>, unit: f64) -> [Component; 2] {
    let (gains, active) = (
        &axes.gains,
        record.states.iter().flat_map(|state| &state.active),
    );
    let energy: f64 = active
        .map(|&(index, slab)| slab * slab / gains[index])
        .sum();
    let power = energy / (record.states.len() * gains.len()) as f64;
    let spike =
        record.spike_variance() * mean(&Vec::from_iter(gains.iter().map(|gain| gain.recip())));
    let share = (mean(&record.chances) / record.sweeps).clamp(1e-9, 1.0 - 1e-9);
    [(1.0 - share, spike), (share, spike + power / share)].map(|(weight, variance)| Component {
        weight,
        mean: 0.0,
        variance: unit * unit * variance,
    })
}
