//! Products with a symmetric matrix, of which only the tiles on and below the diagonal are kept.
//!
//! The tiles are fixed and each call of faer uses one thread, so no result depends on the thread count.
//! They are counted from the last row, so that a trailing block has the tiles of the whole.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

/// A multiple of the sides of faer's kernels.
const TILE: usize = 192;

fn spans(size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..size.div_ceil(TILE))
        .rev()
        .map(move |index| size.saturating_sub((index + 1) * TILE)..size - index * TILE)
}

fn rows<'a>(matrix: MatRef<'a, f64>, span: &Range<usize>) -> MatRef<'a, f64> {
    matrix.subrows(span.start, span.len())
}

/// Adds `factor`·`left`·`right`ᵀ, which must be symmetric.
pub(super) fn add_outer(matrix: MatMut<'_, f64>, factor: f64, [left, right]: [MatRef<'_, f64>; 2]) {
    let (mut tiles, all, mut rest) = (Vec::new(), spans(matrix.nrows()), matrix);
    for (index, across) in all.clone().enumerate() {
        let strip;
        (strip, rest) = rest.split_at_col_mut(across.len());
        let mut below = strip.split_at_row_mut(across.start).1;
        for down in all.clone().skip(index) {
            let tile;
            (tile, below) = below.split_at_row_mut(down.len());
            tiles.push((tile, rows(left, &down), rows(right, &across)));
        }
    }
    tiles.into_par_iter().for_each(|(tile, left, right)| {
        matmul(tile, Accum::Add, left, right.transpose(), factor, Par::Seq)
    });
}

/// `matrix`·`other`.
pub(super) fn times(matrix: MatRef<'_, f64>, other: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(other.nrows(), other.ncols());
    let (mut strips, mut rest) = (Vec::new(), product.as_mut());
    for span in spans(matrix.nrows()) {
        let strip;
        (strip, rest) = rest.split_at_row_mut(span.len());
        strips.push((span, strip));
    }
    strips.into_par_iter().for_each(|(span, mut strip)| {
        let (early, late) = other.split_at_row(span.end);
        let beside = matrix.get(span.clone(), ..span.end);
        matmul(strip.rb_mut(), Accum::Add, beside, early, 1.0, Par::Seq);
        let below = matrix.get(span.end.., span).transpose();
        matmul(strip, Accum::Add, below, late, 1.0, Par::Seq);
    });
    product
}
