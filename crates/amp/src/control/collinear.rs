//! Finds the directions that y cannot see among the entries that message passing has left free.
//!
//! Twin columns, or one that is the sum of others, leave GAMP's sums just as they would be, and it
//! reports each entry as certain. The free entries' own Gram matrix shows them.

use glm_core::rand::rngs::Xoshiro256PlusPlus;
use glm_core::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use sensing::{Operator, Scaled, Storage, Survey};

use super::outcome::Outcome;
use crate::Result;
use crate::krylov::solve;
use crate::vector::{blend, mean};

/// An entry is free if y, and not the prior, sets its variance: f·v is then near 1.
const FREE: f64 = 0.5;
/// With more free entries for each row, a random matrix has weak directions too, and GAMP counts them.
const MOST_LOAD: f64 = 0.8;
/// A direction counts as unseen below about the inverse of this eigenvalue.
const CONTRAST: f64 = 1e4;
/// An entry's response to a probe is no chance beyond this many deviations.
const DEVIATIONS: f64 = 7.0;
/// Draws that measure the variance of the entries in question, to about a third.
const DRAWS: usize = 16;

/// Raises the variances of collinear entries, and marks the outcome as suspect if there are any.
pub(crate) fn examine(outcome: &mut Outcome, survey: &Survey<'_>, seed: u64) -> Result<()> {
    let (Some(seen), Some(gains), Some(prior)) =
        (&outcome.seen, survey.gains(), outcome.model.prior())
    else {
        return Ok(());
    };
    let (belief, width) = (&mut outcome.belief, survey.field().width());
    let free = (0..seen.f.len())
        .filter(|&j| seen.f[j] * belief.variances[j] > FREE && gains.columns[j] > 0.0);
    let free: Vec<usize> = free.collect();
    let load = free.len() as f64 / gains.rows.len() as f64;
    if free.len() < 2 || load > MOST_LOAD {
        return Ok(());
    }
    let matrix = survey.matrix().columns(&free);
    let norms: Vec<f64> = free.iter().map(|&j| gains.columns[j]).collect();
    let matrix = Scaled::new(&matrix, &gains.rows, &norms);
    let gram = |vector: &[f64]| Ok(matrix.gram_times(Storage::Rows, vector)?);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut normal = |count: usize| {
        Vec::from_iter((0..count * width).map(|_| rng.sample::<f64, _>(StandardNormal)))
    };
    let powers = |values: Vec<f64>| {
        Vec::from_iter(
            values
                .chunks(width)
                .map(|parts| mean(&Vec::from_iter(parts.iter().map(|part| part * part)))),
        )
    };

    // The mean of 1/λ² under the Marchenko–Pastur law.
    let usual = (1.0 - load).powi(-3) / (CONTRAST * CONTRAST);
    let response = powers(solve(&gram, CONTRAST, &normal(free.len()), &[])?.x);
    if response
        .iter()
        .all(|&power| power < DEVIATIONS * DEVIATIONS * usual)
    {
        return Ok(());
    }
    outcome.is_suspect = true;
    // Draws from the Gaussian posterior of the free entries, in units of their prior's deviation.
    let slab = prior.power()
        / prior
            .continuous_weight()
            .max(free.len() as f64 / seen.f.len() as f64);
    let clarity = (slab * mean(&Vec::from_iter(free.iter().map(|&j| seen.f[j]))) / (1.0 - load))
        .min(CONTRAST);
    let mut shares = vec![0.0; free.len()];
    for _ in 0..DRAWS {
        let mut pull = matrix.multiply(Storage::Columns, &normal(gains.rows.len()))?;
        blend(&mut pull, clarity.sqrt(), &normal(free.len()), 1.0);
        blend(
            &mut shares,
            1.0,
            &powers(solve(&gram, clarity, &pull, &[])?.x),
            (DRAWS as f64).recip(),
        );
    }
    for (&j, share) in free.iter().zip(shares) {
        if share * clarity * (1.0 - load) > DEVIATIONS {
            belief.variances[j] = belief.variances[j].max(share * slab);
        }
    }
    belief.mse = mean(&belief.variances);
    Ok(())
}
