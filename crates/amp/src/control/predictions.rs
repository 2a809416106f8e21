//! Subsamples of the measurements with their predictions, for learning and for the diagnosis.

use glm_core::learning::Predictions;

use crate::problem::{Problem, usable};
use crate::row::Row;
use crate::vector::dot;

/// Enough measurements to tell a variance to about one part in a hundred.
pub(super) const SUBSAMPLE: usize = 1 << 14;

/// The row block, and the place in it, of at most `count` evenly spaced measurements. Any weights
/// stretch that spacing.
pub(super) fn places<'a>(
    problem: &Problem<'a>,
    count: usize,
) -> impl Iterator<Item = (usize, usize)> + use<'a> {
    let (rows, m, weights) = (
        problem.layout.rows(),
        problem.layout.m(),
        problem.settings.table.weights,
    );
    let mut row = 0;
    (0..m).step_by(m.div_ceil(count)).map(move |index| {
        let index = weights.map_or(index, |weights| weights.resampled[index]);
        while rows.range(row).end <= index {
            row += 1;
        }
        (row, index - rows.range(row).start)
    })
}

/// What the rows predict now.
pub(super) fn held_out(problem: &Problem<'_>, rows: &[Row], count: usize) -> Predictions {
    let mut made = Predictions::default();
    for (row, place) in places(problem, count) {
        made.y.extend(problem.y(row, place..place + 1));
        made.p
            .extend(&rows[row].p[problem.field.span(place..place + 1)]);
        made.tau.push(rows[row].level().at(place));
    }
    made
}

/// The predictions for a signal with E|X|² = 1 of which nothing is known, but for its part along
/// the matrix's mean. That part is read from `rows`, or else from y if the noise just adds to z.
pub(super) fn blind(problem: &Problem<'_>, rows: Option<&[Row]>, count: usize) -> Predictions {
    let blocks = (0..problem.layout.rows().count()).map(|row| {
        let (common, size) = (problem.common(row), problem.layout.rows().size(row));
        let measured = problem.model.is_additive().then(|| problem.y(row, 0..size));
        let known = rows.map(|rows| &rows[row].p[..]).or(measured);
        let offset = (common.zip(known)).map(|(common, z)| dot(common, z) / dot(common, common));
        (problem.row_variance(row, |_| 1.0), common, offset)
    });
    let (blocks, mut made) = (blocks.collect::<Vec<_>>(), Predictions::default());
    for (row, place) in places(problem, count) {
        let (variance, common, offset) = blocks[row];
        let common = common.map_or(0.0, |common| common[place]);
        let gain = (problem.row_gains(row)).map_or(1.0, |gains| usable(gains[place]));
        made.y.extend(problem.y(row, place..place + 1));
        made.p
            .extend(&[offset.unwrap_or(0.0) * common, 0.0][..problem.field.width()]);
        made.tau
            .push(variance * (gain + offset.map_or(common * common, |_| 0.0)));
    }
    made
}
