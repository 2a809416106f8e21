//! A parametric bootstrap of the estimated error.
//!
//! VAMP's own estimate holds when the matrix's singular vectors are random, and belief propagation's
//! when its graph has no short loops. With a blur, or strongly
//! correlated neighbours, the error hides where y cannot see it, and can be far larger. So a signal
//! is drawn from the fitted model, measured with the same matrix, and solved in the same way.

use glm_core::Values;
use glm_core::rand::SeedableRng;
use glm_core::rand::rngs::Xoshiro256PlusPlus;
use sensing::{Operator, derive_seed};

use super::outcome::Outcome;
use super::verdict::Verdict;
use crate::job::{Job, Settings};
use crate::model::Model;
use crate::vector::{energy, mean};
use crate::{Observer, Result, Status, mean_squared_error};

/// A ratio of true to estimated error below this may be chance.
const NOTABLE: f64 = 1.4;
/// Beyond this ratio the method is unfit for the matrix, and not just a little off.
const FAR: f64 = 3.0;
/// Two runs to one exact answer differ by less than this share of its power.
const NEGLIGIBLE: f64 = 1e-7;

/// Draws x and y from a fitted model; `None` if it has no prior, or y is 0.
fn draw(operator: &dyn Operator, model: &Model, seed: u64) -> Result<Option<[Vec<f64>; 2]>> {
    let Some((_, channel)) = model.bayes() else {
        return Ok(None);
    };
    let (width, layout) = (operator.field().width(), operator.layout());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(derive_seed(seed, u64::MAX));
    let mut x = vec![0.0; layout.n() * width];
    let group = model.prior().map_or(1, |prior| prior.group());
    for (place, x) in x.chunks_mut(group * width).enumerate() {
        if let Some(prior) = model.priors[model.scale(place * group)].function().prior() {
            let own = prior.field().width();
            prior.sample(&mut rng, &mut x[..group * own]);
            // A real signal that is carried as complex values.
            for entry in (1..group).rev().filter(|_| own < width) {
                x.swap(entry, 2 * entry);
            }
        }
    }
    let mut y = vec![0.0; layout.m() * channel.output_field().width()];
    channel.sample(&mut rng, &operator.forward(&x)?, &mut y);
    Ok((energy(&y) > 0.0).then_some([x, y]))
}

/// Raises the estimated error of each outcome that is vouched for, by as much as `solve` understates
/// it in a rehearsal of that outcome.
pub(crate) fn calibrate(
    outcomes: &mut [Outcome],
    (operator, settings): (&dyn Operator, Settings<'_>),
    solve: impl FnOnce(&[Job<'_>], &mut Observer<'_>) -> Result<Vec<Outcome>>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let (mut cases, seed) = (Vec::new(), settings.options.seed);
    for outcome in outcomes
        .iter_mut()
        .filter(|outcome| outcome.is_vouched_for() && !outcome.is_suspect)
    {
        cases.extend(draw(operator, &outcome.model, seed)?.map(|drawn| (outcome, drawn)));
    }
    let jobs: Vec<_> = cases
        .iter()
        .map(|(_, [_, y])| Job {
            y,
            start: None,
            seed,
        })
        .collect();
    // The observer can still interrupt, but is not shown a signal that is not the user's.
    let rehearsals = solve(&jobs, &mut |_| observer(&*cases[0].0))?;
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
            outcome.is_suspect = error > FAR * claimed && belief.mse > NEGLIGIBLE * power;
        }
        if rehearsed.verdict.status == Status::IterationLimit && settings.is_out_of_time() {
            outcome.verdict = rehearsed.verdict;
        }
    }
    Ok(())
}

/// Solves each y again from other starts. If other signals fit it too, as with Fourier magnitudes or a
/// handful of measurements, their distance from the estimate becomes its error.
pub(crate) fn seek_rivals(
    outcomes: &mut [Outcome],
    (operator, settings): (&dyn Operator, Settings<'_>),
    jobs: &[Job<'_>],
    solve: impl Fn(&[Job<'_>], &mut Observer<'_>) -> Result<Vec<Outcome>>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    /// Each start is this share of a draw from the prior. The least just leaves the spectral start.
    const START_SIZES: [f64; 6] = [0.1, 0.1, 0.3, 0.3, 1.0, 1.0];
    /// A fit leaves at most this share of its power in doubt.
    const TIGHT: f64 = 0.3;
    /// Two fits are rivals if they differ by this many times their estimated errors.
    const APART: f64 = 10.0;
    let (field, layout) = (operator.field(), operator.layout());
    // A run that wanders among the signals that fit y never settles, but predicts y as well as any.
    let fits = |outcome: &Outcome| {
        let power = energy(&outcome.belief.estimate) / layout.n() as f64;
        outcome.belief.mse < TIGHT * power
            && outcome.verdict.evidence > layout.m() as f64
            && outcome.verdict.status != Status::ModelMismatch
            && !settings.has_cut_short(outcome.verdict.status)
    };
    for (outcome, &job) in outcomes.iter_mut().zip(jobs).filter(|pair| fits(pair.0)) {
        let mut starts = Vec::new();
        for (index, size) in (0..).zip(START_SIZES) {
            let drawn = draw(operator, &outcome.model, derive_seed(job.seed, index))?;
            starts.extend(drawn.map(|[x, _]| Vec::from_iter(x.iter().map(|x| size * x))));
        }
        let again = Vec::from_iter(starts.iter().map(|start| Job {
            start: Some(start),
            ..job
        }));
        let others = solve(&again, &mut |_| observer(&*outcome))?;
        let own = Values::vector(field, outcome.belief.estimate.clone());
        let distances = others.into_iter().filter(fits).map(|other| {
            let claimed = outcome.belief.mse + other.belief.mse;
            let distance =
                mean_squared_error(Values::vector(field, other.belief.estimate), &own, true);
            if distance > APART * claimed + NEGLIGIBLE * energy(&own.numbers()) / layout.n() as f64
            {
                distance
            } else {
                0.0
            }
        });
        let distance = mean(&distances.collect::<Vec<_>>());
        if distance > 0.0 {
            outcome
                .belief
                .variances
                .iter_mut()
                .for_each(|variance| *variance += distance);
            outcome.belief.mse += distance;
            (outcome.verdict, outcome.is_suspect) = (Verdict::VOUCHED, true);
        }
    }
    Ok(())
}
