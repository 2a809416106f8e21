use amp::{Observer, Options, Solution};
use glm_core::{Estimator, Field, channel_in, parse_channel, parse_denoiser};
use sensing::{Design, Matrix, Survey};

use crate::{Assumptions, Error, Given, Result};

/// What the measurements were taken with.
#[derive(Clone, Copy)]
pub enum Sensing<'a> {
    /// A design.
    Design(&'a Design),
    /// A user's own matrix.
    Matrix(&'a Matrix<'a>),
}

/// Recovers x from `y`, whose numbers are of `field`, and learns what the assumptions leave out.
pub fn solve_data(
    sensing: Sensing<'_>,
    assumptions: &Assumptions,
    y: &[f64],
    field: Field,
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    Ok(solve_many(sensing, assumptions, &[y], field, options, observer)?.remove(0))
}

/// [`solve_data`] for several y.
pub fn solve_many(
    sensing: Sensing<'_>,
    assumptions: &Assumptions,
    ys: &[&[f64]],
    field: Field,
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    let input = match &assumptions.prior {
        None => return Err(Error::Invalid("a prior is needed".into())),
        Some(Given::Spec(spec)) => parse_denoiser(spec)?,
        Some(Given::Object(input)) => input.clone(),
    };
    let channel = match &assumptions.channel {
        Given::Spec(spec) => parse_channel(spec)?,
        Given::Object(channel) => channel.clone(),
    };
    let channel = channel_in(channel, input.prior().map_or(field, |prior| prior.field()))?;
    let estimator = Estimator::with_denoiser(input, channel);
    let solutions = ys.iter().map(|y| match sensing {
        Sensing::Design(design) => crate::solve_observed(design, &estimator, y, options, observer),
        Sensing::Matrix(matrix) => {
            crate::solve::recover(&Survey::new(matrix)?, &estimator, y, options, observer)
        }
    });
    solutions.collect()
}
