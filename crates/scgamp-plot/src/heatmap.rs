use crate::axis::{Axis, Scale};
use crate::bitmap::Bitmap;
use crate::colour::Ramp;

/// Larger matrices are averaged down, so that the files stay small.
const MAX_SIDE: usize = 2048;

/// A matrix drawn in colour, with a colour bar. A value that is not finite is left white.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Heatmap {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) values: Vec<f64>,
    pub(crate) bar: Axis,
    pub(crate) ramp: Ramp,
    pub(crate) square: bool,
    /// The first and the last cell's centre, along x and along y.
    centres: [[f64; 2]; 2],
}

impl Heatmap {
    /// Values row by row, and their colour bar. Columns lie at x = 1, 2, … and rows at y = 1, 2, …
    ///
    /// # Panics
    /// If there are not `rows * columns` values.
    pub fn new(rows: usize, columns: usize, values: Vec<f64>, bar: impl Into<Axis>) -> Self {
        assert_eq!(
            values.len(),
            rows * columns,
            "a heatmap needs rows × columns values"
        );
        Self {
            rows,
            columns,
            values,
            bar: bar.into(),
            ramp: Ramp::Sequential,
            square: false,
            centres: [[1.0, columns as f64], [1.0, rows as f64]],
        }
    }

    /// Chooses the colours.
    pub fn ramp(self, ramp: Ramp) -> Self {
        Self { ramp, ..self }
    }

    /// Makes the cells square.
    pub fn square(self) -> Self {
        Self {
            square: true,
            ..self
        }
    }

    /// Puts the centres of the first and the last column at these x.
    pub fn x_centres(mut self, first: f64, last: f64) -> Self {
        self.centres[0] = [first, last];
        self
    }

    /// Puts the centres of the first and the last row at these y.
    pub fn y_centres(mut self, first: f64, last: f64) -> Self {
        self.centres[1] = [first, last];
        self
    }

    /// The coordinate along x (0) or y (1) of a cell's index, which may be fractional.
    pub(crate) fn coordinate(&self, axis: usize, index: f64) -> f64 {
        let ([first, last], count) = (self.centres[axis], [self.columns, self.rows][axis]);
        first
            + index
                * if count > 1 {
                    (last - first) / (count - 1) as f64
                } else {
                    1.0
                }
    }

    /// The outer edges of the first and the last cell along x (0) or y (1).
    pub(crate) fn edges(&self, axis: usize) -> [f64; 2] {
        let count = [self.columns, self.rows][axis] as f64;
        [-0.5, count - 0.5].map(|index| self.coordinate(axis, index))
    }

    pub(crate) fn colour_scale(&self) -> Scale {
        let mirror = if self.ramp == Ramp::Diverging {
            -1.0
        } else {
            1.0
        };
        self.bar.fit(
            self.values
                .iter()
                .flat_map(|&value| [value, mirror * value]),
            0.0,
        )
    }

    /// The cells' colours, with the first row on top.
    pub(crate) fn bitmap(&self) -> Bitmap {
        let scale = self.colour_scale();
        let colour = |row: usize, column: usize| {
            let value = self.values[row * self.columns + column];
            self.ramp.at(if value.is_finite() {
                scale.fraction(value)
            } else {
                f64::NAN
            })
        };
        let size = [self.columns, self.rows];
        Bitmap::sample(size, size.map(|side| side.min(MAX_SIDE)), colour)
    }
}
