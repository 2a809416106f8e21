use std::borrow::Cow;
use std::ops::Range;

use glm_core::Field;
use rayon::prelude::*;

use super::entries::{Entries, Storage};
use crate::Result;
use crate::error::require;

struct Compressed<'a> {
    starts: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    numbers: Cow<'a, [f64]>,
}

/// A sparse matrix by rows and by columns, so that threads share neither product's output.
pub(super) struct Sparse<'a> {
    field: Field,
    rows: Compressed<'a>,
    columns: Compressed<'a>,
}

impl Compressed<'_> {
    fn transposed(&self, line_count: usize, width: usize) -> Self {
        let mut starts = vec![0; line_count + 1];
        self.indices
            .iter()
            .for_each(|&index| starts[index as usize + 1] += 1);
        (0..line_count).for_each(|line| starts[line + 1] += starts[line]);
        let mut ends = starts.clone();
        let (mut indices, mut numbers) =
            (vec![0; self.indices.len()], vec![0.0; self.numbers.len()]);
        for (line, range) in (0..).zip(self.starts.windows(2)) {
            for entry in range[0]..range[1] {
                let end = &mut ends[self.indices[entry] as usize];
                indices[*end] = line;
                (0..width).for_each(|part| {
                    numbers[*end * width + part] = self.numbers[entry * width + part]
                });
                *end += 1;
            }
        }
        Self {
            starts: starts.into(),
            indices: indices.into(),
            numbers: numbers.into(),
        }
    }
}

impl<'a> Sparse<'a> {
    pub fn new(
        shape: [usize; 2],
        field: Field,
        storage: Storage,
        starts: Cow<'a, [usize]>,
        indices: Cow<'a, [u32]>,
        entries: Entries<'a>,
    ) -> Result<Self> {
        let [line_count, length] = storage.orient(shape);
        let is_sound = starts.len() == line_count + 1
            && [starts[0], starts[line_count]] == [0, indices.len()]
            && starts.is_sorted()
            && entries.count() == indices.len() * field.width()
            && indices.iter().all(|&index| (index as usize) < length);
        require(is_sound, || {
            format!(
                "the index does not describe a sparse {} × {} matrix",
                shape[0], shape[1]
            )
        })?;
        let bytes = 2.0 * indices.len() as f64 * (4 + 8 * field.width()) as f64;
        crate::require_memory(bytes, || "the sparse matrix with its transpose".into(), "")?;
        let numbers = match entries {
            Entries::F32(numbers) => numbers.iter().map(|&number| f64::from(number)).collect(),
            Entries::F64(numbers) => numbers,
        };
        let given = Compressed {
            starts,
            indices,
            numbers,
        };
        let transposed = given.transposed(length, field.width());
        let [rows, columns] = storage.orient([given, transposed]);
        Ok(Self {
            field,
            rows,
            columns,
        })
    }

    pub fn multiply(&self, along: Storage, vector: &[f64], products: &mut [f64]) {
        let (lines, sign) = match along {
            Storage::Rows => (&self.rows, 1.0),
            Storage::Columns => (&self.columns, -1.0),
        };
        let (indices, numbers) = (&lines.indices[..], &lines.numbers[..]);
        let products = products
            .par_chunks_mut(self.field.width())
            .zip(lines.starts.par_windows(2));
        let least_share = (1 << 14) * lines.starts.len() / (indices.len() + lines.starts.len());
        products
            .with_min_len(least_share + 1)
            .for_each(|(product, ends)| {
                let places = indices[ends[0]..ends[1]]
                    .iter()
                    .map(|&index| index as usize);
                let numbers = &numbers[self.field.span(ends[0]..ends[1])];
                if self.field == Field::Real {
                    product[0] = places
                        .zip(numbers)
                        .map(|(place, entry)| entry * vector[place])
                        .sum();
                    return;
                }
                product.fill(0.0);
                for (place, &[a, b]) in places.zip(numbers.as_chunks().0) {
                    let [c, d] = vector.as_chunks().0[place];
                    product[0] += a * c - sign * b * d;
                    product[1] += a * d + sign * b * c;
                }
            });
    }

    /// Writes these rows, or columns, of a real matrix end to end, over zeros.
    pub fn copy_lines(&self, along: Storage, wanted: Range<usize>, numbers: &mut [f64]) {
        let [lines, across] = along.orient([&self.rows, &self.columns]);
        for (line, out) in wanted.zip(numbers.chunks_mut(across.starts.len() - 1)) {
            for entry in lines.starts[line]..lines.starts[line + 1] {
                out[lines.indices[entry] as usize] += lines.numbers[entry];
            }
        }
    }

    pub fn visit(&self, mut see: impl FnMut([usize; 2], [f64; 2])) {
        for (row, ends) in self.rows.starts.windows(2).enumerate() {
            for entry in ends[0]..ends[1] {
                let mut value = [0.0; 2];
                value[..self.field.width()]
                    .copy_from_slice(&self.rows.numbers[self.field.span(entry..entry + 1)]);
                if value != [0.0; 2] {
                    see([row, self.rows.indices[entry] as usize], value);
                }
            }
        }
    }
}
