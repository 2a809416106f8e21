//! What is drawn, in points from the top left corner. Every output format renders this.

use crate::colour::Rgb;
use crate::text::{CAP_HEIGHT, Line};

pub(crate) type Xy = [f64; 2];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn new([x, y]: Xy, [width, height]: Xy) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub fn right(&self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.y + self.height
    }

    pub fn grown(&self, by: f64) -> Self {
        Self::new(
            [self.x - by, self.y - by],
            [self.width + 2.0 * by, self.height + 2.0 * by],
        )
    }

    pub fn corners(&self) -> [Xy; 4] {
        let (right, bottom) = (self.right(), self.bottom());
        [
            [self.x, self.y],
            [right, self.y],
            [right, bottom],
            [self.x, bottom],
        ]
    }

    pub fn contains(&self, [x, y]: Xy) -> bool {
        let near = self.grown(1e-6);
        (near.x..=near.right()).contains(&x) && (near.y..=near.bottom()).contains(&y)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.x < other.right()
            && other.x < self.right()
            && self.y < other.bottom()
            && other.y < self.bottom()
    }

    /// The part of a segment that lies inside.
    pub fn clip(&self, [from, to]: [Xy; 2]) -> Option<[Xy; 2]> {
        let near = self.grown(1e-6);
        let (mut enter, mut leave) = (0.0f64, 1.0f64);
        for (axis, low, high) in [(0, near.x, near.right()), (1, near.y, near.bottom())] {
            let step = to[axis] - from[axis];
            if step != 0.0 {
                let [a, b] = [low, high].map(|edge| (edge - from[axis]) / step);
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            } else if !(low..=high).contains(&from[axis]) {
                return None;
            }
        }
        let at = |t: f64| [0, 1].map(|axis| (1.0 - t) * from[axis] + t * to[axis]);
        (enter <= leave).then(|| [at(enter), at(leave)])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) enum Dash {
    Solid,
    Dashed,
    Dotted,
}

/// A stroke. Its ends and joins are round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pen {
    pub colour: Rgb,
    pub width: f64,
    pub dash: Dash,
}

impl Pen {
    pub const fn solid(colour: Rgb, width: f64) -> Self {
        Self {
            colour,
            width,
            dash: Dash::Solid,
        }
    }

    /// The lengths drawn and skipped.
    pub fn pattern(&self) -> Option<[f64; 2]> {
        let unit = self.width.max(1.0);
        match self.dash {
            Dash::Solid => None,
            Dash::Dashed => Some([3.0 * unit, 2.6 * unit]),
            Dash::Dotted => Some([0.05, 2.0 * unit]),
        }
    }
}

/// The opacity of a faint path.
pub(crate) const FAINT: f32 = 0.35;

#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub points: Vec<Xy>,
    pub closed: bool,
    pub fill: Option<Rgb>,
    pub pen: Option<Pen>,
    pub faint: bool,
}

impl Path {
    pub fn open(points: impl Into<Vec<Xy>>, pen: Pen) -> Self {
        Self {
            points: points.into(),
            closed: false,
            fill: None,
            pen: Some(pen),
            faint: false,
        }
    }

    pub fn closed(points: impl Into<Vec<Xy>>, fill: Option<Rgb>, pen: Option<Pen>) -> Self {
        Self {
            points: points.into(),
            closed: true,
            fill,
            pen,
            faint: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub line: Line,
    /// The start of the baseline.
    pub at: Xy,
    /// Whether it reads from the bottom up.
    pub upward: bool,
    pub colour: Rgb,
}

impl Text {
    /// Level text whose capitals are centred on `y`, with the fraction `align` of it left of `x`.
    pub fn level(line: Line, [x, y]: Xy, align: f64, colour: Rgb) -> Self {
        let at = [x - align * line.width(), y + 0.5 * CAP_HEIGHT * line.size];
        Self {
            line,
            at,
            upward: false,
            colour,
        }
    }

    /// Upward text centred on a point.
    pub fn upward(line: Line, [x, y]: Xy, colour: Rgb) -> Self {
        let at = [x + 0.5 * CAP_HEIGHT * line.size, y + 0.5 * line.width()];
        Self {
            line,
            at,
            upward: true,
            colour,
        }
    }
}

/// Pixels row by row, from the top.
#[derive(Clone, Debug)]
pub(crate) struct Bitmap {
    pub size: [usize; 2],
    pub pixels: Vec<Rgb>,
}

impl Bitmap {
    /// Scales `colour(row, column)` from one width and height to another, by repeating or averaging.
    pub fn sample(from: [usize; 2], to: [usize; 2], colour: impl Fn(usize, usize) -> Rgb) -> Self {
        let source = |axis: usize, index: usize| {
            let [start, end] = [index, index + 1].map(|edge| edge * from[axis] / to[axis]);
            start..end.max(start + 1)
        };
        let pixel = |index: usize| {
            let (rows, columns) = (source(1, index / to[0]), source(0, index % to[0]));
            let count = rows.len() * columns.len();
            let mut sum = [count / 2; 3];
            for row in rows {
                for found in columns.clone().map(|column| colour(row, column)) {
                    sum = [0, 1, 2].map(|channel| sum[channel] + usize::from(found[channel]));
                }
            }
            sum.map(|total| (total / count) as u8)
        };
        Self {
            size: to,
            pixels: (0..to[0] * to[1]).map(pixel).collect(),
        }
    }

    pub fn resized(&self, size: [usize; 2]) -> Self {
        Self::sample(self.size, size, |row, column| {
            self.pixels[row * self.size[0] + column]
        })
    }

    /// Repeats the pixels of a small bitmap, since some viewers blur whatever they enlarge.
    pub fn sharpened(&self) -> Self {
        self.resized(self.size.map(|side| side * 400usize.div_ceil(side)))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Path(Path),
    Text(Text),
    Image(Rect, Bitmap),
}

/// Shapes from back to front, on white.
#[derive(Default)]
pub(crate) struct Scene {
    pub size: Xy,
    pub shapes: Vec<Shape>,
}

impl Scene {
    pub fn path(&mut self, path: Path) {
        self.shapes.push(Shape::Path(path));
    }

    pub fn text(&mut self, text: Text) {
        if !text.line.spans.is_empty() {
            self.shapes.push(Shape::Text(text));
        }
    }

    pub fn image(&mut self, place: Rect, bitmap: Bitmap) {
        if !bitmap.pixels.is_empty() {
            self.shapes.push(Shape::Image(place, bitmap));
        }
    }
}
