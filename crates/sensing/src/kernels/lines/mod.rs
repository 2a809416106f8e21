//! Products with a matrix that is stored as contiguous lines, be they its rows or its columns.

mod kernel;

use rayon::prelude::*;

pub(crate) use self::kernel::{AHEAD, prefetch, prefetch_line};
use self::kernel::{GROUP, Strand, advance, group_size};
use crate::kernels::real::Real;
use crate::{Pass, Result, Tile};

/// Lines are taken this many bytes at a time, so that their second use finds them in cache.
const TILE_BYTES: usize = 128 << 10;
/// Many vectors do not stay in cache themselves, so each is used on at least this many lines.
const SHARED_LINES: usize = 24;
/// A thread's share is at least this many entries, and there are at most `MAX_PARTS` shares.
const PART_ENTRIES: usize = 1 << 19;
const MAX_PARTS: usize = 32;

/// What a line is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Real,
    /// Products conjugate the line, and sums do not.
    ComplexColumn,
    /// The other way round.
    ComplexRow,
}

/// Consecutive lines of `length` numbers each.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a, E> {
    pub entries: &'a [E],
    pub length: usize,
    pub kind: Kind,
}

impl Kind {
    /// The numbers in one entry, which is also the strands of one vector.
    fn width(self) -> usize {
        if self == Self::Real { 1 } else { 2 }
    }

    fn sign(self) -> f64 {
        if self == Self::ComplexRow { -1.0 } else { 1.0 }
    }

    /// Real vectors whose products with a line are the parts of its product with `vector`.
    fn split<T: Real>(self, vector: &[f64]) -> Vec<Vec<T>> {
        if self == Self::Real {
            return vec![vector.iter().map(|&value| T::narrow(value)).collect()];
        }
        let (pairs, sign) = (vector.as_chunks().0.iter(), self.sign());
        let real = pairs.clone().flat_map(|&[re, im]| [re, sign * im]);
        let imaginary = pairs.flat_map(|&[re, im]| [im, -sign * re]);
        vec![
            real.map(T::narrow).collect(),
            imaginary.map(T::narrow).collect(),
        ]
    }

    /// Adds the sums of one vector's strands to `total`.
    fn join<T: Real>(self, strands: &[Strand<'_, T>], total: &mut [f64]) {
        let Some(imaginary) = strands.get(1) else {
            let parts = total.iter_mut().zip(&strands[0].sum);
            return parts.for_each(|(total, &part)| *total += part.into());
        };
        let parts = (strands[0].sum.as_chunks().0.iter()).zip(imaginary.sum.as_chunks().0);
        for ([re, im], (&[a, b], &[c, d])) in total.as_chunks_mut().0.iter_mut().zip(parts) {
            *re += a.into() - self.sign() * d.into();
            *im += c.into() + self.sign() * b.into();
        }
    }
}

fn strand<T: Real>(vector: &[T], sum_length: usize) -> Strand<'_, T> {
    Strand {
        vector,
        products: Vec::new(),
        weights: Vec::new(),
        sum: vec![T::zero(); sum_length],
    }
}

fn take_products<T>(strands: &[Strand<'_, T>], values: &mut [f64]) {
    for (part, strand) in strands.iter().enumerate() {
        let places = values[part..].iter_mut().step_by(strands.len());
        places
            .zip(&strand.products)
            .for_each(|(place, &product)| *place = product);
    }
}

fn give_weights<T>(strands: &mut [Strand<'_, T>], values: &[f64]) {
    let width = strands.len();
    for (part, strand) in strands.iter_mut().enumerate() {
        strand.weights.clear();
        strand.weights.extend(values[part..].iter().step_by(width));
    }
}

impl<'a, E: Copy + Sync> Lines<'a, E> {
    /// The lines in one thread's share. It depends on the matrix alone, never on the thread count.
    fn part_size(self) -> usize {
        let count = self.entries.len() / self.length;
        let parts = (self.entries.len() / PART_ENTRIES)
            .clamp(1, MAX_PARTS)
            .next_power_of_two();
        count.div_ceil(parts).next_multiple_of(GROUP)
    }

    fn parts(self) -> rayon::slice::Chunks<'a, E> {
        self.entries.par_chunks(self.part_size() * self.length)
    }

    /// The product of each line with `vector`.
    pub fn dots<T: Real + From<E>>(self, vector: &[f64], products: &mut [f64]) {
        let vectors = self.kind.split::<T>(vector);
        let products = products.par_chunks_mut(self.part_size() * self.kind.width());
        self.parts().zip(products).for_each(|(lines, products)| {
            let mut strands: Vec<_> = vectors.iter().map(|vector| strand(vector, 0)).collect();
            advance((lines, &[]), self.length, &mut strands);
            take_products(&strands, products);
        });
    }

    /// Sets `total` to the sum of the lines, each times its weight.
    pub fn combine<T: Real + From<E>>(self, weights: &[f64], total: &mut [f64]) {
        let width = self.kind.width();
        let weights = weights.par_chunks(self.part_size() * width);
        let parts = self.parts().zip(weights).map(|(lines, weights)| {
            let mut strands: Vec<_> = (0..width).map(|_| strand::<T>(&[], self.length)).collect();
            give_weights(&mut strands, weights);
            advance((&[], lines), self.length, &mut strands);
            strands
        });
        total.fill(0.0);
        for strands in parts.collect::<Vec<_>>() {
            self.kind.join(&strands, total);
        }
    }

    /// For each pass: [`dots`](Self::dots) into its tile, its update, and then
    /// [`combine`](Self::combine). All of them together read the matrix from memory once.
    pub fn pass<T: Real + From<E>>(self, passes: Vec<Pass<'_>>) -> Result<()> {
        if passes.is_empty() {
            return Ok(());
        }
        let width = self.kind.width();
        let vectors: Vec<_> = (passes
            .iter()
            .flat_map(|pass| self.kind.split::<T>(pass.vector)))
        .collect();
        // Real lines may stand for a complex matrix, two to an entry.
        let entries_in = |lines: usize, tile: &Tile<'_>| lines * width / tile.field.width();
        let mut shares: Vec<_> = (0..self.parts().len()).map(|_| Vec::new()).collect();
        let mut totals = Vec::new();
        for Pass {
            tile,
            update,
            total,
            ..
        } in passes
        {
            let size = entries_in(self.part_size(), &tile);
            (shares.iter_mut().zip(tile.chunks(size)))
                .for_each(|(share, tile)| share.push((tile, update)));
            totals.push(total);
        }
        let tile_lines = (TILE_BYTES / (self.length * size_of::<E>()))
            .max(if vectors.len() > 2 { SHARED_LINES } else { 1 })
            .next_multiple_of(group_size::<E>(self.length, vectors.len()));
        let parts = self.parts().zip(shares).map(|(lines, share)| {
            let mut strands: Vec<_> = vectors
                .iter()
                .map(|vector| strand(vector, self.length))
                .collect();
            let tiles = share.into_iter().map(|(tile, update)| {
                let size = entries_in(tile_lines, &tile);
                (tile.chunks(size), update)
            });
            let (mut tiles, mut used) = (tiles.collect::<Vec<_>>(), &lines[..0]);
            for fresh in lines.chunks(tile_lines * self.length) {
                advance((fresh, used), self.length, &mut strands);
                for (strands, (tiles, update)) in strands.chunks_mut(width).zip(&mut tiles) {
                    let Some(mut tile) = tiles.next() else {
                        continue;
                    };
                    take_products(strands, tile.input);
                    update(tile.reborrow())?;
                    give_weights(strands, tile.output);
                }
                used = fresh;
            }
            advance((&[], used), self.length, &mut strands);
            Ok(strands)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        totals
            .into_par_iter()
            .enumerate()
            .for_each(|(index, total)| {
                total.fill(0.0);
                for strands in &parts {
                    self.kind.join(&strands[index * width..][..width], total);
                }
            });
        Ok(())
    }
}
