//! Checks VAMP's estimated error on a signal that is known.
//!
//! VAMP's own estimate holds when the matrix's singular vectors are random. With a blur, or strongly
//! correlated neighbours, the error hides where y cannot see it, and can be far larger. So a signal
//! is drawn from the fitted model, measured with the same matrix, and solved in the same way.

use std::ops::ControlFlow;

use glm_core::rand::SeedableRng;
use glm_core::rand::rngs::Xoshiro256PlusPlus;
use glm_core::simd::dot;
use glm_core::{parse_channel_in, parse_prior};
use sensing::{Operator, derive_seed};

use crate::{Model, Observer, Result, Solution, Solver, Status, squared_error};

/// A ratio of true to estimated error below this may be chance.
const NOTABLE: f64 = 1.4;

/// What the observer is shown meanwhile, so that it can still interrupt.
struct Finished<'a>(&'a Solution);

impl Solver for Finished<'_> {
    fn step(&mut self) -> Result<ControlFlow<()>> {
        Ok(ControlFlow::Break(()))
    }

    fn iterations(&self) -> usize {
        self.0.iterations
    }

    fn estimate(&self) -> Vec<f64> {
        self.0.estimate.clone()
    }

    fn block_mse(&self) -> Vec<f64> {
        vec![self.0.estimated_mse]
    }

    fn estimated_mse(&self) -> f64 {
        self.0.estimated_mse
    }

    fn solution(&self) -> Result<Solution> {
        Ok(self.0.clone())
    }
}

/// Draws x and y from the model that a solution ended with; `None` if it has no prior.
fn draw(
    operator: &dyn Operator,
    model: &Model,
    fitted: &Solution,
    seed: u64,
) -> Result<Option<[Vec<f64>; 2]>> {
    let Some((prior, channel)) = model.estimator.model() else {
        return Ok(None);
    };
    let (field, layout) = (operator.field(), operator.layout());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(derive_seed(seed, u64::MAX));
    let mut x = vec![0.0; layout.n() * field.width()];
    match (
        &model.scales,
        fitted.prior.as_ref().filter(|_| model.priors.is_some()),
    ) {
        (Some(scales), _) if !fitted.scale_priors.is_empty() => {
            let priors = fitted
                .scale_priors
                .iter()
                .map(|spec| parse_prior(&spec.to_string()));
            let priors = priors.collect::<Result<Vec<_>, _>>()?;
            let entries = x.chunks_mut(field.width()).zip(scales.iter());
            entries.for_each(|(x, &scale)| priors[usize::from(scale)].sample(&mut rng, x));
        }
        (_, Some(spec)) => parse_prior(&spec.to_string())?.sample(&mut rng, &mut x),
        _ => prior.sample(&mut rng, &mut x),
    }
    let learned = fitted.channel.as_ref().filter(|_| model.learns_noise);
    let learned = learned
        .map(|spec| parse_channel_in(&spec.to_string(), field))
        .transpose()?;
    let channel = learned.as_deref().unwrap_or(channel);
    let mut y = vec![0.0; layout.m() * channel.output_field().width()];
    channel.sample(&mut rng, &operator.forward(&x)?, &mut y);
    Ok((dot(&y, &y) > 0.0).then_some([x, y]))
}

/// Raises the estimated error of the converged `solutions` by as much as `solve` understates it in
/// a rehearsal of the first.
pub(crate) fn calibrate(
    solutions: &mut [Solution],
    (operator, model, seed): (&dyn Operator, &Model, u64),
    solve: impl FnOnce(&[f64], &mut Observer<'_>) -> Result<Solution>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let is_converged = |solution: &Solution| solution.status == Status::Converged;
    let Some(first) = solutions.iter().find(|solution| is_converged(solution)) else {
        return Ok(());
    };
    let Some([x, y]) = draw(operator, model, first, seed)? else {
        return Ok(());
    };
    let rehearsed = solve(&y, &mut |_| observer(&Finished(first)))?;
    let is_blind = model
        .estimator
        .output
        .channel()
        .is_some_and(|channel| channel.is_symmetric());
    let n = operator.layout().n() as f64;
    let error = squared_error(&rehearsed.estimate, &x, operator.field(), is_blind) / n;
    let ratio = error / rehearsed.estimated_mse;
    for solution in solutions
        .iter_mut()
        .filter(|solution| ratio > NOTABLE && is_converged(solution))
    {
        // Where the rehearsal claimed to be exact the ratio is boundless, but its error is not.
        let factor =
            ratio.min(error.max(solution.estimated_mse * NOTABLE.powi(4)) / solution.estimated_mse);
        let added = error.min(dot(&x, &x) / n);
        match factor.is_finite() {
            true => solution
                .variances
                .iter_mut()
                .for_each(|variance| *variance *= factor),
            false => solution.variances.fill(added),
        }
        solution.estimated_mse = crate::vector::sum(&solution.variances) / n;
    }
    Ok(())
}
