use std::ops::Range;

use glm_core::simd::dot;

use super::norms::{Spike, probe};
use super::{Matrix, Storage, Store};
use crate::{Pass, Result, Tile};

/// A matrix with its rows and columns multiplied by factors.
///
/// It is seen as a real matrix, twice as high and as wide if it is complex.
pub struct Scaled<'a> {
    matrix: &'a Matrix<'a>,
    /// One for each number of a vector of m entries, and of n.
    factors: [Vec<f64>; 2],
}

fn times(values: &[f64], factors: &[f64]) -> Vec<f64> {
    values
        .iter()
        .zip(factors)
        .map(|(value, factor)| value * factor)
        .collect()
}

fn scale(values: &mut [f64], factors: &[f64]) {
    values
        .iter_mut()
        .zip(factors)
        .for_each(|(value, factor)| *value *= factor);
}

impl<'a> Scaled<'a> {
    /// Divides each row and each column by the root of its gain, unless that is 0.
    pub fn new(matrix: &'a Matrix<'a>, rows: &[f64], columns: &[f64]) -> Self {
        let factor = |&gain: &f64| if gain > 0.0 { gain.sqrt().recip() } else { 0.0 };
        let repeated = |factor| std::iter::repeat_n(factor, matrix.field.width());
        let factors =
            [rows, columns].map(|gains| gains.iter().map(factor).flat_map(repeated).collect());
        Self { matrix, factors }
    }

    /// The matrix before scaling.
    pub fn matrix(&self) -> &'a Matrix<'a> {
        self.matrix
    }

    /// The factors of the real matrix's rows and of its columns.
    pub fn factors(&self) -> &[Vec<f64>; 2] {
        &self.factors
    }

    /// The product of each row, or of each column, with `vector`.
    pub fn multiply(&self, along: Storage, vector: &[f64]) -> Result<Vec<f64>> {
        let [own, other] = along.orient(self.factors.each_ref());
        let mut products = vec![0.0; own.len()];
        (self.matrix).multiply(along, &times(vector, other), &mut products)?;
        scale(&mut products, own);
        Ok(products)
    }

    /// AᵀA times `vector` if `along` is rows, and AAᵀ times it if it is columns.
    pub fn gram_times(&self, along: Storage, vector: &[f64]) -> Result<Vec<f64>> {
        Ok(self
            .deflated_gram_times(along, &[vector.to_vec()], None)?
            .remove(0))
    }

    /// The same for several vectors, and for the matrix less a spike.
    pub(super) fn deflated_gram_times(
        &self,
        along: Storage,
        vectors: &[Vec<f64>],
        spike: Option<&Spike>,
    ) -> Result<Vec<Vec<f64>>> {
        let ([own, other], field) = (along.orient(self.factors.each_ref()), self.matrix.field);
        let spike = spike.map(|spike| along.orient([&spike.left, &spike.right]));
        let vectors: Vec<_> = vectors.iter().map(|vector| times(vector, other)).collect();
        let updates = vectors.iter().map(|vector| {
            let overlap = spike.map_or(0.0, |[_, other]| dot(other, vector));
            move |tile: Tile<'_>| {
                for (index, (input, output)) in field
                    .span(tile.range())
                    .zip(tile.input.iter().zip(tile.output))
                {
                    let part = spike.map_or(0.0, |[own, _]| own[index] * overlap);
                    *output = (input - part) * own[index] * own[index];
                }
                Ok(())
            }
        });
        let updates: Vec<_> = updates.collect();
        let lengths = [own.len(), own.len(), own.len() / field.width(), other.len()];
        let mut buffers: Vec<_> = vectors
            .iter()
            .map(|_| lengths.map(|length| vec![0.0; length]))
            .collect();
        let passes = (buffers.iter_mut().zip(&vectors).zip(&updates)).map(
            |(([input, output, derivative, total], vector), update)| Pass {
                vector,
                tile: Tile::new(field, input, output, derivative),
                update,
                total,
            },
        );
        self.matrix.pass(along, passes.collect())?;
        let totals = buffers.into_iter().map(|[_, output, _, mut total]| {
            if let Some([own, other]) = spike {
                let overlap = dot(own, &output);
                total
                    .iter_mut()
                    .zip(other)
                    .for_each(|(total, other)| *total -= overlap * other);
            }
            scale(&mut total, other);
            total
        });
        Ok(totals.collect())
    }

    /// The real matrix's rows, or columns, that stand for these `lines`, end to end. A complex matrix
    /// must be dense.
    pub fn lines(&self, along: Storage, lines: Range<usize>) -> Result<Vec<f64>> {
        let ([own, other], width) = (
            along.orient(self.factors.each_ref()),
            self.matrix.field.width(),
        );
        if width == 1 {
            let mut numbers = self.matrix.lines(along, lines.clone())?;
            for (values, own) in numbers.chunks_mut(other.len()).zip(&own[lines]) {
                (values.iter_mut().zip(other)).for_each(|(value, other)| *value *= own * other);
            }
            return Ok(numbers);
        }
        let mut numbers = vec![0.0; lines.len() * width * other.len()];
        let sign = if along == Storage::Rows { -1.0 } else { 1.0 };
        if let Store::Dense(stored) = &self.matrix.store {
            stored.visit(
                along.orient([lines.clone(), 0..other.len() / width]),
                |position, value| {
                    let [line, place] = along.orient(position).map(|index| index * width);
                    let [re, im] = value.map(|part| part * own[line] * other[place]);
                    let start = (line - lines.start * width) * other.len() + place;
                    numbers[start] = re;
                    numbers[start + 1] = sign * im;
                    numbers[start + other.len()..][..2].copy_from_slice(&[-sign * im, re]);
                },
            );
        }
        Ok(numbers)
    }

    /// Random signs for each row, or each column. Different indices give independent ones.
    pub fn probe(&self, along: Storage, index: usize) -> Vec<f64> {
        probe(self.matrix, along.orient(self.matrix.shape)[0], index)
    }
}
