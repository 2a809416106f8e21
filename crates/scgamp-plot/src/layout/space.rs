//! Remembers what has been drawn, so that labels and legends can keep clear of it.

use crate::geometry::{Rect, Xy};

#[derive(Default)]
pub(super) struct Space {
    segments: Vec<[Xy; 2]>,
    boxes: Vec<Rect>,
}

impl Space {
    pub fn take_line(&mut self, points: &[Xy]) {
        self.segments
            .extend(points.windows(2).map(|pair| [pair[0], pair[1]]));
    }

    pub fn take_box(&mut self, rect: Rect) {
        self.boxes.push(rect);
    }

    /// How much `rect` would cover: 0 if it is free, and otherwise about the length of line.
    pub fn covered(&self, rect: &Rect) -> f64 {
        const BOX: f64 = 100.0;
        let inside = self
            .segments
            .iter()
            .filter_map(|&segment| rect.clip(segment));
        let length: f64 = inside.map(|[a, b]| (a[0] - b[0]).hypot(a[1] - b[1])).sum();
        length
            + BOX
                * self
                    .boxes
                    .iter()
                    .filter(|other| rect.overlaps(other))
                    .count() as f64
    }
}
