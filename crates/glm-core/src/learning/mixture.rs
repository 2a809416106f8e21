//! One step of EM for a mixture of Gaussians and atoms.

use rayon::prelude::*;

use crate::simd::{dispatch, dot, sum};
use crate::special::{exp, larger};
use crate::{Component, Field, Prior};

/// Entries of the signal as a solver sees them: each under a weight exp(rx − fx²/2).
#[derive(Clone, Debug, Default)]
pub struct Observations {
    /// r, or its modulus if it is complex.
    r: Vec<f64>,
    f: Vec<f64>,
}

impl Observations {
    /// Adds an entry, unless its f is too low to say anything. `r` is one number or two.
    #[inline]
    pub fn push(&mut self, r: &[f64], f: f64, least_f: f64) {
        if f > least_f {
            self.r
                .push(r.get(1).map_or(r[0], |im| (r[0] * r[0] + im * im).sqrt()));
            self.f.push(f);
        }
    }

    pub(super) fn count(&self) -> usize {
        self.r.len()
    }

    /// The log-likelihood of `prior`, from at most `count` entries.
    pub(super) fn log_likelihood(&self, prior: &dyn Prior, count: usize) -> f64 {
        let entries = (self.r.iter().zip(&self.f)).step_by(self.count().div_ceil(count));
        entries
            .map(|(r, &f)| prior.log_observation_density(r / f, f))
            .sum()
    }
}

/// What the entries that a component is responsible for say about it.
#[derive(Clone, Copy, Default)]
pub(super) struct Pull {
    /// Their number.
    pub mass: f64,
    /// The log-likelihood's derivative in the mean, and the Fisher information.
    pub mean: [f64; 2],
    /// Twice the same for the variance.
    pub variance: [f64; 2],
}

const CHUNK: usize = 256;

pub(super) fn pulls(parts: &[Component], field: Field, seen: &Observations) -> Vec<Pull> {
    const SHARE: usize = 16 * CHUNK;
    let shares = seen
        .r
        .par_chunks(SHARE)
        .zip(seen.f.par_chunks(SHARE))
        .map(|(r, f)| {
            let (mut pulls, mut scratch) = (
                vec![Pull::default(); parts.len()],
                vec![[[0.0; CHUNK]; 4]; parts.len()],
            );
            for (r, f) in r.chunks(CHUNK).zip(f.chunks(CHUNK)) {
                dispatch(
                    #[inline(always)]
                    || add_pulls(parts, field, (r, f), &mut scratch, &mut pulls),
                );
            }
            pulls
        });
    let mut totals = vec![Pull::default(); parts.len()];
    for share in shares.collect::<Vec<_>>() {
        totals
            .iter_mut()
            .zip(share)
            .for_each(|(total, pull)| total.add(pull));
    }
    totals
}

impl Pull {
    fn add(&mut self, other: Self) {
        self.mass += other.mass;
        for index in 0..2 {
            self.mean[index] += other.mean[index];
            self.variance[index] += other.variance[index];
        }
    }
}

#[inline(always)]
fn add_pulls(
    parts: &[Component],
    field: Field,
    (r, f): (&[f64], &[f64]),
    scratch: &mut [[[f64; CHUNK]; 4]],
    pulls: &mut [Pull],
) {
    let count = r.len().min(f.len()).min(CHUNK);
    let (is_real, half_width) = (field == Field::Real, 0.5 * field.width() as f64);
    let (mut tops, mut totals, mut inverses) = ([f64::MIN; CHUNK], [0.0; CHUNK], [0.0; CHUNK]);
    (0..count).for_each(|i| inverses[i] = f[i].recip());
    // Each entry is its component's mean plus Gaussian noise of this precision.
    for (&part, [precisions, scores, exponents, _]) in parts.iter().zip(&mut *scratch) {
        for i in 0..count {
            let offset = r[i] * inverses[i] - part.mean;
            precisions[i] = (inverses[i] + part.variance).recip();
            scores[i] = offset * precisions[i];
            exponents[i] = -half_width * offset * scores[i];
            tops[i] = larger(exponents[i], tops[i]);
        }
    }
    for (&part, [precisions, _, exponents, masses]) in parts.iter().zip(&mut *scratch) {
        for i in 0..count {
            let height = if is_real {
                precisions[i].sqrt()
            } else {
                precisions[i]
            };
            masses[i] = part.weight * height * exp(exponents[i] - tops[i]);
            totals[i] += masses[i];
        }
    }
    (0..count).for_each(|i| inverses[i] = totals[i].recip());
    for (pull, [precisions, scores, pulled, masses]) in pulls.iter_mut().zip(scratch) {
        for i in 0..count {
            masses[i] *= inverses[i];
            (pulled[i], totals[i]) = (masses[i] * scores[i], masses[i] * precisions[i]);
        }
        let (pulled, information) = (&pulled[..count], &totals[..count]);
        let known = sum(information);
        pull.add(Pull {
            mass: sum(&masses[..count]),
            mean: [sum(pulled), known],
            variance: [
                dot(pulled, &scores[..count]) - known,
                dot(information, &precisions[..count]),
            ],
        });
    }
}
