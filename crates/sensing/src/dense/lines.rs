//! Products with a matrix that is stored as contiguous lines, be they its rows or its columns.

use glm_core::simd::dispatch;
use rayon::prelude::*;

use crate::real::Real;
use crate::{Result, Tile, Update};

/// Lines that share each load of the vector.
const GROUP: usize = 4;
const LANES: usize = 16;
/// Lines are taken this many bytes at a time, so that their second use finds them in cache.
const TILE_BYTES: usize = 128 << 10;
/// A thread's share is at least this many entries, and there are at most `MAX_PARTS` shares.
const PART_ENTRIES: usize = 1 << 20;
const MAX_PARTS: usize = 32;

/// Consecutive lines of `length` entries each.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a, E> {
    pub entries: &'a [E],
    pub length: usize,
}

#[inline(always)]
fn dot_group<E: Copy, T: Real + From<E>, const G: usize>(lines: &[E], vector: &[T]) -> [T; G] {
    let (chunks, rest) = vector.as_chunks::<LANES>();
    let lines: [&[E]; G] =
        std::array::from_fn(|line| &lines[line * vector.len()..][..vector.len()]);
    let mut sums = [[T::zero(); LANES]; G];
    for (index, chunk) in chunks.iter().enumerate() {
        for line in 0..G {
            let entries = &lines[line].as_chunks::<LANES>().0[index];
            for lane in 0..LANES {
                sums[line][lane] =
                    <T as From<E>>::from(entries[lane]).mul_add(chunk[lane], sums[line][lane]);
            }
        }
    }
    // Hiding the sums keeps the compiler from laying out the loop above to suit the reduction.
    let sums = std::hint::black_box(sums);
    let mut totals = [T::zero(); G];
    for line in 0..G {
        for (&entry, &value) in lines[line][chunks.len() * LANES..].iter().zip(rest) {
            totals[line] += <T as From<E>>::from(entry) * value;
        }
        for sum in sums[line] {
            totals[line] += sum;
        }
    }
    totals
}

#[inline(always)]
fn add_group<E: Copy, T: Real + From<E>, const G: usize>(
    lines: &[E],
    weights: [f64; G],
    sum: &mut [T],
) {
    let (weights, length) = (weights.map(T::narrow), sum.len());
    let lines: [&[E]; G] = std::array::from_fn(|line| &lines[line * length..][..length]);
    for index in 0..length {
        let mut total = sum[index];
        for line in 0..G {
            total = <T as From<E>>::from(lines[line][index]).mul_add(weights[line], total);
        }
        sum[index] = total;
    }
}

impl<E: Copy + Sync> Lines<'_, E> {
    fn slice(self, first: usize, count: usize) -> Self {
        Self {
            entries: &self.entries[first * self.length..][..count * self.length],
            ..self
        }
    }

    /// The lines in one thread's share. It depends on the matrix alone, never on the thread count.
    fn part_size(self) -> usize {
        let count = self.entries.len() / self.length;
        let parts = (self.entries.len() / PART_ENTRIES)
            .clamp(1, MAX_PARTS)
            .next_power_of_two();
        count.div_ceil(parts).next_multiple_of(GROUP)
    }

    fn dots_in_turn<T: Real + From<E>>(self, vector: &[T], products: &mut [f64]) {
        dispatch(
            #[inline(always)]
            || {
                let (groups, rest) = products.as_chunks_mut::<GROUP>();
                let (whole, last) = self.entries.split_at(groups.len() * GROUP * self.length);
                for (lines, products) in whole.chunks(GROUP * self.length).zip(groups) {
                    *products = dot_group::<E, T, GROUP>(lines, vector).map(Into::into);
                }
                for (line, product) in last.chunks(self.length).zip(rest) {
                    *product = dot_group::<E, T, 1>(line, vector)[0].into();
                }
            },
        );
    }

    fn add_in_turn<T: Real + From<E>>(self, weights: &[f64], sum: &mut [T]) {
        dispatch(
            #[inline(always)]
            || {
                let (groups, rest) = weights.as_chunks::<GROUP>();
                let (whole, last) = self.entries.split_at(groups.len() * GROUP * self.length);
                for (lines, &weights) in whole.chunks(GROUP * self.length).zip(groups) {
                    add_group(lines, weights, sum);
                }
                for (line, &weight) in last.chunks(self.length).zip(rest) {
                    add_group(line, [weight], sum);
                }
            },
        );
    }

    /// The product of each line with `vector`.
    pub fn dots<T: Real + From<E>>(self, vector: &[T], products: &mut [f64]) {
        let size = self.part_size();
        products
            .par_chunks_mut(size)
            .enumerate()
            .for_each(|(part, products)| {
                self.slice(part * size, products.len())
                    .dots_in_turn(vector, products);
            });
    }

    /// Sets `total` to the sum of the lines, each times its weight.
    pub fn combine<T: Real + From<E>>(self, weights: &[f64], total: &mut [f64]) {
        let size = self.part_size();
        let sums = weights.par_chunks(size).enumerate().map(|(part, weights)| {
            let mut sum = vec![T::zero(); self.length];
            self.slice(part * size, weights.len())
                .add_in_turn(weights, &mut sum);
            sum
        });
        add_up(&sums.collect::<Vec<_>>(), total);
    }

    /// [`dots`](Self::dots) into the tile's input, `update`, then [`combine`](Self::combine) with
    /// its output, reading the matrix from memory once.
    pub fn pass<T: Real + From<E>>(
        self,
        vector: &[T],
        tile: Tile<'_>,
        update: &Update<'_>,
        total: &mut [f64],
    ) -> Result<()> {
        let tile_size = (TILE_BYTES / (self.length * size_of::<E>()))
            .max(1)
            .next_multiple_of(GROUP);
        let (origin, width) = (tile.start, tile.field.width());
        let parts: Vec<_> = tile.chunks(self.part_size() / width).collect();
        let sums = parts.into_par_iter().map(|part| {
            let mut sum = vec![T::zero(); self.length];
            for mut tile in part.chunks(tile_size / width) {
                let lines = self.slice((tile.start - origin) * width, tile.input.len());
                lines.dots_in_turn(vector, tile.input);
                update(tile.reborrow())?;
                lines.add_in_turn(tile.output, &mut sum);
            }
            Ok(sum)
        });
        add_up(&sums.collect::<Result<Vec<_>>>()?, total);
        Ok(())
    }
}

fn add_up<T: Real>(sums: &[Vec<T>], total: &mut [f64]) {
    total.fill(0.0);
    for sum in sums {
        total
            .iter_mut()
            .zip(sum)
            .for_each(|(total, &part)| *total += part.into());
    }
}
