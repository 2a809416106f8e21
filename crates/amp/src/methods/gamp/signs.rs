//! Signs under a channel that cannot see them.
//!
//! The two fronts of a wave can lock on to x and −x. Where they meet, the rows that span the wall
//! do not fit; where they do not meet, only the prior can tell which one is right. Both are weighed
//! here, as the log-likelihood gained by flipping every block on one side of a cut. For a complex
//! signal the flip is a turn by any angle.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use glm_core::simd::squared_distance;
use glm_core::{Channel, Field, Prior};
use rayon::prelude::*;
use sensing::Tile;

use super::column::Column;
use super::output::{gather, respond};
use super::turn::Turn;
use crate::Result;
use crate::method::LOST;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::blend;

/// A log-likelihood ratio that leaves no doubt, so that a sum can stop there.
const CERTAIN: f64 = 60.0;

/// Angles tried around the circle, and the most times that the step is then halved.
const ANGLES: usize = 8;
const REFINEMENTS: usize = 50;
/// A row block whose τ had to be widened more than this does not fit.
const FITTING_WIDENING: f64 = 4.0;

/// Column blocks that could be flipped together.
pub(super) struct Flip {
    pub blocks: Range<usize>,
    pub turn: Turn,
    /// The log-likelihood that it would gain.
    pub gain: f64,
}

/// The blocks of a run, whose signs are in question.
pub(super) struct Signs<'a> {
    pub problem: &'a Problem<'a>,
    pub rows: &'a [Row],
    pub columns: &'a [Column],
}

impl Signs<'_> {
    /// Every flip worth weighing; none unless the model is a sign-blind Bayes one.
    pub fn flips(&self) -> Result<Vec<Flip>> {
        let Some((prior, channel)) = self
            .problem
            .model
            .bayes()
            .filter(|model| model.1.is_symmetric())
        else {
            return Ok(Vec::new());
        };
        let count = self.columns.len();
        // Within a stretch of blocks that know little, one cut is as good as the next.
        let is_lost = |column: &Column| column.mse > LOST * self.problem.variance;
        let is_inside = |cut: usize| cut > 1 && self.columns[cut - 2..=cut].iter().all(is_lost);
        let loose = (1..count)
            .into_par_iter()
            .filter(|&cut| !(is_inside(cut) || self.is_locked(cut)));
        let cuts = loose.map(|cut| Ok((cut, self.gains_from_rows(channel, cut)?)));
        let mut cuts = cuts.collect::<Result<Vec<_>>>()?;
        cuts.push((count, vec![(Turn::HALF, 0.0)]));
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
                !(blocks.is_empty() || self.problem.model.is_mirrored() && blocks.start == 0)
            };
            let sides = sides.into_iter().filter(|side| counts(&side.0));
            for (blocks, from_prior) in sides {
                flips.extend(from_rows.iter().map(|&(turn, gain)| Flip {
                    blocks: blocks.clone(),
                    turn,
                    gain: gain + from_prior,
                }));
            }
        }
        Ok(flips)
    }

    /// What the chance of a wrong sign adds to the expected MSE.
    pub fn risk(&self) -> Result<f64> {
        let flips: Vec<_> = self
            .flips()?
            .into_iter()
            .filter(|flip| flip.gain > -CERTAIN / 2.0)
            .collect();
        if flips.is_empty() {
            return Ok(0.0);
        }
        let distances = self.columns.iter().enumerate().map(|(block, column)| {
            let mut r: Vec<f64> = column.r.iter().map(|r| -r).collect();
            let (mut flipped, mut variances) =
                (vec![0.0; r.len()], vec![0.0; column.variances.len()]);
            let tile = Tile {
                field: self.problem.field,
                start: 0,
                input: &mut r,
                output: &mut flipped,
                derivative: &mut variances,
            };
            self.problem.denoise(block, tile, column.level())?;
            Ok(squared_distance(&flipped, &column.estimate) / self.problem.layout.n() as f64)
        });
        let distances = distances.collect::<Result<Vec<f64>>>()?;
        let total: f64 = distances.iter().sum();
        let risks = flips.into_iter().map(|flip| {
            let side: f64 = distances[flip.blocks].iter().sum();
            let error = if self.problem.model.is_mirrored() {
                side.min(total - side)
            } else {
                side
            };
            error * flip.turn.reach() / (1.0 + (-flip.gain).exp())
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
                row.slope * self.problem.row_variance(row.index, energy)
            };
            let clarity = seen(true).min(seen(false));
            // A small twist of phase leaves both sides clear, and shows only in the widening.
            let is_twisted =
                self.problem.field == Field::Complex && row.widening > FITTING_WIDENING;
            let fits = row.power < 2.0 * row.slope && !is_twisted;
            fits && clarity > 4.0 && clarity * row.slopes.len() as f64 > 4.0 * CERTAIN
        })
    }

    /// The log-likelihood of y gained by each turn of the blocks from `cut` on.
    fn gains_from_rows(&self, channel: &dyn Channel, cut: usize) -> Result<Vec<(Turn, f64)>> {
        let problem = &self.problem;
        let sides = self.rows_across(cut).map(|row| {
            let mut row = row.clone();
            let [left, right] = [true, false].map(|is_left| {
                gather(&mut row, problem, self.columns, |column| {
                    (column < cut) == is_left
                });
                row.p.clone()
            });
            (row, left, right)
        });
        let mut sides: Vec<_> = sides.collect();
        let mut evidence = |turn: Turn| -> Result<f64> {
            let mut total = 0.0;
            for (row, left, right) in &mut sides {
                row.p.copy_from_slice(right);
                turn.apply(&mut row.p);
                blend(&mut row.p, 1.0, left, 1.0);
                // Each turn is judged at the τ that suits it best.
                row.wanted_widening = None;
                respond(row, problem, self.columns)?;
                row.wanted_widening = None;
                if let Some(tau) = row.wider_tau(problem) {
                    row.score(problem, tau)?;
                }
                let sizes = row.p.chunks(problem.field.width());
                let sizes = sizes.map(|p| p.iter().map(|part| part * part).sum::<f64>().sqrt());
                for (place, (p, &y)) in sizes
                    .zip(problem.y(row.index, 0..row.slopes.len()))
                    .enumerate()
                {
                    total += channel.score(p, y, row.level().at(place)).log_evidence;
                }
            }
            Ok(total)
        };
        let unturned = evidence(Turn::NONE)?;
        let mut weigh = |angle: f64| Ok((Turn(angle), evidence(Turn(angle))? - unturned));
        if problem.field == Field::Real || problem.model.is_on_real_axis {
            return Ok(vec![weigh(PI)?]);
        }
        let mut step = TAU / ANGLES as f64;
        let turns = (1..ANGLES).map(|index| weigh(index as f64 * step));
        let mut turns = turns.collect::<Result<Vec<_>>>()?;
        for _ in 0..REFINEMENTS {
            step /= 2.0;
            let better =
                |best: (Turn, f64), next: &(Turn, f64)| if next.1 > best.1 { *next } else { best };
            let (Turn(best), gain) = turns.iter().fold((Turn::NONE, 0.0), better);
            let nearby = [weigh(best - step)?, weigh(best + step)?];
            turns.extend(nearby);
            if nearby.iter().all(|near| (near.1 - gain).abs() < 1.0) {
                break;
            }
        }
        Ok(turns)
    }

    fn gain_from_prior(&self, prior: &dyn Prior, blocks: Range<usize>) -> f64 {
        let mut gain = 0.0;
        if self.problem.model.is_mirrored() {
            return gain;
        }
        for column in &self.columns[blocks] {
            for (place, r) in column.r.chunks(self.problem.field.width()).enumerate() {
                let ([r, _], f) = self.problem.model.for_prior(r, column.level().at(place));
                // Beyond this precision the two logarithms would differ only by their rounding.
                let blur = (1e8 / (f * self.problem.power()).abs()).min(1.0);
                let (r, f) = (r * blur, f * blur);
                gain += prior.posterior(-r, f).log_partition - prior.posterior(r, f).log_partition;
                if gain.abs() > CERTAIN {
                    return CERTAIN.copysign(gain);
                }
            }
        }
        gain
    }
}
