//! From each class's z to the chance of that class.

use amp::MethodKind;
use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate};

use super::fit::Fit;

/// The logistic law that is nearest to the normal one has this slope. Where the rows say little, as
/// when none is misjudged, the sharpness stays within about `DOUBT` of it, as a logarithm.
const PROBIT: f64 = 1.8;
const DOUBT: f64 = 0.7;

/// Each z over a deviation that all classes share, from its variance with the noise.
pub(super) fn scores(means: Array2<f64>, variances: &Array2<f64>) -> Array2<f64> {
    let deviations =
        variances.map_axis(Axis(1), |row| row.mean().unwrap_or(1.0).max(1e-200).sqrt());
    means / deviations.insert_axis(Axis(1))
}

/// The log of each class's chance. The score of a single model is that of the second of two classes.
pub(super) fn log_chances(scores: &Array2<f64>, sharpness: f64) -> Array2<f64> {
    let mut table = sharpness * scores.clamp(-1e100, 1e100);
    if table.ncols() == 1 {
        table = concatenate![Axis(1), Array2::zeros(table.dim()), table];
    }
    for mut row in table.rows_mut() {
        row -= row.fold(f64::MIN, |top, &score| top.max(score));
        row -= row.exp().sum().ln();
    }
    table
}

/// Gives models that were fitted one by one the same unit, as each has learned its own.
pub(super) fn units(fit: &Fit) -> Array1<f64> {
    let units = fit
        .runs
        .iter()
        .zip(&fit.model.noise)
        .map(|(run, noise)| match &run.posterior {
            Some(own) if run.method != MethodKind::SpikeSlab => {
                noise + own.held_out_variances.mean().unwrap_or(0.0)
            }
            _ => 1.0,
        });
    units.map(f64::sqrt).collect()
}

/// The factor on the scores under which each row's class is best predicted from the other rows.
pub(super) fn sharpness(
    fit: &Fit,
    labels: ArrayView1<'_, usize>,
    counts: ArrayView1<'_, f64>,
) -> f64 {
    let Some(posteriors) = fit
        .runs
        .iter()
        .map(|run| run.posterior.as_ref())
        .collect::<Option<Vec<_>>>()
    else {
        return PROBIT;
    };
    let (shape, model) = ((labels.len(), posteriors.len()), &fit.model);
    let means = Array2::from_shape_fn(shape, |(row, class)| posteriors[class].held_out_means[row]);
    let variances = Array2::from_shape_fn(shape, |(row, class)| {
        posteriors[class].held_out_variances[row]
    });
    let scores = scores(
        means / &model.units,
        &((variances + &model.noise) / model.units.pow2()),
    );
    let density = |log: f64| {
        let table = log_chances(&scores, PROBIT * log.exp());
        let own = Array1::from_shape_fn(labels.len(), |row| table[[row, labels[row]]]);
        own.dot(&counts) - 0.5 * (log / DOUBT).powi(2)
    };
    // A pattern search, which ends on a grid that rounding does not move.
    let (mut log, mut best, mut step) = (0.0, density(0.0), 1.0);
    while step > 0.01 {
        let tried = [log + step, log - step]
            .into_iter()
            .map(|next| (next, density(next)));
        match tried.into_iter().find(|next| next.1 > best) {
            Some(next) => (log, best) = next,
            None => step /= 2.0,
        }
    }
    PROBIT * f64::exp(log)
}
