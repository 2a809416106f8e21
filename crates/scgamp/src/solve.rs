use std::ops::ControlFlow;

use amp::{Gamp, Observer, Options, Solution};
use glm_core::Estimator;
use sc_design::Layout;
use sensing::{BasisPlan, Design, Operator, Precision};

use crate::Result;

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
    let mut solution = recover(&*operator, estimator, y, options, observer)?;
    if let Some(basis) = design.basis {
        leave_basis(
            &basis.plan(design.layout.n(), solution.field)?,
            &mut solution,
        );
    }
    Ok(solution)
}

/// Turns a solution's coefficients into its signal.
pub(crate) fn leave_basis(plan: &BasisPlan, solution: &mut Solution) {
    plan.synthesise(&mut solution.estimate);
    plan.spread_variances(&mut solution.variances);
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
        Some(pools) => crate::pooling::solve(pools, &estimator.into(), y, options, observer),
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
