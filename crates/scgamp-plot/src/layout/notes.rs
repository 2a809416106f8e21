//! Reference lines and labelled points.

use super::frame::Frame;
use super::marks::{MARKER_RADIUS, outline};
use super::space::Space;
use crate::Marker;
use crate::colour::{INK, MUTED, WHITE};
use crate::geometry::{Rect, Xy};
use crate::panel::Note;
use crate::svg::{Dash, Pen, Svg};
use crate::text::{Line, SMALL};

/// The notes that fall inside the frame, with their coordinates on the page.
fn visible<'a>(frame: &'a Frame) -> impl Iterator<Item = (&'a Note, [Option<f64>; 2])> {
    frame.panel.notes.iter().filter_map(|note| {
        let (x, y) = (
            note.at[0].map(|x| frame.x(x)),
            note.at[1].map(|y| frame.y(y)),
        );
        let inside = frame
            .rect
            .contains([x.unwrap_or(frame.rect.x), y.unwrap_or(frame.rect.y)]);
        inside.then_some((note, [x, y]))
    })
}

pub(super) fn draw_lines(svg: &mut Svg, frame: &Frame, space: &mut Space) {
    let rect = frame.rect;
    for (_, at) in visible(frame) {
        let ends = match at {
            [Some(x), None] => [[x, rect.y], [x, rect.bottom()]],
            [None, Some(y)] => [[rect.x, y], [rect.right(), y]],
            _ => continue,
        };
        svg.line(
            &ends,
            Pen {
                colour: MUTED,
                width: 0.6,
                dash: Dash::Dashed,
            },
        );
        space.take_line(&ends);
    }
}

pub(super) fn draw_labels(svg: &mut Svg, frame: &Frame, space: &mut Space) {
    for (_, at) in visible(frame) {
        if let [Some(x), Some(y)] = at {
            let dot = outline(Marker::Circle, [x, y], MARKER_RADIUS);
            svg.polygon(&dot, Some(INK), Some(Pen::solid(WHITE, 0.5)));
            space.take_box(Rect::new([x, y], [0.0; 2]).grown(MARKER_RADIUS));
        }
    }
    for (note, at) in visible(frame).filter(|(note, _)| !note.label.is_empty()) {
        let line = Line::new(&note.label, SMALL);
        let size = [line.width() + 2.0, SMALL + 2.0];
        let cost = |place: &Rect| {
            let outside = place
                .corners()
                .into_iter()
                .any(|corner| !frame.rect.contains(corner));
            space.covered(place) + if outside { 1e6 } else { 0.0 }
        };
        // Earlier places are better, so a later one must cover clearly less.
        let places = places(frame.rect, at, size)
            .into_iter()
            .map(|corner| Rect::new(corner, size));
        let scored = places
            .zip(0..)
            .map(|(place, rank)| (cost(&place) + 0.1 * f64::from(rank), place));
        let Some((_, place)) = scored.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            continue;
        };
        if frame.panel.heatmap.is_some() {
            svg.polygon(&place.corners(), Some(WHITE), None);
        }
        if let [Some(x), Some(y)] = at
            && !place.grown(NEAR + 1.0).contains([x, y])
        {
            let end = [
                x.clamp(place.x, place.right()),
                y.clamp(place.y, place.bottom()),
            ];
            svg.line(&[[x, y], end], Pen::solid(INK, 0.4));
            space.take_line(&[[x, y], end]);
        }
        svg.text(
            &line,
            [place.x + 1.0, place.y + 0.5 * place.height],
            0.0,
            INK,
        );
        space.take_box(place);
    }
}

/// The gap between a point and a label that needs no leader line.
const NEAR: f64 = 3.5;

/// The top left corners at which a label of `size` could stand, from best to worst.
fn places(rect: Rect, at: [Option<f64>; 2], [width, height]: Xy) -> Vec<Xy> {
    let steps = (0..=20).map(|step| f64::from(step) / 20.0);
    match at {
        [Some(x), Some(y)] => {
            let around = [
                [0, -1],
                [0, 1],
                [1, -1],
                [-1, -1],
                [1, 1],
                [-1, 1],
                [1, 0],
                [-1, 0],
            ];
            let ring = |gap: f64| {
                around.map(|direction: [i32; 2]| {
                    let [dx, dy] = direction.map(f64::from);
                    [
                        x + dx * gap + 0.5 * (dx - 1.0) * width,
                        y + dy * gap + 0.5 * (dy - 1.0) * height,
                    ]
                })
            };
            [NEAR, 12.0, 22.0, 34.0]
                .into_iter()
                .flat_map(ring)
                .collect()
        }
        [Some(x), None] => (steps.map(|step| rect.y + 3.0 + step * (rect.height - height - 6.0)))
            .flat_map(|y| [[x + 2.0, y], [x - 2.0 - width, y]])
            .collect(),
        [None, Some(y)] => (steps
            .map(|step| rect.x + 3.0 + (1.0 - step) * (rect.width - width - 6.0)))
        .flat_map(|x| [[x, y - 1.0 - height], [x, y + 1.0]])
        .collect(),
        [None, None] => Vec::new(),
    }
}
