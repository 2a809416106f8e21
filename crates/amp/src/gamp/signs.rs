//! Signs under a channel that cannot see them.
//!
//! The two fronts of a wave can lock on to x and −x. Where they meet, the rows that span the wall
//! do not fit; where they do not meet, only the prior can tell which one is right. Both are weighed
//! here, as the log-likelihood gained by flipping every block on one side of a cut.

use std::ops::Range;

use glm_core::simd::squared_distance;
use glm_core::{Channel, Level, Prior};
use rayon::prelude::*;

use super::Gamp;
use super::row::Row;
use crate::Result;

/// A log-likelihood ratio that leaves no doubt, so that a sum can stop there.
const CERTAIN: f64 = 60.0;

/// Column blocks that could be flipped together.
pub(super) struct Flip {
    pub blocks: Range<usize>,
    /// The log-likelihood that it would gain.
    pub gain: f64,
}

impl Gamp<'_> {
    /// Every flip worth weighing; none unless the model is a sign-blind Bayes one.
    pub(super) fn flips(&self) -> Result<Vec<Flip>> {
        let Some((prior, channel)) = self
            .problem
            .estimator
            .model()
            .filter(|model| model.1.is_symmetric())
        else {
            return Ok(Vec::new());
        };
        let count = self.columns.len();
        let loose = (1..count)
            .into_par_iter()
            .filter(|&cut| !self.is_locked(cut));
        let cuts = loose.map(|cut| Ok((cut, self.gain_from_rows(channel, cut)?)));
        let mut cuts = cuts.collect::<Result<Vec<_>>>()?;
        cuts.push((count, 0.0));
        let (mut start, mut so_far, mut gains_before) = (0, 0.0, Vec::new());
        for &(cut, _) in &cuts {
            so_far += self.gain_from_prior(prior, start..cut);
            gains_before.push(so_far);
            start = cut;
        }
        let mut flips = Vec::new();
        for ((cut, from_rows), before) in cuts.into_iter().zip(gains_before) {
            let sides = [(0..cut, before), (cut..count, so_far - before)];
            // Under a symmetric prior the two sides are the same flip, and a global one is none.
            let counts = |blocks: &Range<usize>| {
                !(blocks.is_empty() || prior.is_symmetric() && blocks.start == 0)
            };
            let sides = sides.into_iter().filter(|side| counts(&side.0));
            flips.extend(sides.map(|(blocks, from_prior)| Flip {
                blocks,
                gain: from_rows + from_prior,
            }));
        }
        Ok(flips)
    }

    /// What the chance of a wrong sign adds to the expected MSE.
    pub(super) fn sign_risk(&self) -> Result<f64> {
        let flips: Vec<_> = self
            .flips()?
            .into_iter()
            .filter(|flip| flip.gain > -CERTAIN / 2.0)
            .collect();
        let Some(prior) = self
            .problem
            .estimator
            .input
            .prior()
            .filter(|_| !flips.is_empty())
        else {
            return Ok(0.0);
        };
        let distances = self.columns.iter().map(|column| {
            let r: Vec<f64> = column.r.iter().map(|r| -r).collect();
            let (mut flipped, mut variances) =
                (vec![0.0; r.len()], vec![0.0; column.variances.len()]);
            prior.denoise(&r, Level::Uniform(column.f), &mut flipped, &mut variances)?;
            Ok(squared_distance(&flipped, &column.estimate) / self.problem.layout.n() as f64)
        });
        let distances = distances.collect::<Result<Vec<f64>>>()?;
        let total: f64 = distances.iter().sum();
        let risks = flips.into_iter().map(|flip| {
            let side: f64 = distances[flip.blocks].iter().sum();
            let error = if prior.is_symmetric() {
                side.min(total - side)
            } else {
                side
            };
            error / (1.0 + (-flip.gain).exp())
        });
        Ok(risks.fold(0.0, f64::max))
    }

    /// The row blocks that span the cut before column block `cut`.
    fn rows_across(&self, cut: usize) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| {
            let columns = self.problem.layout.base().row(row.index);
            columns[0].0 < cut && cut <= columns[columns.len() - 1].0
        })
    }

    /// Whether some row block fits well and sees both sides clearly, which settles their relative sign.
    fn is_locked(&self, cut: usize) -> bool {
        self.rows_across(cut).any(|row| {
            let seen = |left: bool| {
                let energy = |column: usize| {
                    if (column < cut) == left {
                        self.columns[column].energy
                    } else {
                        0.0
                    }
                };
                row.slope * self.problem.layout.row_variance(row.index, energy)
            };
            let clarity = seen(true).min(seen(false));
            let fits = row.power < 2.0 * row.slope;
            fits && clarity > 4.0 && clarity * row.slopes.len() as f64 > 4.0 * CERTAIN
        })
    }

    fn gain_from_rows(&self, channel: &dyn Channel, cut: usize) -> Result<f64> {
        let (problem, mut gain) = (&self.problem, 0.0);
        for row in self.rows_across(cut) {
            let mut row = row.clone();
            for sign in [1.0, -1.0] {
                // Each sign is judged at the τ that suits it best.
                row.refresh(problem, &self.columns, |column| {
                    if column < cut { 1.0 } else { sign }
                })?;
                row.widen(problem)?;
                let entries = row.p.iter().zip(problem.y(row.index, 0..row.slopes.len()));
                gain -= sign
                    * entries
                        .map(|(&p, &y)| channel.score(p, y, row.tau).log_evidence)
                        .sum::<f64>();
            }
        }
        Ok(gain)
    }

    fn gain_from_prior(&self, prior: &dyn Prior, blocks: Range<usize>) -> f64 {
        let mut gain = 0.0;
        if prior.is_symmetric() {
            return gain;
        }
        for column in &self.columns[blocks] {
            for &r in &column.r {
                gain += prior.posterior(-r, column.f).log_partition
                    - prior.posterior(r, column.f).log_partition;
                if gain.abs() > CERTAIN {
                    return CERTAIN.copysign(gain);
                }
            }
        }
        gain
    }
}
