//! Density evolution of belief propagation on a large sparse plan of pools.
//!
//! Each law of messages is held as a population of draws. An iteration renews only a part of each, since
//! renewing all at once would ring.

use std::collections::HashMap;
use std::ops::Range;

use glm_core::Channel;
use glm_core::counting::{add_item, chances, likelihoods, log_chance, none, weigh};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Binomial;
use rayon::prelude::*;
use sc_design::Coupling;

/// The draws in all populations of one kind, and the fewest in one.
const DRAWS: [usize; 2] = [80_000, 8000];
/// The bound on one message.
const MOST_RATIO: f64 = 1e9;
/// The error has come to rest once its least value has not fallen by this share for so many iterations.
const STILL: (f64, usize) = (1e-2, 30);
/// The parts of a population that are renewed in turn.
const PARTS: usize = 4;
/// The draws that one thread makes at a time.
const BATCH: usize = 1000;

/// Items in a plan of any size.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// The chance that an item is positive.
    pub prevalence: f64,
    /// The law of a test, given the positives in its pool.
    pub channel: &'a dyn Channel,
    /// How each item's pools are spread.
    pub coupling: &'a Coupling,
    /// The pools that each item joins.
    pub splits: usize,
    /// Tests for each item.
    pub delta: f64,
}

/// What belief propagation achieves.
#[derive(Clone, Debug)]
pub struct Errors {
    /// The mean squared error of the chances at rest. Like the rates, it is good to a few parts in a hundred.
    pub mse: f64,
    /// The same from the start and after each iteration.
    pub trace: Vec<f64>,
    /// The share of the negative items that are judged positive.
    pub false_positive_rate: f64,
    /// The share of the positive items that are judged negative.
    pub false_negative_rate: f64,
    /// Whether the evolution came to rest.
    pub has_settled: bool,
}

/// For each row block, the messages of negative items and those of positive ones.
type Populations<T> = Vec<[Vec<T>; 2]>;

fn pick<T: Copy>(population: &[T], rng: &mut Xoshiro256PlusPlus) -> T {
    population[rng.random_range(0..population.len())]
}

/// `count` draws, made in batches that each have a stream of their own.
fn in_batches<T: Send>(
    count: usize,
    rng: &mut Xoshiro256PlusPlus,
    batch: impl Fn(Range<usize>, &mut Xoshiro256PlusPlus) -> Vec<T> + Sync,
) -> Vec<T> {
    let firsts = (0..count).step_by(BATCH);
    let streams = Vec::from_iter(firsts.map(|first| (first, Xoshiro256PlusPlus::from_rng(rng))));
    (streams.into_par_iter())
        .flat_map_iter(|(first, mut rng)| batch(first..count.min(first + BATCH), &mut rng))
        .collect()
}

fn entropy(chances: impl IntoIterator<Item = f64>) -> f64 {
    chances
        .into_iter()
        .filter(|&chance| chance > 0.0)
        .map(|chance| -chance * chance.ln())
        .sum()
}

impl Plan<'_> {
    /// The column blocks of a row block, each with its part of a pool's mean size.
    fn sources(&self, row: usize) -> Vec<(usize, f64)> {
        let per_pool = self.splits as f64 / (self.delta * self.coupling.row_shares()[row]);
        let parts = self.coupling.base().row(row).iter();
        parts
            .map(|&(column, weight)| {
                (
                    column,
                    weight * self.coupling.column_shares()[column] * per_pool,
                )
            })
            .collect()
    }

    /// The mean size of a row block's pools.
    pub fn pool_size(&self, row: usize) -> f64 {
        self.sources(row).iter().map(|source| source.1).sum()
    }

    /// The product of what an item of a column block hears, but for one message from the row block `skipped`.
    fn heard(
        &self,
        ratios: &Populations<f64>,
        (column, state): (usize, usize),
        skipped: Option<usize>,
        rng: &mut Xoshiro256PlusPlus,
    ) -> f64 {
        // The splits lie at even steps through the column's weights, and one of them is at the skipped row.
        let own = &self.coupling.base().columns()[column];
        let (before, width) = skipped.map_or((0.0, 1.0), |row| {
            (
                own.weights[..row - own.first_row].iter().sum(),
                own.weights[row - own.first_row],
            )
        });
        let (start, step) = (
            before + width * rng.random::<f64>(),
            (self.splits as f64).recip(),
        );
        let messages = (usize::from(skipped.is_some())..self.splits).map(|split| {
            let place = start + split as f64 * step;
            let mut left = place - f64::from(place >= 1.0);
            let row = own.entries().find(|&(_, weight)| {
                left -= weight;
                left < 0.0
            });
            pick(
                &ratios[row.map_or(own.rows().end - 1, |row| row.0)][state],
                rng,
            )
        });
        messages.product()
    }

    /// What a part of a row block's tests say, given what they hear from the others' `ratios`.
    fn answers(&self, ratios: &Populations<f64>, row: usize, iteration: usize) -> [Vec<f64>; 2] {
        let (rng, sources, size) = (
            &mut Xoshiro256PlusPlus::seed_from_u64((iteration * ratios.len() + row) as u64),
            self.sources(row),
            self.pool_size(row),
        );
        let (count, odds) = (
            ratios[row][0].len() / PARTS,
            self.prevalence / (1.0 - self.prevalence),
        );
        let columns = sources.iter().flat_map(|&(column, part)| {
            std::iter::repeat_n(column, (count as f64 * part / size).ceil() as usize)
        });
        let columns = Vec::from_iter(columns);
        let items = [0, 1].map(|state| {
            in_batches(columns.len(), rng, |places, rng| {
                let heard = |&column| self.heard(ratios, (column, state), Some(row), rng);
                Vec::from_iter(
                    columns[places]
                        .iter()
                        .map(heard)
                        .map(|ratio| chances(odds * ratio)),
                )
            })
        });
        let answers = in_batches(count, rng, |places, rng| {
            let tables = &mut HashMap::new();
            places
                .map(|_| self.answer(size, &items, tables, rng))
                .collect()
        });
        let (negative, positive) = answers.into_iter().map(<(f64, f64)>::from).unzip();
        [negative, positive]
    }

    /// What one test says to a negative item and to a positive one. Its pool has about this `size`, and
    /// is filled from the negative and the positive `items`. `tables` keeps the likelihoods of each y.
    fn answer(
        &self,
        size: f64,
        items: &[Vec<[f64; 2]>; 2],
        tables: &mut HashMap<u64, Vec<f64>>,
        rng: &mut Xoshiro256PlusPlus,
    ) -> [f64; 2] {
        let others = (size - 1.0 + rng.random::<f64>()).max(0.0) as u64;
        let positives = Binomial::new(others, self.prevalence).map_or(0, |law| rng.sample(law));
        let mut y = [0.0; 2];
        (self.channel).sample(rng, &[positives as f64, positives as f64 + 1.0], &mut y);
        let lengths = y.map(|y| {
            tables
                .entry(y.to_bits())
                .or_insert_with(|| likelihoods(self.channel, y, size as usize + 1))
                .len()
        });
        let mut law = none(lengths[0].max(lengths[1]));
        for (items, count) in items.iter().zip([others - positives, positives]) {
            (0..count).for_each(|_| add_item(&mut law, pick(items, rng)));
        }
        y.map(|y| {
            // A shorter table ends in 0, so the counts beyond it weigh nothing.
            let [negative, positive] = weigh(&law, &tables[&y.to_bits()]);
            if negative == positive {
                1.0
            } else {
                (positive / negative).clamp(MOST_RATIO.recip(), MOST_RATIO)
            }
        })
    }

    /// The error, and the rates of false positives and false negatives.
    fn errors(&self, ratios: &Populations<f64>, iteration: usize) -> [f64; 3] {
        let (p, count, mut totals) = (self.prevalence, ratios[0][0].len() / 2, [0.0; 3]);
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(!(iteration as u64));
        for (column, share) in self.coupling.column_shares().iter().enumerate() {
            // Positive items show a negative one's rare errors too, each weighted by its likelihood.
            let heard = in_batches(count, rng, |places, rng| {
                Vec::from_iter(places.map(|_| self.heard(ratios, (column, 1), None, rng)))
            });
            for ratio in heard {
                let [negative, positive] = chances(ratio * p / (1.0 - p));
                let terms = [
                    p * negative,
                    if positive > 0.5 { ratio.recip() } else { 0.0 },
                    f64::from(positive <= 0.5),
                ];
                totals
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(total, term)| *total += share * term / count as f64);
            }
        }
        totals
    }

    /// Evolves the messages, for at most `limit` iterations and while `goes_on`.
    pub fn evolve(&self, limit: usize, goes_on: impl Fn() -> bool) -> Errors {
        let rows = self.coupling.base().row_count();
        let mut ratios: Populations<f64> =
            vec![[(); 2].map(|()| vec![1.0; (DRAWS[0] / rows).max(DRAWS[1])]); rows];
        let mut errors = self.errors(&ratios, 0);
        let mut recent = vec![errors];
        let (mut trace, mut mark) = (vec![errors[0]], (errors[0], 0));
        while trace.len() <= limit && trace.len() <= mark.1 + STILL.1 && goes_on() {
            let news: Vec<_> = (0..rows)
                .into_par_iter()
                .map(|row| self.answers(&ratios, row, trace.len()))
                .collect();
            for (old, new) in ratios.iter_mut().flatten().zip(news.iter().flatten()) {
                old[trace.len() % PARTS * new.len()..][..new.len()].copy_from_slice(new);
            }
            errors = self.errors(&ratios, trace.len());
            recent.push(errors);
            if errors[0] < (1.0 - STILL.0) * mark.0 && mark.0 > 1e-12 {
                mark = (errors[0], trace.len());
            }
            trace.push(errors[0]);
        }
        let has_settled = trace.len() > mark.1 + STILL.1;
        let recent = &recent[if has_settled {
            mark.1 + 1
        } else {
            trace.len() - 1
        }..];
        let [mse, false_positive_rate, false_negative_rate] = [0, 1, 2]
            .map(|kind| recent.iter().map(|own| own[kind]).sum::<f64>() / recent.len() as f64);
        Errors {
            mse,
            trace,
            false_positive_rate,
            false_negative_rate,
            has_settled,
        }
    }

    /// The tests for each item below which no plan can find every positive: an item's entropy, over the
    /// most that a test can tell. A count tells at most its own entropy, in pools of this plan's size.
    pub fn counting_bound(&self) -> f64 {
        let binary = |chance: f64| entropy([chance, 1.0 - chance]);
        let told = if self.channel.is_yes_or_no() {
            let [empty, any] = [0, 1].map(|count| log_chance(self.channel, 1.0, count).exp());
            let information = |share: f64| {
                binary(share * any + (1.0 - share) * empty)
                    - share * binary(any)
                    - (1.0 - share) * binary(empty)
            };
            (0..=1000)
                .map(|step| information(f64::from(step) / 1000.0))
                .fold(0.0, f64::max)
        } else {
            let sizes = (0..self.coupling.base().row_count())
                .map(|row| self.pool_size(row).ceil() as usize);
            let size = sizes.max().unwrap_or(1);
            let mut law = none(size + 1);
            (0..size).for_each(|_| add_item(&mut law, [1.0 - self.prevalence, self.prevalence]));
            entropy(law)
        };
        binary(self.prevalence) / told
    }
}
