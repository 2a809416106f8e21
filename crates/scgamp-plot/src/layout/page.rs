//! The title, the grid of panels and the caption.

use super::frame::{self, Frame};
use super::space::Space;
use super::{legend, marks, notes};
use crate::colour::{INK, MUTED};
use crate::svg::Svg;
use crate::text::{LEADING, Line, PANEL_TITLE, SMALL, TITLE};
use crate::{Figure, Panel};

const PAGE_MARGIN: f64 = 8.0;
const GUTTER: f64 = 12.0;

/// A panel, the first column that it takes, and how many.
type Cell<'a> = (&'a Panel, usize, usize);

pub(crate) fn draw(figure: &Figure) -> String {
    let [column_width, height] = figure.panel_size;
    let width_of = |columns: usize| columns as f64 * (column_width + GUTTER) - GUTTER;
    let width = width_of(figure.columns);
    let mut svg = Svg::default();
    let mut y = PAGE_MARGIN;
    let title = Line::wrap(&figure.title, TITLE, width);
    if !title.is_empty() {
        y = svg.paragraph(&title, [PAGE_MARGIN + 0.5 * width, y], 0.5, INK) + 4.0;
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
            svg.paragraph(&title, [centre, title_top], 0.5, INK);
            frame.rect.y = top;
            y = y.max(draw_panel(&mut svg, &frame) + 8.0);
        }
    }
    let caption = Line::wrap(&figure.caption, SMALL, width);
    y = match caption.is_empty() {
        true => y - 6.0,
        false => svg.paragraph(&caption, [PAGE_MARGIN, y - 2.0], 0.0, MUTED),
    };
    svg.finish([width + 2.0 * PAGE_MARGIN, (y + PAGE_MARGIN).ceil()])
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

/// Draws a panel, and gives the y below it.
fn draw_panel(svg: &mut Svg, frame: &Frame) -> f64 {
    let bottom = frame.draw(svg);
    let mut space = Space::default();
    let styled = marks::styled(&frame.panel.series);
    notes::draw_lines(svg, frame, &mut space);
    marks::draw(svg, frame, &styled, &mut space);
    notes::draw_labels(svg, frame, &mut space);
    legend::draw(svg, frame, &styled, &space, bottom)
}
