//! Gibbs steps on single entries: whether each is active, and where in its group an active one lies.

use glm_core::simd::dispatch;
use glm_core::special::{exp, larger, ln};
use rand::RngExt;

use super::axes::{Axes, LANES};
use super::groups::GROUP;
use crate::methods::random::{Generator, choose, normal};

/// The most entries of one group that are moved in a sweep.
const MOST_MOVES: usize = 2;

type Lanes = [f32; LANES];
type Members = [f64; GROUP];

pub(super) struct Scan<'a> {
    pub axes: &'a Axes<'a>,
    /// Each entry's slab, or 0.
    pub slabs: &'a mut [f64],
    /// The precision of each axis, and that times the residual, padded as the columns are.
    pub precisions: Vec<f32>,
    pub residual: Vec<f32>,
    pub noise: f64,
    /// The slab's variance over the noise's, and the prior's log odds on it.
    pub ratio: f64,
    pub log_odds: f64,
    /// Room for the partial sums of a group's products.
    pub sums: [Lanes; GROUP],
}

/// What y says of the slabs of one group.
struct Evidence {
    precisions: Members,
    /// Each one's posterior variance over the noise's, and the Occam factor of that.
    variances: Members,
    costs: Members,
    /// Each column's product with the weighted residual.
    pulls: Members,
}

/// For each of some columns, Σ `weight(entry)`·`vector` in an order that no instruction set changes.
#[inline(always)]
fn products(
    (axes, sums): (&Axes<'_>, &mut [Lanes; GROUP]),
    columns: &[usize],
    vector: &[f32],
    weight: impl Fn(f32) -> f32,
    out: &mut [f64],
) {
    for (sums, &index) in sums.iter_mut().zip(columns) {
        let mut lanes: Lanes = [0.0; LANES];
        for (a, b) in axes
            .padded(index)
            .as_chunks::<LANES>()
            .0
            .iter()
            .zip(vector.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                lanes[lane] = weight(a[lane]).mul_add(b[lane], lanes[lane]);
            }
        }
        *sums = lanes;
    }
    // Without this the compiler narrows the first loop's vectors to suit the second.
    for (out, lanes) in out
        .iter_mut()
        .zip(&std::hint::black_box(&*sums)[..columns.len()])
    {
        let eights: [f32; 8] =
            std::array::from_fn(|k| (lanes[k] + lanes[k + 16]) + (lanes[k + 8] + lanes[k + 24]));
        let fours: [f32; 4] = std::array::from_fn(|k| eights[k] + eights[k + 4]);
        *out = f64::from((fours[0] + fours[2]) + (fours[1] + fours[3]));
    }
}

impl Scan<'_> {
    /// Redraws each entry of a group, adds its chance of being active to `chances`, and then moves some
    /// of the active ones.
    pub fn sweep(&mut self, group: &[usize], chances: &mut [f64], rng: &mut Generator) {
        dispatch(
            #[inline(always)]
            || {
                let (mut precisions, mut pulls) = ([0.0; GROUP], [0.0; GROUP]);
                products(
                    (self.axes, &mut self.sums),
                    group,
                    &self.precisions,
                    |entry| entry * entry,
                    &mut precisions,
                );
                products(
                    (self.axes, &mut self.sums),
                    group,
                    &self.residual,
                    |entry| entry,
                    &mut pulls,
                );
                let (mut variances, mut costs) = (precisions, precisions);
                for place in 0..GROUP {
                    let narrowing = 1.0 + self.ratio * precisions[place];
                    (variances[place], costs[place]) =
                        (self.ratio / narrowing, 0.5 * ln(narrowing));
                }
                let evidence = Evidence {
                    precisions,
                    variances,
                    costs,
                    pulls,
                };
                self.visit(group, evidence, chances, rng);
            },
        );
    }

    /// The logarithm of each slab's Bayes factor.
    #[inline(always)]
    fn log_factors(&self, evidence: &Evidence, pulls: &Members) -> Members {
        let (mut factors, unit) = (*pulls, 0.5 / self.noise);
        for (place, factor) in factors.iter_mut().enumerate() {
            *factor = unit * *factor * *factor * evidence.variances[place] - evidence.costs[place];
        }
        factors
    }

    #[inline(always)]
    fn draw(&self, evidence: &Evidence, place: usize, pull: f64, rng: &mut Generator) -> f64 {
        let variance = evidence.variances[place];
        pull * variance + (variance * self.noise).sqrt() * normal(rng)
    }

    /// Adds `slab` times a column, weighted, to a residual.
    #[inline(always)]
    fn give_back(
        axes: &Axes<'_>,
        precisions: &[f32],
        index: usize,
        slab: f64,
        residual: &mut [f32],
    ) {
        let entries = axes.padded(index).iter().zip(precisions);
        (residual.iter_mut().zip(entries)).for_each(|(residual, (entry, precision))| {
            *residual += slab as f32 * entry * precision
        });
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: f64) {
        let old = std::mem::replace(&mut self.slabs[index], value);
        Self::give_back(
            self.axes,
            &self.precisions,
            index,
            old - value,
            &mut self.residual,
        );
    }

    /// An entry that stays active keeps its slab, which is as good a draw as any.
    #[inline(always)]
    fn visit(
        &mut self,
        group: &[usize],
        mut evidence: Evidence,
        chances: &mut [f64],
        rng: &mut Generator,
    ) {
        let mut next = 0;
        while next < group.len() {
            let mut pulls = evidence.pulls;
            (group.iter().enumerate()).for_each(|(place, &index)| {
                pulls[place] += evidence.precisions[place] * self.slabs[index]
            });
            let mut own = self.log_factors(&evidence, &pulls);
            own.iter_mut()
                .for_each(|own| *own = (1.0 + exp(-larger(*own + self.log_odds, -600.0))).recip());
            for (place, &index) in group.iter().enumerate().skip(next) {
                chances[index] += own[place];
                next = place + 1;
                let is_active = rng.random::<f64>() < own[place];
                if is_active != (self.slabs[index] != 0.0) {
                    let slab = if is_active {
                        self.draw(&evidence, place, pulls[place], rng)
                    } else {
                        0.0
                    };
                    self.set(index, slab);
                    products(
                        (self.axes, &mut self.sums),
                        &group[next..],
                        &self.residual,
                        |entry| entry,
                        &mut evidence.pulls[next..],
                    );
                    break;
                }
            }
        }
        self.relocate(group, &evidence, rng);
    }

    /// Lifts active entries, and puts each down anywhere in its group. Between columns that are
    /// nearly the same, a visit would hardly ever do that.
    #[inline(always)]
    fn relocate(&mut self, group: &[usize], evidence: &Evidence, rng: &mut Generator) {
        let mut active =
            Vec::from_iter((0..group.len()).filter(|&place| self.slabs[group[place]] != 0.0));
        for _ in 0..active.len().min(MOST_MOVES) {
            let pick = rng.random_range(0..active.len());
            let (from, mut lifted, mut pulls) = (active[pick], self.residual.clone(), [0.0; GROUP]);
            Self::give_back(
                self.axes,
                &self.precisions,
                group[from],
                self.slabs[group[from]],
                &mut lifted,
            );
            products(
                (self.axes, &mut self.sums),
                group,
                &lifted,
                |entry| entry,
                &mut pulls,
            );
            let mut weights = self.log_factors(evidence, &pulls);
            weights[group.len()..].fill(f64::MIN);
            (active.iter().filter(|&&place| place != from))
                .for_each(|&place| weights[place] = f64::MIN);
            let top = weights
                .iter()
                .fold(f64::MIN, |top, &weight| larger(weight, top));
            weights
                .iter_mut()
                .for_each(|weight| *weight = exp(larger(*weight - top, -600.0)));
            if let Some(to) = choose(rng, &weights, weights.iter().sum()).filter(|&to| to != from) {
                let slab = self.draw(evidence, to, pulls[to], rng);
                self.set(group[from], 0.0);
                self.set(group[to], slab);
                active[pick] = to;
            }
        }
    }
}
