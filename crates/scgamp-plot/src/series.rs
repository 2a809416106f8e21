use crate::colour::{INK, PALETTE, Ramp, Rgb};
use crate::svg::Dash;

/// The shape that marks a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Marker {
    /// ●
    Circle,
    /// ■
    Square,
    /// ▲
    Triangle,
    /// ◆
    Diamond,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    pub bar: Option<[f64; 2]>,
}

impl Point {
    pub fn is_finite(&self) -> bool {
        self.x.is_finite() && self.y.is_finite()
    }
}

/// A line or a set of markers. A point that is not finite leaves a gap.
///
/// Series with the same name share a colour and one entry of the legend, so a prediction's line
/// and its trials' markers can go by one name. A series with an empty name has no entry.
/// A marker above or below the axis's range is shown as a small arrowhead at the edge.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<Point>,
    pub(crate) line: Option<Dash>,
    pub(crate) marked: bool,
    pub(crate) marker: Option<Marker>,
    pub(crate) hollow: bool,
    pub(crate) colour: Option<Rgb>,
    pub(crate) faint: bool,
    pub(crate) listed: bool,
}

impl Series {
    /// A solid line through points (x, y).
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let name = name.into();
        Self {
            listed: !name.is_empty(),
            name,
            points: points
                .into_iter()
                .map(|(x, y)| Point { x, y, bar: None })
                .collect(),
            line: Some(Dash::Solid),
            marked: false,
            marker: None,
            hollow: false,
            colour: None,
            faint: false,
        }
    }

    /// A marker at each point (x, y).
    pub fn markers(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            line: None,
            marked: true,
            ..Self::line(name, points)
        }
    }

    /// A marker at each point (x, y, low, high), with a bar from low to high.
    pub fn error_bars(
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64, f64, f64)>,
    ) -> Self {
        let point = |(x, y, low, high)| Point {
            x,
            y,
            bar: Some([low, high]),
        };
        Self {
            points: points.into_iter().map(point).collect(),
            ..Self::markers(name, [])
        }
    }

    /// Joins the points with a solid line.
    pub fn solid(self) -> Self {
        Self {
            line: Some(Dash::Solid),
            ..self
        }
    }

    /// Joins the points with a dashed line.
    pub fn dashed(self) -> Self {
        Self {
            line: Some(Dash::Dashed),
            ..self
        }
    }

    /// Marks each point with this shape. Left to itself, the shape follows the colour.
    pub fn marker(self, marker: Marker) -> Self {
        Self {
            marked: true,
            marker: Some(marker),
            ..self
        }
    }

    /// Draws markers as outlines.
    pub fn hollow(self) -> Self {
        Self {
            hollow: true,
            ..self
        }
    }

    /// Takes a colour of the palette: blue, red, green, pink, orange, sky blue, grey, blue, …
    pub fn colour(self, index: usize) -> Self {
        Self {
            colour: Some(PALETTE[index % PALETTE.len()]),
            ..self
        }
    }

    /// Draws in black, as for a bound.
    pub fn black(self) -> Self {
        Self {
            colour: Some(INK),
            ..self
        }
    }

    /// Takes the colour at `fraction` (0 to 1) of a ramp, for a family of curves in order.
    pub fn shade(self, fraction: f64) -> Self {
        // The ramp's yellow end is too faint for a line.
        let colour = Some(Ramp::Sequential.at(0.85 * fraction.clamp(0.0, 1.0)));
        Self { colour, ..self }
    }

    /// Draws thin, translucent and behind the rest, as for single trials.
    pub fn faint(self) -> Self {
        Self {
            faint: true,
            ..self
        }
    }

    /// Leaves the series out of the legend. It keeps its name in the CSV.
    pub fn unlisted(self) -> Self {
        Self {
            listed: false,
            ..self
        }
    }
}
