//! Finds the directions that y cannot see among the entries that message passing has left free.
//!
//! Twin columns, or one that is the sum of others, leave GAMP's sums just as they would be, and it
//! reports each entry as certain. They show in the Gram matrix of the free entries and their rivals.

use glm_core::rand::rngs::Xoshiro256PlusPlus;
use glm_core::rand::{RngExt, SeedableRng};
use glm_core::simd::dispatch;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sensing::{Matrix, Operator, Scaled, Storage, Survey};

use super::outcome::Outcome;
use crate::Result;
use crate::krylov::solve;
use crate::vector::{blend, energy, mean};

/// An entry is free if y, and not the prior, sets its variance: f·v is then near 1.
const FREE: f64 = 0.5;
/// With more free entries for each row, a random matrix has weak directions too, and GAMP counts them.
const MOST_LOAD: f64 = 0.8;
/// Up to this share of the columns are copied, so that a product reads no others.
const MOST_COPIED: f64 = 0.3;
/// A direction counts as unseen below about the inverse of this eigenvalue.
const CONTRAST: f64 = 1e4;
/// The energy that may be left of a probe, whose part along any one direction has energy 1.
const LEFT: f64 = 1e-3;
/// An entry's response to a probe is no chance beyond this many deviations.
const DEVIATIONS: f64 = 7.0;
/// Draws that measure the variance of the entries in question, to about a third.
const DRAWS: usize = 16;

/// Whether any two of these columns may be correlated by about a half or more, from their signs in
/// 256 rows. This spares a dense signal a probe that costs half as much as its solve.
fn may_have_neighbours(matrix: &Matrix<'_>, columns: &[usize]) -> bool {
    /// Independent columns differ in 128 ± 8 signs, and this is 5.5 deviations from that.
    const APART: u32 = 44;
    let Some(all) = matrix.sketch::<4>() else {
        return true;
    };
    let sketches: Vec<_> = columns.iter().map(|&column| all[column]).collect();
    sketches.par_iter().enumerate().any(|(index, own)| {
        dispatch(
            #[inline(always)]
            || {
                let differences = |other: &[u64; 4]| {
                    (0..4)
                        .map(|k| (own[k] ^ other[k]).count_ones())
                        .sum::<u32>()
                };
                (sketches[..index].iter()).fold(false, |any, other| {
                    any | (differences(other).abs_diff(128) > APART)
                })
            },
        )
    })
}

/// Up to `most` of the `held` entries, whose columns may lie in the span of the `free` ones. The
/// residual pulls at such an entry as weakly as at the free entries, which only the prior holds back.
fn rivals(pull: impl Fn(usize) -> f64, free: &[usize], held: &[usize], most: usize) -> Vec<usize> {
    /// A rival's pull sums a few free ones, so it is within this many times their median.
    const SPREAD: f64 = 5.0;
    let mut pulls: Vec<f64> = free.iter().map(|&j| pull(j)).collect();
    let usual = *pulls
        .select_nth_unstable_by(free.len() / 2, f64::total_cmp)
        .1;
    let mut weak: Vec<usize> = held
        .iter()
        .copied()
        .filter(|&j| pull(j) <= SPREAD * usual)
        .collect();
    weak.sort_by(|&a, &b| pull(a).total_cmp(&pull(b)));
    weak.truncate(most);
    weak
}

/// Raises the variances of collinear entries, and marks the outcome as suspect if there are any.
pub(crate) fn examine(outcome: &mut Outcome, survey: &Survey<'_>, seed: u64) -> Result<()> {
    let (Some(seen), Some(gains), Some(prior)) =
        (&outcome.seen, survey.gains(), outcome.model.prior())
    else {
        return Ok(());
    };
    let (belief, width, [m, n]) = (
        &mut outcome.belief,
        survey.field().width(),
        survey.matrix().shape(),
    );
    let is_free = |j: usize| seen.f[j] * belief.variances[j] > FREE && gains.columns[j] > 0.0;
    let mut free: Vec<usize> = (0..n).filter(|&j| is_free(j)).collect();
    let (load, share) = (free.len() as f64 / m as f64, free.len() as f64 / n as f64);
    if free.len() < 2
        || load > MOST_LOAD
        || share > MOST_COPIED && !may_have_neighbours(survey.matrix(), &free)
    {
        return Ok(());
    }
    let room = (MOST_LOAD * m as f64).min(MOST_COPIED * n as f64) as usize;
    let most = room.saturating_sub(free.len()).min(free.len()) / 2;
    let held = Vec::from_iter((0..n).filter(|&j| !is_free(j) && gains.columns[j] > 0.0));
    let pull = |j: usize| {
        // A complex r is kept as its modulus.
        let parts = &belief.estimate[j * width..][..width];
        let x = parts.get(1).map_or(parts[0], |im| parts[0].hypot(*im));
        (seen.r[j] - seen.f[j] * x).abs() / seen.f[j].sqrt()
    };
    free.extend(rivals(pull, &free, &held, most));
    free.sort_unstable();
    let load = free.len() as f64 / m as f64;
    // Without a copy, the other columns are scaled to 0.
    let copy = (share <= MOST_COPIED)
        .then(|| survey.matrix().columns(&free))
        .flatten();
    let members = if copy.is_some() {
        free.clone()
    } else {
        (0..n).collect()
    };
    let norms: Vec<f64> = members
        .iter()
        .map(|&j| f64::from(free.binary_search(&j).is_ok()) * gains.columns[j])
        .collect();
    let matrix = Scaled::new(
        copy.as_ref().unwrap_or(survey.matrix()),
        &gains.rows,
        &norms,
    );
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut normal = |factors: &[f64]| {
        Vec::from_iter(
            factors
                .iter()
                .map(|&factor| f64::from(factor > 0.0) * rng.sample::<f64, _>(StandardNormal)),
        )
    };
    // The mean square of each entry's part of (I + cG)⁻¹·b.
    let respond = |c: f64, b: &[f64]| -> Result<Vec<f64>> {
        let gram = |vector: &[f64]| Ok(matrix.gram_times(Storage::Rows, vector)?);
        let x = solve(&gram, c, b, &[], LEFT / energy(b))?.x;
        Ok(x.chunks(width)
            .map(|parts| parts.iter().map(|part| part * part / width as f64).sum())
            .collect())
    };
    let [rows, columns] = matrix.factors();

    // The mean of 1/λ² under the Marchenko–Pastur law.
    let usual = (1.0 - load).powi(-3) / (CONTRAST * CONTRAST);
    if (respond(CONTRAST, &normal(columns))?.iter())
        .all(|&power| power < DEVIATIONS * DEVIATIONS * usual)
    {
        return Ok(());
    }
    outcome.is_suspect = true;
    // Draws from the Gaussian posterior of the free entries, in units of their prior's deviation.
    let slab = prior.power() / prior.continuous_weight().max(share);
    let precision = mean(&Vec::from_iter(free.iter().map(|&j| seen.f[j]))) / (1.0 - load);
    let (clarity, mut doubts) = ((slab * precision).min(CONTRAST), vec![0.0; members.len()]);
    for _ in 0..DRAWS {
        let mut pull = matrix.multiply(Storage::Columns, &normal(rows))?;
        blend(&mut pull, clarity.sqrt(), &normal(columns), 1.0);
        blend(
            &mut doubts,
            1.0,
            &respond(clarity, &pull)?,
            (DRAWS as f64).recip(),
        );
    }
    for (&j, doubt) in members.iter().zip(doubts) {
        if doubt * clarity * (1.0 - load) > DEVIATIONS {
            belief.variances[j] = belief.variances[j].max(doubt * slab);
        }
    }
    belief.mse = mean(&belief.variances);
    Ok(())
}
