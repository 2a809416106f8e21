//! Lines, markers and error bars.

use std::collections::HashMap;
use std::f64::consts::TAU;

use super::frame::Frame;
use super::space::Space;
use crate::colour::{PALETTE, Rgb, WHITE};
use crate::geometry::{Rect, Xy};
use crate::series::Point;
use crate::svg::{Pen, Svg};
use crate::{Marker, Series};

pub(super) const MARKER_RADIUS: f64 = 2.4;
/// So many faint markers on one spot, whose side is in points, are opaque. A sweep can have millions
/// more, and usvg refuses a document of over a million elements.
const DEEPEST_PILE: usize = 12;
const SPOT: f64 = 0.5;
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
    pub fn draw_line(&self, svg: &mut Svg, points: &[Xy]) {
        if let Some(dash) = self.series.line {
            let (colour, width) = (self.colour, if self.series.faint { 0.6 } else { 1.4 });
            svg.line(
                points,
                Pen {
                    colour,
                    width,
                    dash,
                },
            );
        }
    }

    pub fn draw_marker(&self, svg: &mut Svg, at: Xy) {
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
        svg.polygon(&outline(marker, at, radius), Some(fill), pen);
    }

    fn draw_points(&self, svg: &mut Svg, frame: &Frame, space: &mut Space) {
        let mut piles = HashMap::new();
        let stretches = self.series.points.split(|point| !point.is_finite());
        // A line cannot show a point that stands alone.
        let marked = stretches.filter(|unbroken| self.series.marked || unbroken.len() == 1);
        for point in marked.flatten() {
            let spot = [frame.x(point.x), frame.y(point.y)].map(|at| (at / SPOT) as i64);
            let pile = piles.entry(spot).or_insert(0);
            *pile += 1;
            if *pile <= DEEPEST_PILE || point.bar.is_some() {
                self.draw_point(svg, frame, point, space);
            }
        }
    }

    fn draw_point(&self, svg: &mut Svg, frame: &Frame, point: &Point, space: &mut Space) {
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
            svg.line(&visible, pen);
            space.take_line(&visible);
            for [_, y] in ends.into_iter().filter(|&end| rect.contains(end)) {
                svg.line(&[[x - 1.8, y], [x + 1.8, y]], pen);
            }
        }
        let shown = if rect.contains(at) {
            self.draw_marker(svg, at);
            at
        } else {
            let (edge, turn) = match y < rect.y {
                true => (rect.y + MARKER_RADIUS, 0.0),
                false => (rect.bottom() - MARKER_RADIUS, 0.5),
            };
            let arrowhead = polygon([x, edge], MARKER_RADIUS, 3, turn);
            svg.polygon(&arrowhead, Some(WHITE), Some(pen));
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
pub(super) fn draw(svg: &mut Svg, frame: &Frame, all: &[Styled], space: &mut Space) {
    for faint in [true, false] {
        let layer = || all.iter().filter(|styled| styled.series.faint == faint);
        svg.layer(faint, |svg| {
            for styled in layer().filter(|styled| styled.series.line.is_some()) {
                for run in visible_runs(frame, &styled.series.points) {
                    space.take_line(&run);
                    styled.draw_line(svg, &run);
                }
            }
            layer().for_each(|styled| styled.draw_points(svg, frame, space));
        });
    }
}
