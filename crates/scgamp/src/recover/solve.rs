use amp::{Options, Recovery, Solution};
use glm_core::{Estimator, Values};
use sensing::Design;

use crate::Result;

/// Recovers x from a design's measurements `y`, under a model that is known.
pub fn solve<'y>(
    design: &Design,
    estimator: &Estimator,
    y: impl Into<Values<'y>>,
    options: &Options,
) -> Result<Solution> {
    let recovery = Recovery::with_design(design).estimator(estimator);
    Ok(recovery.options(options.clone()).solve(y)?)
}
