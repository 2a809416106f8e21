use std::ops::ControlFlow;

use amp::{Gamp, Observer, Options, Solution};
use glm_core::{Estimator, Spec, parse_channel, parse_denoiser};
use sc_design::Layout;
use sensing::{Design, Operator, Precision};

use crate::{Error, Result};

/// Recovers x from a design's measurements `y`.
pub fn solve(
    design: &Design,
    estimator: &Estimator,
    y: &[f64],
    options: &Options,
) -> Result<Solution> {
    solve_observed(design, estimator, y, options, &mut |_| {
        ControlFlow::Continue(())
    })
}

/// [`solve`], with an observer that sees every iteration.
pub fn solve_observed(
    design: &Design,
    estimator: &Estimator,
    y: &[f64],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    let operator = design.operator(precision_for(&design.layout, estimator, options))?;
    recover(&*operator, estimator, y, options, observer)
}

/// Runs the solver on a design's operator.
pub(crate) fn recover(
    operator: &dyn Operator,
    estimator: &Estimator,
    y: &[f64],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    match operator.pools() {
        Some(pools) => crate::pooling::solve(pools, estimator, y, options, observer),
        None => Ok(amp::run(
            &mut Gamp::new(operator, estimator, y, options)?,
            observer,
        )?),
    }
}

/// Single precision, unless its range or its rounding would show in the result.
pub fn precision_for(layout: &Layout, estimator: &Estimator, options: &Options) -> Precision {
    let (mean, variance) = estimator.input.start();
    let weights = layout
        .base()
        .columns()
        .iter()
        .flat_map(|column| &column.weights);
    let faintest = weights
        .copied()
        .filter(|&weight| weight > 0.0)
        .fold(1.0, f64::min);
    // Rounding error relative to Var X, which a large mean inflates.
    let rounding = Precision::Single.resolution().powi(2) * (1.0 + mean * mean / variance);
    let is_fine = options.tolerance > 0.0 && options.tolerance < 1e-9;
    if (1e-20..1e20).contains(&variance)
        && rounding < 1e-10
        && rounding < 1e-6 * faintest
        && !is_fine
    {
        Precision::Single
    } else {
        Precision::Double
    }
}

/// The estimator for two specs that must state every parameter that the data could be asked for.
pub fn stated_estimator(prior: Option<&str>, channel: &str) -> Result<Estimator> {
    let prior = prior.ok_or_else(|| Error::Invalid("a prior is needed".into()))?;
    let (input, model) = (parse_denoiser(prior)?, parse_channel(channel)?);
    for (given, full) in [
        (prior, input.prior().map(|prior| prior.spec())),
        (channel, Some(model.spec())),
    ] {
        let (given, Some(full)) = (given.parse::<Spec>()?, full) else {
            continue;
        };
        let is_left_out = |key: &&str| full.get(key).is_some() && given.get(key).is_none();
        if let Some(key) = ["noise-var", "mean", "var"].into_iter().find(is_left_out) {
            return Err(given
                .error(format!("`{key}` is left out; state it, as in `{full}`"))
                .into());
        }
    }
    Ok(Estimator::with_denoiser(input, model))
}
