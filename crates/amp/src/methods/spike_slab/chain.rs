//! One Markov chain.

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Gamma};

use super::axes::padded;
use super::groups::Sketches;
use super::record::{Record, State};
use super::scan::Scan;
use super::target::{Ratios, Target};
use crate::methods::random::{Generator, accepts, normal};

/// The groups are drawn again after this many sweeps.
const REGROUPING: usize = 12;
/// The deviations of a step in a ratio's logarithm: from a posterior on many rows to the prior.
const STRIDES: [f64; 3] = [0.25, 0.8, 2.5];
/// The prior on the share of active entries falls away beyond about this many of them, or beyond this share
/// of the rows, which could tell no more apart.
const MANY_ACTIVE: f64 = 100.0;
const ROWS_SHARE: f64 = 0.2;

pub(super) struct Chain {
    slabs: Vec<f64>,
    state: State,
    rng: Generator,
}

impl Chain {
    pub fn new(target: &Target<'_>, ratios: Ratios, seed: u64) -> Self {
        Self {
            slabs: vec![0.0; target.axes.gains.len()],
            state: State {
                ratios,
                noise: 1.0,
                active: Vec::new(),
                residual: Vec::new(),
            },
            rng: Generator::seed_from_u64(seed),
        }
    }

    /// Sweeps, and keeps the state of every `thinning`-th sweep.
    pub fn run(
        &mut self,
        target: &Target<'_>,
        sketches: &Sketches,
        sweeps: usize,
        thinning: usize,
    ) -> Record {
        let (mut record, mut groups, n) = (Record::new(&target.axes), Vec::new(), self.slabs.len());
        for sweep in 0..sweeps {
            if sweep % REGROUPING == 0 {
                groups = sketches.groups(&mut self.rng);
            }
            let active = Vec::from_iter((0..n).filter(|&index| self.slabs[index] != 0.0));
            // With many active entries this step costs more than the rest, and is taken less often.
            let is_due = self.rng.random::<f64>() * (active.len().pow(2) as f64) < (8 * n) as f64;
            let redrawn = (sweep == 0 || is_due)
                .then(|| self.redraw_sizes(target, &active))
                .flatten();
            self.state.set_slabs(
                target,
                active
                    .iter()
                    .map(|&index| (index, self.slabs[index]))
                    .collect(),
            );
            match redrawn {
                Some((means, score)) => {
                    let mut expected = self.state.clone();
                    expected.set_slabs(target, active.iter().copied().zip(means).collect());
                    record.add(target, &expected);
                    record.scores.push(score);
                }
                None => record.add(target, &self.state),
            }
            if (sweeps - 1 - sweep).is_multiple_of(thinning) {
                record.states.push(self.state.clone());
            }
            self.scan(target, &groups, &mut record.chances);
        }
        record
    }

    /// Redraws the ratios, the noise and the slabs, given which entries are active. Gives the slabs'
    /// means, and the log density of the ratios and the active entries.
    fn redraw_sizes(&mut self, target: &Target<'_>, active: &[usize]) -> Option<(Vec<f64>, f64)> {
        let (rng, ratios) = (&mut self.rng, &mut self.state.ratios);
        let mut coloured = target.colour(active, ratios.spike);
        let Some(mut slabs) = target.slabs(&coloured, *ratios) else {
            // New weights or new entries have put the ratios beyond rounding.
            *ratios = Ratios {
                spike: 0.1 * ratios.spike,
                slab: 0.1 * ratios.slab,
            };
            return None;
        };
        // The slab alone, and then the spike with or without it: that is, the noise or the spike.
        for moves_spike in [false, true] {
            let factor = (STRIDES[rng.random_range(0..STRIDES.len())] * normal(rng)).exp();
            let next = Ratios {
                spike: ratios.spike * if moves_spike { factor } else { 1.0 },
                slab: ratios.slab
                    * if !moves_spike || rng.random() {
                        factor
                    } else {
                        1.0
                    },
            };
            let recoloured = moves_spike.then(|| target.colour(active, next.spike));
            let tried = target.slabs(recoloured.as_ref().unwrap_or(&coloured), next);
            if let Some(tried) = tried.filter(|tried| accepts(rng, tried.score - slabs.score)) {
                (*ratios, slabs, coloured) = (next, tried, recoloured.unwrap_or(coloured));
            }
        }
        let law = Gamma::new(0.5 * target.freedom, 2.0).ok()?;
        self.state.noise = target
            .noise
            .unwrap_or_else(|| slabs.misfit / rng.sample(law));
        let deviation = self.state.noise.sqrt();
        let mut values = Mat::from_fn(active.len(), 2, |place, is_drawn| {
            slabs.pulls[(place, 0)]
                + if is_drawn == 1 {
                    deviation * normal(rng)
                } else {
                    0.0
                }
        });
        slabs
            .factor
            .L()
            .transpose()
            .solve_upper_triangular_in_place(values.as_mut());
        (active.iter().zip(values.col_as_slice(1)))
            .for_each(|(&index, &value)| self.slabs[index] = value);
        Some((values.col_as_slice(0).to_vec(), slabs.score))
    }

    fn scan(&mut self, target: &Target<'_>, groups: &[Vec<usize>], chances: &mut [f64]) {
        let (state, n) = (&self.state, self.slabs.len() as f64);
        let count = state.active.len() as f64;
        let law = Beta::new(
            0.5 + count,
            1.0 + n / MANY_ACTIVE.min(ROWS_SHARE * target.freedom) + n - count,
        );
        let share: f64 = self.rng.sample(law.expect("both counts are positive"));
        let mut scan = Scan {
            axes: &target.axes,
            slabs: &mut self.slabs,
            residual: padded(state.left(&target.axes, 1.0)),
            precisions: padded(state.precisions(&target.axes)),
            sums: Default::default(),
            noise: state.noise,
            ratio: state.ratios.slab,
            log_odds: share.ln() - (-share).ln_1p(),
        };
        for group in groups {
            scan.sweep(group, chances, &mut self.rng);
        }
    }
}
