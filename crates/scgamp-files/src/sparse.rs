use std::ops::AddAssign;

use bytemuck::Pod;

use crate::array::{Array, Order, Values, non_finite};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::checked_count;

/// A matrix in compressed sparse row form.
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse {
    /// Rows and columns.
    pub shape: [usize; 2],
    /// Row `i` owns entries `row_starts[i]..row_starts[i + 1]`.
    pub row_starts: Vec<usize>,
    /// Each entry's column, strictly increasing within a row.
    pub columns: Vec<u32>,
    /// Each entry's value: [`Values::F64`] or [`Values::C64`].
    pub values: Values,
}

/// An entry's row, its column, and the index of its value.
pub(crate) type Entry = (usize, usize, usize);

impl Sparse {
    /// Sorts entries into rows, and sums those in one place as SciPy and MATLAB do.
    pub(crate) fn from_entries(
        shape: [usize; 2],
        entries: impl Iterator<Item = Entry> + Clone,
        values: &Values,
    ) -> Outcome<Self> {
        let [rows, columns] = shape;
        if shape
            .iter()
            .any(|&side| side == 0 || side > u32::MAX as usize)
        {
            refuse!("a sparse matrix needs 1 to 2³² − 1 rows and columns, not {rows} × {columns}");
        }
        let mut row_starts = vec![0; checked_count(&[rows], 16)? + 1];
        checked_count(&[values.len()], 48)?;
        for (row, column, index) in entries.clone() {
            if row >= rows || column >= columns || index >= values.len() {
                refuse!("an entry lies outside the {rows} × {columns} sparse matrix");
            }
            row_starts[row + 1] += 1;
        }
        for row in 0..rows {
            row_starts[row + 1] += row_starts[row];
        }
        let (columns, values) = if values.is_complex() {
            let (columns, sums) = compress(&mut row_starts, entries, |index| values.get(index));
            (columns, Values::C64(sums))
        } else {
            let (columns, sums) = compress(&mut row_starts, entries, |index| values.get(index).re);
            (columns, Values::F64(sums))
        };
        if let Some(index) = values.first_non_finite() {
            let row = row_starts.partition_point(|&start| start <= index);
            let place = format!("row {row}, column {}", columns[index] + 1);
            return Err(non_finite(&place, &values.show(index)));
        }
        Ok(Self {
            shape,
            row_starts,
            columns,
            values,
        })
    }

    /// From compressed columns, as MATLAB stores them.
    pub(crate) fn from_columns(
        shape: [usize; 2],
        starts: &[usize],
        rows: &[usize],
        values: &Values,
    ) -> Outcome<Self> {
        let entries = expand(starts, rows)?.map(|(column, row, index)| (row, column, index));
        Self::from_entries(shape, entries, values)
    }

    /// The same matrix with its zeros written out, if that fits in memory.
    pub fn to_dense(&self) -> Result<Array, Cause> {
        checked_count(&self.shape, self.values.width())?;
        let values = match &self.values {
            Values::F32(values) => Values::F32(self.scatter(values)),
            Values::F64(values) => Values::F64(self.scatter(values)),
            Values::C32(values) => Values::C32(self.scatter(values)),
            Values::C64(values) => Values::C64(self.scatter(values)),
        };
        let (shape, order) = (self.shape.to_vec(), Order::RowMajor);
        Ok(Array {
            shape,
            order,
            values,
        })
    }

    fn scatter<T: Pod>(&self, values: &[T]) -> Vec<T> {
        let [rows, columns] = self.shape;
        let mut dense = bytemuck::zeroed_vec(rows * columns);
        for (row, range) in dense.chunks_mut(columns).zip(self.row_starts.windows(2)) {
            for index in range[0]..range[1] {
                row[self.columns[index] as usize] = values[index];
            }
        }
        dense
    }
}

/// Lists the entries of a compressed matrix as (outer index, inner index, position).
pub(crate) fn expand(
    starts: &[usize],
    inner: &[usize],
) -> Outcome<impl Iterator<Item = Entry> + Clone> {
    let in_range = starts.last().is_some_and(|&end| end <= inner.len());
    if !in_range || starts[0] != 0 || !starts.is_sorted() {
        refuse!("the sparse matrix's index is damaged");
    }
    let lines = starts.windows(2).enumerate();
    Ok(lines.flat_map(move |(outer, range)| {
        (range[0]..range[1]).map(move |index| (outer, inner[index], index))
    }))
}

/// A counting sort by row. `row_starts` shrinks where entries are merged.
fn compress<T: Copy + Default + AddAssign>(
    row_starts: &mut [usize],
    entries: impl Iterator<Item = Entry>,
    value: impl Fn(usize) -> T,
) -> (Vec<u32>, Vec<T>) {
    let count = row_starts[row_starts.len() - 1];
    let mut sorted = vec![(0, T::default()); count];
    let mut ends = row_starts[..row_starts.len() - 1].to_vec();
    entries.for_each(|(row, column, index)| {
        sorted[ends[row]] = (column as u32, value(index));
        ends[row] += 1;
    });
    let (mut columns, mut sums) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut start = 0;
    for (row, end) in ends.into_iter().enumerate() {
        sorted[start..end].sort_by_key(|entry| entry.0);
        for repeats in sorted[start..end].chunk_by(|a, b| a.0 == b.0) {
            let (column, mut sum) = repeats[0];
            repeats[1..].iter().for_each(|entry| sum += entry.1);
            columns.push(column);
            sums.push(sum);
        }
        row_starts[row + 1] = columns.len();
        start = end;
    }
    (columns, sums)
}
