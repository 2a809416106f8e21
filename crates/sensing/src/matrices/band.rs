//! Finds the blocks of a matrix that is banded up to a permutation of its columns.

use std::ops::Range;

use glm_core::simd::{dot, sum};
use rayon::prelude::*;
use sc_design::{BaseMatrix, Blocks, Column, Layout};

use super::{Entries, Matrix, Storage, Store};
use crate::{Gains, Precision, Result, require_memory};

/// A band covers at most this share of the matrix, and at least this share of it is not 0.
const WIDEST: f64 = 0.8;
const THINNEST: f64 = 0.01;
/// A band of fewer rows has no averages to speak of.
const LOWEST: f64 = 16.0;
/// Neighbouring columns that are correlated by more than this are those of a blur, not of a design.
const MOST_CORRELATED: f64 = 0.15;

/// A banded matrix as a coupled design, with a dense copy of each column block's band.
pub(super) struct Band {
    pub layout: Layout,
    pub order: Vec<u32>,
    pub gains: Gains,
    pub blocks: Vec<Matrix<'static>>,
}

/// Whether a dense matrix's first and last rows share so many columns that it has no band.
fn is_plainly_full(matrix: &Matrix<'_>) -> bool {
    let (Store::Dense(stored), [m, n]) = (&matrix.store, matrix.shape) else {
        return false;
    };
    let mut counts = vec![0; n];
    for row in [0, m - 1] {
        stored.visit([row..row + 1, 0..n], |[_, column], _| counts[column] += 1);
    }
    counts.iter().filter(|&&count| count == 2).count() > n / 8
}

/// The rows at which blocks begin, and m. Zeros within the band blur its edges by up to `slack`.
fn row_edges(extents: &[Range<usize>], m: usize, slack: usize) -> Vec<usize> {
    let sorted = |end: fn(&Range<usize>) -> usize| {
        let mut ends: Vec<_> = extents
            .iter()
            .filter(|rows| !rows.is_empty())
            .map(end)
            .collect();
        ends.sort_unstable();
        ends
    };
    let mut edges = std::collections::BTreeSet::from([0, m]);
    for edge in sorted(|rows| rows.start)
        .into_iter()
        .chain(sorted(|rows| rows.end).into_iter().rev())
    {
        if edges
            .range(edge.saturating_sub(slack)..=edge + slack)
            .next()
            .is_none()
        {
            edges.insert(edge);
        }
    }
    edges.into_iter().collect()
}

impl Band {
    /// The band, if there is one, and the number of entries that are not 0, if they were counted.
    pub fn find(matrix: &Matrix<'_>) -> Result<(Option<Self>, Option<f64>)> {
        if is_plainly_full(matrix) {
            return Ok((None, None));
        }
        let [m, n] = matrix.shape;
        let (mut extents, mut count) = (vec![0..0; n], 0.0);
        matrix.visit(|[row, column], _| {
            // Rows come in rising order within each column.
            let rows = &mut extents[column];
            *rows = if rows.end == 0 { row } else { rows.start }..row + 1;
            count += 1.0;
        });
        let area = extents.iter().map(|rows| rows.len() as f64).sum::<f64>();
        let (height, density) = (area / n as f64, count / area);
        if height < LOWEST
            || height > WIDEST * m as f64
            || density < THINNEST
            || count < LOWEST * n as f64
        {
            return Ok((None, (count > 0.0).then_some(count)));
        }
        let longest_gap = (n as f64).ln() / -(1.0 - density.min(1.0)).ln();
        let edges = row_edges(
            &extents,
            m,
            longest_gap.max(height / 64.0).max(3.0) as usize,
        );
        let reach = |column: u32| {
            let rows = &extents[column as usize];
            let first = edges.partition_point(|&edge| edge <= rows.start) - 1;
            (
                first,
                edges
                    .partition_point(|&edge| edge < rows.end)
                    .max(first + 1),
            )
        };
        let mut order: Vec<u32> = (0..n as u32).collect();
        order.sort_by_cached_key(|&column| reach(column));
        let groups = order.chunk_by(|&a, &b| reach(a) == reach(b));
        let spans: Vec<_> = groups.map(|group| (reach(group[0]), group.len())).collect();
        let spans: Vec<_> = spans
            .into_iter()
            .map(|((first, end), size)| (first..end, size))
            .collect();
        let blocks = copy_blocks(matrix, &order, &spans, &edges)?;
        Ok((
            Self::describe(matrix, order, &spans, &edges, blocks),
            Some(count),
        ))
    }

    /// Measures each block's variance and mean. A layout that cannot be built means no band.
    fn describe(
        matrix: &Matrix<'_>,
        order: Vec<u32>,
        spans: &[(Range<usize>, usize)],
        edges: &[usize],
        blocks: Vec<Vec<f64>>,
    ) -> Option<Self> {
        let (field, [m, _]) = (matrix.field, matrix.shape);
        let moments: Vec<_> = (blocks.par_iter().zip(spans))
            .map(|(numbers, (rows, _))| {
                Moments::of(numbers, &edges[rows.start..=rows.end], field.width())
            })
            .collect();
        let total = |part: fn(&Moments) -> f64| moments.iter().map(part).sum::<f64>();
        let correlation = total(|block| block.overlap) / total(|block| sum(&block.columns));
        // With blocks of a column or two, there are hardly any neighbours to tell by.
        if correlation.abs() > MOST_CORRELATED || 3 * spans.len() > order.len() {
            return None;
        }
        let (mut energies, mut means) = (vec![0.0; m], vec![0.0; m]);
        let (mut base, mut columns) = (Vec::new(), Vec::new());
        for (moments, (rows, _)) in moments.iter().zip(spans) {
            let top = edges[rows.start];
            for (row, (energy, mean)) in
                (top..).zip(moments.rows.iter().zip(&moments.mean_energies))
            {
                energies[row] += energy;
                means[row] += mean;
            }
            let weight =
                |row: usize| sum(&moments.rows[edges[row] - top..edges[row + 1] - top]).max(1e-250);
            base.push(Column {
                first_row: rows.start,
                weights: rows.clone().map(weight).collect(),
            });
            columns.extend(&moments.columns);
        }
        let heights: Vec<_> = edges.windows(2).map(|ends| ends[1] - ends[0]).collect();
        let widths: Vec<_> = spans.iter().map(|span| span.1).collect();
        let (rows, widths) = (Blocks::new(&heights).ok()?, Blocks::new(&widths).ok()?);
        let layout = Layout::new(BaseMatrix::normalised(base).ok()?, rows, widths).ok()?;
        let has_mean = sum(&means) > 0.0;
        for ends in edges.windows(2) {
            let usual = sum(&energies[ends[0]..ends[1]]) / (ends[1] - ends[0]) as f64;
            if usual <= 0.0 {
                return None;
            }
            for row in ends[0]..ends[1] {
                (energies[row], means[row]) = (energies[row] / usual, (means[row] / usual).sqrt());
            }
        }
        let blocks = blocks.into_iter().enumerate().map(|(block, numbers)| {
            let entries = match matrix.precision {
                Precision::Single => {
                    Entries::F32(numbers.iter().map(|&number| number as f32).collect())
                }
                Precision::Double => Entries::F64(numbers.into()),
            };
            let shape = [layout.band(block).len(), layout.columns().size(block)];
            Matrix::dense(shape, field, Storage::Columns, entries)
        });
        let blocks = blocks.collect();
        let gains = Gains {
            rows: energies,
            columns,
            common: has_mean.then_some(means),
            common_shares: Vec::new(),
        };
        Some(Self {
            layout,
            order,
            gains,
            blocks,
        })
    }
}

/// The band of each column block, column by column.
fn copy_blocks(
    matrix: &Matrix<'_>,
    order: &[u32],
    spans: &[(Range<usize>, usize)],
    edges: &[usize],
) -> Result<Vec<Vec<f64>>> {
    let width = matrix.field.width();
    let height = |rows: &Range<usize>| edges[rows.end] - edges[rows.start];
    let sizes = spans.iter().map(|(rows, size)| height(rows) * size * width);
    require_memory(
        8.0 * sizes.clone().sum::<usize>() as f64,
        || "the matrix's band".into(),
        "",
    )?;
    let mut blocks: Vec<_> = sizes.map(|size| vec![0.0; size]).collect();
    let places = spans.iter().enumerate().flat_map(|(block, (rows, size))| {
        (0..*size).map(move |index| (block, index * height(rows), edges[rows.start]))
    });
    let mut homes = vec![(0, 0, 0); order.len()];
    order
        .iter()
        .zip(places)
        .for_each(|(&column, place)| homes[column as usize] = place);
    matrix.visit(|[row, column], value| {
        let (block, start, top) = homes[column];
        (0..width)
            .for_each(|part| blocks[block][(start + row - top) * width + part] += value[part]);
    });
    Ok(blocks)
}

/// The energies in one column block, about the mean of each of its real blocks.
struct Moments {
    rows: Vec<f64>,
    columns: Vec<f64>,
    /// The energy that the means give each row.
    mean_energies: Vec<f64>,
    /// The sum of the products of neighbouring columns.
    overlap: f64,
}

impl Moments {
    fn of(numbers: &[f64], edges: &[usize], width: usize) -> Self {
        let height = edges[edges.len() - 1] - edges[0];
        let columns = numbers.chunks(height * width);
        let mut means = vec![0.0; height];
        for ends in edges.windows(2).filter(|_| width == 1) {
            let rows = ends[0] - edges[0]..ends[1] - edges[0];
            let parts = columns.clone().map(|column| &column[rows.clone()]);
            let total: f64 = parts.clone().map(sum).sum();
            let energy: f64 = parts.map(|part| dot(part, part)).sum();
            // A mean within six standard errors of 0 is chance.
            if total * total > 36.0 * energy {
                means[rows.clone()].fill(total / (rows.len() * columns.len()) as f64);
            }
        }
        let mean_energies = means
            .iter()
            .map(|mean| mean * mean * columns.len() as f64)
            .collect();
        let pairs = columns.clone().zip(columns.clone().skip(1));
        let overlap = pairs.map(|(a, b)| dot(a, b) - dot(&means, &means)).sum();
        let mut rows = vec![0.0; height];
        let columns = columns.map(|column| {
            let entries = column.chunks_exact(width).zip(&means).zip(&mut rows);
            let energies = entries.map(|((entry, mean), row)| {
                let energy = entry.iter().map(|part| (part - mean).powi(2)).sum::<f64>();
                *row += energy;
                energy
            });
            energies.sum()
        });
        Self {
            columns: columns.collect(),
            rows,
            mean_energies,
            overlap,
        }
    }
}
