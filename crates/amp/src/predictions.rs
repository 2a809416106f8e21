//! Samples of the measurements, for learning and for judging a run.

use glm_core::learning::Predictions;
use glm_core::simd::dot;

use crate::problem::Problem;
use crate::row::Row;

/// Enough measurements to tell a variance to about one part in a hundred.
const SAMPLE: usize = 1 << 14;

impl Problem<'_> {
    /// Calls `see` with the row block and the place in it of each measurement of the sample.
    fn sample(&self, mut see: impl FnMut(usize, usize, &mut Predictions)) -> Predictions {
        let (rows, stride) = (self.layout.rows(), self.layout.m().div_ceil(SAMPLE));
        let mut predictions = Predictions::default();
        for row in 0..rows.count() {
            let start = rows.range(row).start;
            for place in (start.next_multiple_of(stride) - start..rows.size(row)).step_by(stride) {
                predictions.y.extend(self.y(row, place..place + 1));
                see(row, place, &mut predictions);
            }
        }
        predictions
    }

    /// What the rows predict now.
    pub fn predictions(&self, rows: &[Row]) -> Predictions {
        self.sample(|row, place, predictions| {
            predictions
                .p
                .extend(&rows[row].p[self.field.span(place..place + 1)]);
            predictions.tau.push(rows[row].level().at(place));
        })
    }

    /// The predictions for a signal with E|X|² = 1 of which nothing is known, but for its part along
    /// the matrix's mean. That part is read from `rows`, or else from y if the channel is linear.
    pub fn blind_predictions(&self, rows: Option<&[Row]>) -> Predictions {
        let is_linear = (self.estimator.output.channel())
            .is_some_and(|channel| channel.spec().name() == "linear");
        let blocks = (0..self.layout.rows().count()).map(|row| {
            let (common, size) = (self.common(row), self.layout.rows().size(row));
            let known = rows
                .map(|rows| &rows[row].p[..])
                .or(is_linear.then(|| self.y(row, 0..size)));
            let offset = common
                .zip(known)
                .map(|(common, z)| dot(common, z) / dot(common, common));
            (self.row_variance(row, |_| 1.0), common, offset)
        });
        let blocks: Vec<_> = blocks.collect();
        self.sample(|row, place, predictions| {
            let (variance, common, offset) = blocks[row];
            let common = common.map_or(0.0, |common| common[place]);
            let gain = self
                .row_gains(row)
                .map_or(1.0, |gains| crate::row::usable(gains[place]));
            let p = [offset.unwrap_or(0.0) * common, 0.0];
            predictions.p.extend(&p[..self.field.width()]);
            predictions
                .tau
                .push(variance * (gain + offset.map_or(common * common, |_| 0.0)));
        })
    }

    /// The direction in which the matrix's mean moves a row block, if it has one there.
    pub fn common(&self, row: usize) -> Option<&[f64]> {
        let common = &self.gains?.common.as_ref()?[self.layout.rows().range(row)];
        common.iter().any(|&part| part != 0.0).then_some(common)
    }
}
