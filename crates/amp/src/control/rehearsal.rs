//! A parametric bootstrap of VAMP's estimated error.
//!
//! VAMP's own estimate holds when the matrix's singular vectors are random. With a blur, or strongly
//! correlated neighbours, the error hides where y cannot see it, and can be far larger. So a signal
//! is drawn from the fitted model, measured with the same matrix, and solved in the same way.

use glm_core::Values;
use glm_core::rand::SeedableRng;
use glm_core::rand::rngs::Xoshiro256PlusPlus;
use sensing::{Operator, derive_seed};

use super::outcome::Outcome;
use crate::model::Model;
use crate::vector::{energy, mean};
use crate::{Observer, Result, mean_squared_error};

/// A ratio of true to estimated error below this may be chance.
const NOTABLE: f64 = 1.4;

/// Draws x and y from a fitted model; `None` if it has no prior, or y is 0.
fn draw(operator: &dyn Operator, model: &Model, seed: u64) -> Result<Option<[Vec<f64>; 2]>> {
    let Some((_, channel)) = model.bayes() else {
        return Ok(None);
    };
    let (width, layout) = (operator.field().width(), operator.layout());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(derive_seed(seed, u64::MAX));
    let mut x = vec![0.0; layout.n() * width];
    for (place, x) in x.chunks_mut(width).enumerate() {
        let prior = model.priors[model.scale(place)].function().prior();
        prior.inspect(|prior| prior.sample(&mut rng, x));
    }
    let mut y = vec![0.0; layout.m() * channel.output_field().width()];
    channel.sample(&mut rng, &operator.forward(&x)?, &mut y);
    Ok((energy(&y) > 0.0).then_some([x, y]))
}

/// Raises the estimated error of each outcome that is vouched for, by as much as `solve` understates
/// it in a rehearsal of that outcome.
pub(crate) fn calibrate(
    outcomes: &mut [Outcome],
    (operator, seed): (&dyn Operator, u64),
    solve: impl FnOnce(&[&[f64]], &mut Observer<'_>) -> Result<Vec<Outcome>>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let mut cases = Vec::new();
    for outcome in outcomes
        .iter_mut()
        .filter(|outcome| outcome.is_vouched_for())
    {
        cases.extend(draw(operator, &outcome.model, seed)?.map(|drawn| (outcome, drawn)));
    }
    let ys: Vec<_> = cases.iter().map(|(_, [_, y])| &y[..]).collect();
    // The observer can still interrupt, but is not shown a signal that is not the user's.
    let rehearsals = solve(&ys, &mut |_| observer(&*cases[0].0))?;
    for ((outcome, [x, _]), rehearsed) in cases.into_iter().zip(rehearsals) {
        let (belief, field, claimed) =
            (&mut outcome.belief, operator.field(), rehearsed.belief.mse);
        let power = energy(&x) / belief.variances.len() as f64;
        let [estimate, x] = [rehearsed.belief.estimate, x].map(|x| Values::vector(field, x));
        let error = mean_squared_error(estimate, x, outcome.model.is_sign_blind());
        if error > NOTABLE * claimed {
            // Where the rehearsal claimed to be exact the ratio is boundless, but its error is not.
            match (error / claimed).min((error / belief.mse).max(NOTABLE.powi(4))) {
                f64::INFINITY => belief.variances.fill(error.min(power)),
                factor => belief
                    .variances
                    .iter_mut()
                    .for_each(|variance| *variance *= factor),
            }
            belief.mse = mean(&belief.variances);
        }
    }
    Ok(())
}
