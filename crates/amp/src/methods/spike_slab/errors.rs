//! Draws of the joint error of x and the intercept, for [`Posterior::errors`](crate::Posterior::errors).

use faer::Mat;
use glm_core::learning::Predictions;
use glm_core::simd::dot;
use ndarray::{Array2, ShapeBuilder};
use rand::SeedableRng;
use sensing::Matrix;

use super::axes::Axes;
use super::features::STATES;
use super::record::State;
use super::sites::Sites;
use super::summary::spike_errors;
use super::target::Ratios;
use crate::Result;
use crate::dense::compress;
use crate::job::Table;
use crate::method::Belief;
use crate::methods::random::{Generator, normal};
use crate::model::Model;

/// Fewer draws are made where they would hold more numbers than this.
const MOST_NUMBERS: usize = 1 << 25;
const FEWEST_DRAWS: usize = 16;

/// Takes draws along the axes to the matrix's own units, with y in units of `unit`.
pub(super) fn in_own_units(axes: &Axes<'_>, mut draws: Mat<f64>, unit: f64) -> Array2<f64> {
    let (n, unit) = (axes.gains.len(), unit / (draws.ncols() as f64).sqrt());
    let factors = Vec::from_iter(axes.gains.iter().map(|gain| unit / gain.sqrt()));
    for index in 0..draws.ncols() {
        let (x, intercept) = draws.col_as_slice_mut(index).split_at_mut(n);
        (x.iter_mut().zip(&factors)).for_each(|(x, factor)| *x *= factor);
        intercept[0] = unit * intercept[0] - dot(x, &axes.means);
    }
    let draws = compress(draws);
    Array2::from_shape_fn(draws.shape().f(), |place| draws[place])
}

/// The errors of a method that gives only each entry's variance.
///
/// They are correlated as under Gaussian priors with the entries' second moments, if the `matrix` is
/// given, and else independent.
pub(crate) fn errors_from_variances(
    matrix: Option<&Matrix<'_>>,
    (belief, model, made): (&Belief, &Model, &Predictions),
    table: Table<'_>,
    seed: u64,
) -> Result<Array2<f64>> {
    let (n, mut scores) = (belief.variances.len(), (made.p.clone(), made.tau.clone()));
    (model.output()).scores(
        &made.p,
        &made.y,
        glm_core::Level::PerEntry(&made.tau),
        &mut scores.0,
        &mut scores.1,
    )?;
    let counts = table.counts(made.y.len());
    let Some(matrix) = matrix else {
        let (mut rng, count) = (
            Generator::seed_from_u64(seed),
            (MOST_NUMBERS / n).clamp(FEWEST_DRAWS, STATES),
        );
        let intercept = f64::from(table.has_intercept) / dot(&scores.1, &counts).max(1e-60);
        let variances = belief.variances.iter().chain([&intercept]);
        let deviations =
            Vec::from_iter(variances.map(|variance| (variance.max(0.0) / count as f64).sqrt()));
        return Ok(Array2::from_shape_fn((n + 1, count).f(), |(row, _)| {
            deviations[row] * normal(&mut rng)
        }));
    };
    // An atom that is settled has no room left, however large it is.
    let is_continuous = model
        .prior()
        .is_none_or(|prior| prior.continuous_weight() > 0.0);
    let moments = belief.estimate.iter().zip(&belief.variances);
    let gains =
        moments.map(|(x, variance)| (variance.max(0.0) + f64::from(is_continuous) * x * x).recip());
    let precisions = Sites::new(made, &scores, &counts).precisions;
    let weights = precisions
        .iter()
        .zip(counts)
        .map(|(precision, count)| precision * count);
    let axes = Axes::new(
        matrix,
        weights.collect(),
        gains.collect(),
        table.has_intercept,
    )?;
    let state = State {
        ratios: Ratios {
            spike: 1.0,
            slab: 0.0,
        },
        noise: 1.0,
        active: Vec::new(),
        residual: Vec::new(),
    };
    Ok(in_own_units(
        &axes,
        spike_errors(&axes, &vec![state; STATES], seed),
        1.0,
    ))
}
