//! Lines, markers and error bars.

use std::f64::consts::TAU;

use super::frame::Frame;
use super::space::Space;
use crate::colour::{PALETTE, Rgb, WHITE};
use crate::scene::{Path, Pen, Rect, Scene, Xy};
use crate::series::Point;
use crate::{Marker, Series};

pub(super) const MARKER_RADIUS: f64 = 2.4;
const MARKERS: [Marker; 4] = [
    Marker::Circle,
    Marker::Square,
    Marker::Triangle,
    Marker::Diamond,
];

/// A series with its colour settled.
pub(super) struct Styled<'a> {
    pub series: &'a Series,
    colour: Rgb,
}

/// Gives each name that has no colour the next one that nobody chose.
pub(super) fn styled(all: &[Series]) -> Vec<Styled<'_>> {
    let unclaimed = PALETTE
        .into_iter()
        .filter(|&colour| all.iter().all(|series| series.colour != Some(colour)));
    let mut free = unclaimed.chain(PALETTE.into_iter().cycle());
    let mut styled: Vec<Styled> = Vec::new();
    for series in all {
        let namesake = || {
            styled
                .iter()
                .find(|earlier| earlier.series.name == series.name)
        };
        let colour = series
            .colour
            .or_else(|| Some(namesake()?.colour))
            .or_else(|| free.next());
        styled.push(Styled {
            series,
            colour: colour.unwrap_or_default(),
        });
    }
    styled
}

/// A regular polygon with its first corner `turn` of a circle clockwise from the top.
fn polygon([x, y]: Xy, radius: f64, corners: u32, turn: f64) -> Vec<Xy> {
    let angles = (0..corners).map(|corner| TAU * (turn + f64::from(corner) / f64::from(corners)));
    angles
        .map(|angle| [x + radius * angle.sin(), y - radius * angle.cos()])
        .collect()
}

pub(super) fn outline(marker: Marker, at: Xy, radius: f64) -> Vec<Xy> {
    // The factors give the shapes about the same weight.
    match marker {
        Marker::Circle => polygon(at, radius, 24, 0.0),
        Marker::Square => polygon(at, 1.25 * radius, 4, 0.125),
        Marker::Triangle => polygon(at, 1.35 * radius, 3, 0.0),
        Marker::Diamond => polygon(at, 1.25 * radius, 4, 0.0),
    }
}

impl Styled<'_> {
    fn add(&self, scene: &mut Scene, path: Path) {
        scene.path(Path {
            faint: self.series.faint,
            ..path
        });
    }

    pub fn draw_line(&self, scene: &mut Scene, points: Vec<Xy>) {
        if let Some(dash) = self.series.line {
            let width = if self.series.faint { 0.6 } else { 1.4 };
            self.add(
                scene,
                Path::open(
                    points,
                    Pen {
                        colour: self.colour,
                        width,
                        dash,
                    },
                ),
            );
        }
    }

    pub fn draw_marker(&self, scene: &mut Scene, at: Xy) {
        let index = PALETTE
            .iter()
            .position(|&colour| colour == self.colour)
            .unwrap_or(0);
        let marker = self.series.marker.unwrap_or(MARKERS[index % MARKERS.len()]);
        let (radius, fill, pen) = match (self.series.faint, self.series.hollow) {
            (true, _) => (0.65 * MARKER_RADIUS, self.colour, None),
            (_, true) => (
                0.9 * MARKER_RADIUS,
                WHITE,
                Some(Pen::solid(self.colour, 0.9)),
            ),
            _ => (MARKER_RADIUS, self.colour, Some(Pen::solid(WHITE, 0.35))),
        };
        self.add(
            scene,
            Path::closed(outline(marker, at, radius), Some(fill), pen),
        );
    }

    fn draw_point(&self, scene: &mut Scene, frame: &Frame, point: &Point, space: &mut Space) {
        let (rect, pen) = (frame.rect, Pen::solid(self.colour, 0.8));
        let at @ [x, y] = [frame.x(point.x), frame.y(point.y)];
        if !rect.contains([x, rect.y]) {
            return;
        }
        let bar = point
            .bar
            .filter(|bar| bar.iter().all(|end| end.is_finite()));
        if let Some(ends) = bar.map(|bar| bar.map(|end| [x, frame.y(end)]))
            && let Some(visible) = rect.clip(ends)
        {
            self.add(scene, Path::open(visible, pen));
            space.take_line(&visible);
            for [_, y] in ends.into_iter().filter(|&end| rect.contains(end)) {
                self.add(scene, Path::open([[x - 1.8, y], [x + 1.8, y]], pen));
            }
        }
        let shown = if rect.contains(at) {
            self.draw_marker(scene, at);
            at
        } else {
            let (edge, turn) = match y < rect.y {
                true => (rect.y + MARKER_RADIUS, 0.0),
                false => (rect.bottom() - MARKER_RADIUS, 0.5),
            };
            let arrowhead = polygon([x, edge], MARKER_RADIUS, 3, turn);
            self.add(scene, Path::closed(arrowhead, Some(WHITE), Some(pen)));
            [x, edge]
        };
        space.take_box(Rect::new(shown, [0.0; 2]).grown(MARKER_RADIUS));
    }
}

/// The stretches of a line that lie inside the frame, without steps too small to see.
fn visible_runs(frame: &Frame, points: &[Point]) -> Vec<Vec<Xy>> {
    let mut runs: Vec<Vec<Xy>> = Vec::new();
    for unbroken in points.split(|point| !point.is_finite()) {
        let mut places = unbroken
            .iter()
            .map(|point| [frame.x(point.x), frame.y(point.y)]);
        let Some(mut from) = places.next() else {
            continue;
        };
        let mut joined = false;
        for to in places {
            if (to[0] - from[0]).abs().max((to[1] - from[1]).abs()) < 0.05 {
                continue;
            }
            let visible = frame.rect.clip([from, to]);
            match (visible, runs.last_mut()) {
                (Some([_, end]), Some(run)) if joined => run.push(end),
                (Some(segment), _) => runs.push(segment.to_vec()),
                (None, _) => {}
            }
            joined = visible.is_some() && frame.rect.contains(to);
            from = to;
        }
    }
    runs
}

/// Draws faint series first, and within each layer markers over lines.
pub(super) fn draw(scene: &mut Scene, frame: &Frame, all: &[Styled], space: &mut Space) {
    for faint in [true, false] {
        let layer = || all.iter().filter(|styled| styled.series.faint == faint);
        for styled in layer().filter(|styled| styled.series.line.is_some()) {
            for run in visible_runs(frame, &styled.series.points) {
                space.take_line(&run);
                styled.draw_line(scene, run);
            }
        }
        for styled in layer() {
            for unbroken in styled.series.points.split(|point| !point.is_finite()) {
                // A line cannot show a point that stands alone.
                if styled.series.marked || unbroken.len() == 1 {
                    unbroken
                        .iter()
                        .for_each(|point| styled.draw_point(scene, frame, point, space));
                }
            }
        }
    }
}
