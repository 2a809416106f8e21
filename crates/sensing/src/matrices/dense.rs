use std::ops::Range;

use glm_core::Field;
use glm_core::simd::{dispatch, dot};
use rayon::prelude::*;

use super::entries::{Entries, Storage};
use crate::kernels::lines::{AHEAD, Kind, Lines, prefetch};
use crate::{Pass, Result};

/// Every entry of a matrix, in lines of `length` numbers.
#[derive(Clone)]
pub(super) struct Stored<'a> {
    pub entries: Entries<'a>,
    pub length: usize,
    pub field: Field,
    pub storage: Storage,
}

/// Evaluates an expression on the matrix's [`Lines`], whatever their type.
macro_rules! with_lines {
    ($stored:expr, $lines:ident => $body:expr) => {{
        let (length, kind) = ($stored.length, $stored.kind());
        match &$stored.entries {
            Entries::F32(entries) => {
                let $lines = Lines {
                    entries,
                    length,
                    kind,
                };
                $body
            }
            Entries::F64(entries) => {
                let $lines = Lines {
                    entries,
                    length,
                    kind,
                };
                $body
            }
        }
    }};
}

impl Stored<'_> {
    fn kind(&self) -> Kind {
        match (self.field, self.storage) {
            (Field::Real, _) => Kind::Real,
            (Field::Complex, Storage::Rows) => Kind::ComplexRow,
            (Field::Complex, Storage::Columns) => Kind::ComplexColumn,
        }
    }

    pub fn multiply(&self, along: Storage, vector: &[f64], products: &mut [f64]) {
        with_lines!(self, lines => match along == self.storage {
            true => lines.dots::<f64>(vector, products),
            false => lines.combine::<f64>(vector, products),
        })
    }

    pub fn pass(&self, passes: Vec<Pass<'_>>) -> Result<()> {
        with_lines!(self, lines => lines.pass::<f64>(passes))
    }

    pub fn rounded_pass(&self, passes: Vec<Pass<'_>>) -> Result<()> {
        let Entries::F32(entries) = &self.entries else {
            return self.pass(passes);
        };
        // These bounds keep the products, and the weights that come of them, far inside f32's range.
        let first = entries[..self.length]
            .iter()
            .map(|&entry| f64::from(entry).powi(2));
        let has_range = (1e-12..1e12).contains(&first.sum::<f64>());
        let (single, double): (Vec<_>, Vec<_>) = (passes.into_iter())
            .partition(|pass| has_range && (1e-18..1e24).contains(&dot(pass.vector, pass.vector)));
        let (length, kind) = (self.length, self.kind());
        let lines = Lines {
            entries,
            length,
            kind,
        };
        lines.pass::<f32>(single)?;
        lines.pass::<f64>(double)
    }

    /// Shows `see` the entries in these rows and columns that are not 0.
    pub fn visit(&self, ranges: [Range<usize>; 2], mut see: impl FnMut([usize; 2], [f64; 2])) {
        let ([wanted, places], width) = (self.storage.orient(ranges), self.field.width());
        with_lines!(self, lines => for line in wanted {
            let numbers = &lines.entries[line * self.length..][self.field.span(places.clone())];
            for (place, entry) in places.clone().zip(numbers.chunks_exact(width)) {
                let value = widen(entry);
                if value != [0.0; 2] {
                    see(self.storage.orient([line, place]), value);
                }
            }
        })
    }

    /// Writes these rows, or columns, of a real matrix end to end.
    pub fn copy_lines(&self, along: Storage, wanted: Range<usize>, numbers: &mut [f64]) {
        /// Stored lines that are transposed together, so that each write fills a cache line.
        const TILE: usize = 8;
        fn copy<E: Copy + Into<f64>>(
            entries: &[E],
            length: usize,
            is_along: bool,
            wanted: Range<usize>,
            numbers: &mut [f64],
        ) {
            if is_along {
                let pairs = numbers.iter_mut().zip(&entries[wanted.start * length..]);
                return pairs.for_each(|(number, &entry)| *number = entry.into());
            }
            let count = entries.len() / length;
            for (first, tile) in (0..).step_by(TILE).zip(entries.chunks(TILE * length)) {
                for (place, out) in wanted.clone().zip(numbers.chunks_mut(count)) {
                    let pairs = out[first..]
                        .iter_mut()
                        .zip(tile[place..].iter().step_by(length));
                    pairs.for_each(|(number, &entry)| *number = entry.into());
                }
            }
        }
        with_lines!(self, lines => copy(lines.entries, self.length, along == self.storage, wanted, numbers))
    }

    /// A copy of the `picked` columns, in the same order of storage.
    pub fn columns(&self, picked: &[usize]) -> Entries<'static> {
        fn pick<E: Copy + Default + Send + Sync>(
            stored: &Stored<'_>,
            entries: &[E],
            picked: &[usize],
        ) -> Vec<E> {
            let (length, field) = (stored.length, stored.field);
            if stored.storage == Storage::Columns {
                return Vec::from_iter(
                    picked
                        .iter()
                        .map(|&column| &entries[column * length..][..length]),
                )
                .concat();
            }
            let places = Vec::from_iter(
                picked
                    .iter()
                    .flat_map(|&column| field.span(column..column + 1)),
            );
            let mut copy = vec![E::default(); entries.len() / length * places.len()];
            (copy
                .par_chunks_mut(places.len())
                .zip(entries.par_chunks(length))
                .with_min_len(64))
            .for_each(|(copy, row)| {
                copy.iter_mut()
                    .zip(&places)
                    .for_each(|(entry, &place)| *entry = row[place]);
            });
            copy
        }
        match &self.entries {
            Entries::F32(entries) => Entries::F32(pick(self, entries, picked).into()),
            Entries::F64(entries) => Entries::F64(pick(self, entries, picked).into()),
        }
    }

    /// The squared norms of the rows and of the columns, from one reading.
    pub fn energies(&self) -> [Vec<f64>; 2] {
        let (along, across) = with_lines!(self, lines => energies(lines.entries, self.length));
        let across = across
            .chunks(self.field.width())
            .map(|parts| parts.iter().sum());
        self.storage.orient([along, across.collect()])
    }
}

#[inline(always)]
fn widen<E: Copy + Into<f64>>(entry: &[E]) -> [f64; 2] {
    [
        entry[0].into(),
        entry.get(1).map_or(0.0, |&part| part.into()),
    ]
}

fn energies<E: Copy + Sync + Into<f64>>(entries: &[E], length: usize) -> (Vec<f64>, Vec<f64>) {
    const PARTS: usize = 16;
    const LANES: usize = 16;
    let share = (entries.len() / length).div_ceil(PARTS) * length;
    let parts = entries.par_chunks(share).map(|lines| {
        let mut across = vec![0.0; length];
        let along = lines.chunks(length).map(|line| {
            let ((chunks, rest), (sums, last)) =
                (line.as_chunks::<LANES>(), across.as_chunks_mut::<LANES>());
            dispatch(
                #[inline(always)]
                move || {
                    let mut lanes = [0.0; LANES];
                    for (chunk, sums) in chunks.iter().zip(sums) {
                        prefetch(chunk, 2 * AHEAD);
                        let (entries, mut totals) = (*chunk, *sums);
                        for lane in 0..LANES {
                            let entry: f64 = entries[lane].into();
                            lanes[lane] = entry.mul_add(entry, lanes[lane]);
                            totals[lane] = entry.mul_add(entry, totals[lane]);
                        }
                        *sums = totals;
                    }
                    let mut total: f64 = std::hint::black_box(lanes).iter().sum();
                    for (&entry, sum) in rest.iter().zip(last) {
                        let square = entry.into() * entry.into();
                        (total, *sum) = (total + square, *sum + square);
                    }
                    total
                },
            )
        });
        (along.collect::<Vec<_>>(), across)
    });
    let (mut along, mut across) = (Vec::new(), vec![0.0; length]);
    for part in parts.collect::<Vec<_>>() {
        along.extend(part.0);
        across
            .iter_mut()
            .zip(part.1)
            .for_each(|(total, part)| *total += part);
    }
    (along, across)
}
