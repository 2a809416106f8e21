//! Places on a page, in points from its top left corner.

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
