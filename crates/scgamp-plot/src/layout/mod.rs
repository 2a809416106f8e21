//! Turns a figure into shapes on a page.

mod frame;
mod legend;
mod marks;
mod notes;
mod space;

use frame::Frame;
use space::Space;

use crate::colour::{INK, MUTED, Rgb};
use crate::scene::{Scene, Text, Xy};
use crate::text::{LEADING, Line};
use crate::{Figure, Panel};

// Sizes of type, in points.
const TITLE: f64 = 11.5;
const PANEL_TITLE: f64 = 9.5;
const AXIS_LABEL: f64 = 9.0;
const SMALL: f64 = 8.0;

const PAGE_MARGIN: f64 = 8.0;
const GUTTER: f64 = 12.0;

/// A panel, the first column that it takes, and how many.
type Cell<'a> = (&'a Panel, usize, usize);

pub(crate) fn arrange(figure: &Figure) -> Scene {
    let [column_width, height] = figure.panel_size;
    let width_of = |columns: usize| columns as f64 * (column_width + GUTTER) - GUTTER;
    let width = width_of(figure.columns);
    let mut scene = Scene::default();
    let mut y = PAGE_MARGIN;
    let title = Line::wrap(&figure.title, TITLE, width);
    if !title.is_empty() {
        y = paragraph(&mut scene, title, [PAGE_MARGIN + 0.5 * width, y], 0.5, INK) + 4.0;
    }

    let rows = rows(figure);
    // Axes that stand above each other start at the same x.
    let mut insets = vec![0.0f64; figure.columns];
    for &(panel, column, _) in rows.iter().flatten() {
        insets[column] = insets[column].max(frame::left_margin(panel, height));
    }
    for row in rows {
        let mut frames = Vec::new();
        for (panel, column, span) in row {
            let left = PAGE_MARGIN + column as f64 * (column_width + GUTTER);
            let inset = if panel.is_picture {
                0.0
            } else {
                insets[column]
            };
            let frame = Frame::new(panel, left + inset, [width_of(span) - inset, height]);
            let centre = frame.rect.x + 0.5 * frame.rect.width;
            let room = 2.0 * (centre - left).min(left + width_of(span) - centre);
            frames.push((frame, centre, Line::wrap(&panel.title, PANEL_TITLE, room)));
        }
        let height_of = |title: &[Line]| title.len() as f64 * LEADING * PANEL_TITLE;
        let titles = frames.iter().map(|(.., title)| height_of(title));
        let top = y + titles.fold(0.0, f64::max) + 3.0;
        for (mut frame, centre, title) in frames {
            let title_top = top - 3.0 - height_of(&title);
            paragraph(&mut scene, title, [centre, title_top], 0.5, INK);
            frame.rect.y = top;
            y = y.max(draw_panel(&mut scene, &frame) + 8.0);
        }
    }
    let caption = Line::wrap(&figure.caption, SMALL, width);
    y = match caption.is_empty() {
        true => y - 6.0,
        false => paragraph(&mut scene, caption, [PAGE_MARGIN, y - 2.0], 0.0, MUTED),
    };
    scene.size = [width + 2.0 * PAGE_MARGIN, (y + PAGE_MARGIN).ceil()];
    scene
}

fn rows(figure: &Figure) -> Vec<Vec<Cell<'_>>> {
    let (mut rows, mut row, mut column) = (Vec::new(), Vec::new(), 0);
    for panel in &figure.panels {
        let span = panel.span.min(figure.columns);
        if column + span > figure.columns {
            rows.push(std::mem::take(&mut row));
            column = 0;
        }
        row.push((panel, column, span));
        column += span;
    }
    rows.push(row);
    rows
}

/// Draws lines downward from a point, and gives the y below them.
fn paragraph(scene: &mut Scene, lines: Vec<Line>, [x, mut y]: Xy, align: f64, colour: Rgb) -> f64 {
    for line in lines {
        let height = LEADING * line.size;
        scene.text(Text::level(line, [x, y + 0.5 * height], align, colour));
        y += height;
    }
    y
}

/// Draws a panel, and gives the y below it.
fn draw_panel(scene: &mut Scene, frame: &Frame) -> f64 {
    let bottom = frame.draw(scene);
    let mut space = Space::default();
    let styled = marks::styled(&frame.panel.series);
    notes::draw_lines(scene, frame, &mut space);
    marks::draw(scene, frame, &styled, &mut space);
    notes::draw_labels(scene, frame, &mut space);
    legend::draw(scene, frame, &styled, &space, bottom)
}
