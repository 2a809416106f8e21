//! The posterior of a group of items itself: summed if they are few, and else sampled.

use rand::{RngExt, SeedableRng};

use super::graph::Graph;
use crate::methods::random::{Generator, accepts};

/// The powers of the likelihood in the chains. The hot ones cross between explanations.
const POWERS: [f64; 5] = [1.0, 0.7, 0.5, 0.35, 0.25];
/// An impossible count costs this much more, for each item that it is out by, than a positive item does.
const PENALTY: f64 = 4.0;
/// The transfers that one chain visits, and the fewest and the most sweeps that this may come to.
const EFFORT: usize = 150_000;
const SWEEPS: [usize; 2] = [200, 600];

/// A test's log-likelihood of one count, and how far that count is from a possible one.
type Cost = (f64, i32);

/// The cost of each count of each test, up to its size.
fn costs(graph: &Graph<'_>) -> Vec<Vec<Cost>> {
    let of_test = |(test, likelihoods): (usize, &&[f64])| {
        let first = likelihoods.iter().position(|&own| own > 0.0).unwrap_or(0);
        let last = likelihoods.iter().rposition(|&own| own > 0.0).unwrap_or(0);
        let cost = |count: usize| {
            let nearest = count.clamp(first, last);
            let is_listed = count > last && last + 1 == likelihoods.len();
            (
                likelihoods[nearest].max(f64::MIN_POSITIVE).ln(),
                if is_listed {
                    0
                } else {
                    count.abs_diff(nearest) as i32
                },
            )
        };
        (0..=graph.members.range(test).len()).map(cost).collect()
    };
    graph.likelihoods.iter().enumerate().map(of_test).collect()
}

/// Which items are positive.
#[derive(Clone)]
struct State<'a> {
    graph: &'a Graph<'a>,
    costs: &'a [Vec<Cost>],
    is_positive: Vec<bool>,
    counts: Vec<usize>,
    total: Cost,
}

impl<'a> State<'a> {
    fn empty(graph: &'a Graph<'a>, costs: &'a [Vec<Cost>]) -> Self {
        let total = costs.iter().fold((0.0, 0), |total, own| {
            (total.0 + own[0].0, total.1 + own[0].1)
        });
        Self {
            graph,
            costs,
            is_positive: vec![false; graph.items.len()],
            counts: vec![0; costs.len()],
            total,
        }
    }

    /// What flipping an item would add to the total.
    fn change(&self, item: usize) -> Cost {
        self.graph.tests.get(item).fold((0.0, 0), |change, test| {
            let (costs, count) = (&self.costs[test], self.counts[test]);
            let (old, new) = (
                costs[count],
                costs[if self.is_positive[item] {
                    count - 1
                } else {
                    count + 1
                }],
            );
            (change.0 + new.0 - old.0, change.1 + new.1 - old.1)
        })
    }

    fn flip(&mut self, item: usize, change: Cost) {
        self.total = (self.total.0 + change.0, self.total.1 + change.1);
        self.is_positive[item] ^= true;
        for test in self.graph.tests.get(item) {
            self.counts[test] = if self.is_positive[item] {
                self.counts[test] + 1
            } else {
                self.counts[test] - 1
            };
        }
    }

    /// What flipping an item would add to the log-prior.
    fn lean(&self, item: usize, log_odds: f64) -> f64 {
        if self.is_positive[item] {
            -log_odds
        } else {
            log_odds
        }
    }

    /// Offers each item a flip, and the items of some pools a swap, under a tempered likelihood.
    fn sweep(&mut self, log_odds: f64, weigh: impl Fn(Cost) -> f64, rng: &mut Generator) {
        for item in 0..self.is_positive.len() {
            let change = self.change(item);
            // Offering only most flips keeps an item with even odds from flipping at every sweep.
            if accepts(
                rng,
                (weigh(change) + self.lean(item, log_odds)).min(0.0) - 0.1,
            ) {
                self.flip(item, change);
            }
        }
        let members = &self.graph.members;
        for test in (0..members.count()).filter(|&test| members.range(test).len() > 1) {
            let [own, other] =
                [(); 2].map(|()| members.all[rng.random_range(members.range(test))] as usize);
            if self.is_positive[own] != self.is_positive[other] {
                let first = self.change(own);
                self.flip(own, first);
                let second = self.change(other);
                match accepts(rng, weigh((first.0 + second.0, first.1 + second.1))) {
                    true => self.flip(other, second),
                    false => self.flip(own, (-first.0, -first.1)),
                }
            }
        }
    }
}

/// Each item's chance, over all sets of positives; `None` if no set could give the results.
pub(super) fn summed(graph: &Graph<'_>, log_odds: f64) -> Option<Vec<f64>> {
    let costs = costs(graph);
    let (mut state, mut log_prior) = (State::empty(graph, &costs), 0.0);
    let (mut sums, mut total, mut top) = (vec![0.0; graph.items.len()], 0.0, f64::NEG_INFINITY);
    // Gray's code reaches every set by flipping one item at a time.
    for step in 0..1usize << graph.items.len() {
        if step > 0 {
            let item = step.trailing_zeros() as usize;
            log_prior += state.lean(item, log_odds);
            state.flip(item, state.change(item));
        }
        let log_weight = log_prior + state.total.0;
        if state.total.1 > 0 || log_weight < top - 40.0 {
            continue;
        } else if log_weight > top {
            let shrink = (std::mem::replace(&mut top, log_weight) - log_weight).exp();
            sums.iter_mut()
                .chain([&mut total])
                .for_each(|sum| *sum *= shrink);
        }
        let weight = (log_weight - top).exp();
        total += weight;
        sums.iter_mut()
            .zip(&state.is_positive)
            .for_each(|(sum, &own)| *sum += weight * f64::from(own));
    }
    (total > 0.0).then(|| sums.iter().map(|sum| sum / total).collect())
}

/// The same by parallel tempering, from the likelier side of each of the `first` chances; `None` if
/// too few sets were met that could give the results.
pub(super) fn sampled(
    graph: &Graph<'_>,
    log_odds: f64,
    first: &[f64],
    (effort, seed): (usize, u64),
) -> Option<Vec<f64>> {
    let (costs, rng) = (costs(graph), &mut Generator::seed_from_u64(seed));
    let mut start = State::empty(graph, &costs);
    (0..first.len())
        .filter(|&item| first[item] > 0.5)
        .for_each(|item| start.flip(item, start.change(item)));
    let height = |(log_likelihood, distance): Cost| {
        log_likelihood - (PENALTY + log_odds.abs()) * f64::from(distance)
    };
    let (mut chains, mut sums, mut count) = (vec![start; POWERS.len()], vec![0.0; first.len()], 0);
    let sweeps = effort * (EFFORT / graph.tests.all.len().max(1)).clamp(SWEEPS[0], SWEEPS[1]);
    for sweep in 0..sweeps {
        for (chain, power) in chains.iter_mut().zip(POWERS) {
            chain.sweep(log_odds, |cost| power * height(cost), rng);
        }
        for cold in (sweep % 2..POWERS.len() - 1).step_by(2) {
            if accepts(
                rng,
                (POWERS[cold] - POWERS[cold + 1])
                    * (height(chains[cold + 1].total) - height(chains[cold].total)),
            ) {
                chains.swap(cold, cold + 1);
            }
        }
        let cold = &chains[0];
        if sweep >= sweeps / 8 && cold.total.1 == 0 {
            count += 1;
            // An item's chance given the others has less noise than its own state.
            for (item, sum) in sums.iter_mut().enumerate() {
                let (change, distance) = cold.change(item);
                let flipped = if distance > 0 {
                    0.0
                } else {
                    (1.0 + (-change - cold.lean(item, log_odds)).exp()).recip()
                };
                *sum += if cold.is_positive[item] {
                    1.0 - flipped
                } else {
                    flipped
                };
            }
        }
    }
    (count > sweeps / 8).then(|| sums.iter().map(|sum| sum / count as f64).collect())
}
