//! What a few products tell of a matrix's singular values.

use std::ops::Range;

use glm_core::simd::dot;

use super::norms::{Spike, probe};
use super::{Matrix, Storage, Store};
use crate::{Gains, Pass, Result, Tile};

/// How the singular values compare with a Gaussian matrix's, once rows and columns are scaled to
/// equal norms and any mean is set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spectrum {
    /// They are closer together, as with orthogonal rows.
    Narrow,
    /// They are alike, which is what GAMP needs.
    Gaussian,
    /// They are further apart, as with correlated columns.
    Wide,
}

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

    /// AᵀA times each vector if `along` is rows, and AAᵀ times each if it is columns.
    pub fn gram_times(&self, along: Storage, vectors: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
        self.deflated_gram_times(along, vectors, None)
    }

    fn deflated_gram_times(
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

    /// The real matrix's rows, or columns, that stand for these `lines` of a dense matrix, end to
    /// end. Any other matrix gives zeros.
    pub fn lines(&self, along: Storage, lines: Range<usize>) -> Vec<f64> {
        let ([own, other], width) = (
            along.orient(self.factors.each_ref()),
            self.matrix.field.width(),
        );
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
                    if width == 2 {
                        numbers[start + 1] = sign * im;
                        numbers[start + other.len()..][..2].copy_from_slice(&[-sign * im, re]);
                    }
                },
            );
        }
        numbers
    }

    /// Random signs for each row, or each column. Different indices give independent ones.
    pub fn probe(&self, along: Storage, index: usize) -> Vec<f64> {
        probe(self.matrix, along.orient(self.matrix.shape)[0], index)
    }
}

fn fused_side(matrix: &Matrix<'_>) -> (Storage, usize) {
    let along = matrix.storage().unwrap_or(Storage::Rows);
    (along, along.orient(matrix.shape)[1])
}

/// Compares the sum of the singular values' fourth powers with the Marchenko–Pastur law's.
pub(super) fn classify(
    matrix: &Matrix<'_>,
    gains: &Gains,
    spike: Option<&Spike>,
) -> Result<Spectrum> {
    let scaled = Scaled::new(matrix, &gains.rows, &gains.columns);
    let [m, n] = [&gains.rows, &gains.columns]
        .map(|gains| gains.iter().filter(|&&gain| gain > 0.0).count() as f64);
    let (along, length) = fused_side(matrix);
    let count = (8000.0 / m.min(n)).clamp(1.0, 64.0).round();
    let probes: Vec<_> = (0..count as usize)
        .map(|index| probe(matrix, length, index))
        .collect();
    let images = scaled.deflated_gram_times(along, &probes, spike)?;
    let fourth = images.iter().map(|image| dot(image, image)).sum::<f64>() / count;
    let energy = n * m / gains.rows.len() as f64;
    let excess = fourth / (energy * energy * (1.0 / m + 1.0 / n)) - 1.0;
    let allowed = 0.03 + 6.0 / (count * m.min(n)).sqrt();
    Ok(match excess {
        _ if excess.abs() <= allowed => Spectrum::Gaussian,
        ..0.0 => Spectrum::Narrow,
        _ => Spectrum::Wide,
    })
}

/// The leading singular pair of a real matrix with these gains scaled away, if it stands well apart
/// from the others.
pub(super) fn spike(matrix: &Matrix<'_>, rows: &[f64], columns: &[f64]) -> Result<Option<Spike>> {
    const STEPS: usize = 8;
    if matrix.field.width() > 1 {
        return Ok(None);
    }
    let (scaled, (along, length)) = (Scaled::new(matrix, rows, columns), fused_side(matrix));
    let mut vector = probe(matrix, length, 0);
    for _ in 0..STEPS {
        let mut next = scaled
            .gram_times(along, std::slice::from_ref(&vector))?
            .concat();
        let size = dot(&next, &next).sqrt();
        next.iter_mut().for_each(|value| *value /= size);
        let alignment = dot(&next, &vector).powi(2) / dot(&vector, &vector);
        vector = next;
        if alignment > 1.0 - 1e-5 {
            let image = scaled.multiply(along, &vector)?;
            let [mut left, mut right] = along.orient([image, vector]);
            for (values, gains) in [(&mut left, rows), (&mut right, columns)] {
                values
                    .iter_mut()
                    .zip(gains)
                    .for_each(|(value, gain)| *value *= gain.sqrt());
            }
            return Ok(Some(Spike { left, right }));
        }
    }
    Ok(None)
}
