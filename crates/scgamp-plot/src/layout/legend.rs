//! The legend: in a free part of the axes, or else under them.

use super::frame::Frame;
use super::marks::Styled;
use super::space::Space;
use crate::colour::{INK, WHITE};
use crate::geometry::{Rect, Xy};
use crate::svg::{Pen, Svg};
use crate::text::{LEADING, Line, SMALL};

const SAMPLE: f64 = 18.0;
/// From an entry's left edge to its name.
const INDENT: f64 = SAMPLE + 5.0;
const PADDING: f64 = 4.0;
const COLUMN_GAP: f64 = 12.0;
const ROW: f64 = LEADING * SMALL;

struct Entry<'a> {
    name: Vec<Line>,
    members: Vec<&'a Styled<'a>>,
}

impl Entry<'_> {
    fn width(&self) -> f64 {
        INDENT + self.name.iter().map(Line::width).fold(0.0, f64::max)
    }

    /// Draws from a top left corner, and gives the y below.
    fn draw(&self, svg: &mut Svg, [x, y]: Xy) -> f64 {
        let middle = y + 0.5 * ROW;
        // Many faint trials would add up to a dark sample.
        let first = |wanted: fn(&Styled) -> bool| {
            let members = self.members.iter().filter(|member| wanted(member));
            members.min_by_key(|member| member.series.faint)
        };
        if let Some(member) = first(|member| member.series.line.is_some()) {
            let ends = [[x, middle], [x + SAMPLE, middle]];
            svg.layer(member.series.faint, |svg| member.draw_line(svg, &ends));
        }
        if let Some(member) =
            first(|member| member.series.marked || member.series.points.len() == 1)
        {
            let at = [x + 0.5 * SAMPLE, middle];
            svg.layer(member.series.faint, |svg| member.draw_marker(svg, at));
        }
        svg.paragraph(&self.name, [x + INDENT, y], 0.0, INK)
    }
}

/// Draws the legend, given the y below the axes' labels, and gives the y below both.
pub(super) fn draw(
    svg: &mut Svg,
    frame: &Frame,
    all: &[Styled],
    space: &Space,
    bottom: f64,
) -> f64 {
    let rect = frame.rect;
    let mut entries: Vec<Entry> = Vec::new();
    for styled in all.iter().filter(|styled| styled.series.listed) {
        let name = &styled.series.name;
        match entries
            .iter_mut()
            .find(|entry| entry.members[0].series.name == *name)
        {
            Some(entry) => entry.members.push(styled),
            None => entries.push(Entry {
                name: Line::wrap(name, SMALL, rect.width.max(100.0) - INDENT),
                members: vec![styled],
            }),
        }
    }
    if entries.is_empty() {
        return bottom;
    }
    let width = entries.iter().map(Entry::width).fold(0.0, f64::max);
    let lines: usize = entries.iter().map(|entry| entry.name.len()).sum();
    let size = [
        width + 2.0 * PADDING + 1.0,
        lines as f64 * ROW + 1.5 * PADDING,
    ];
    match free_place(rect, size, space).filter(|_| !frame.panel.legend_below) {
        Some(place) => {
            svg.polygon(
                &place.corners(),
                Some(WHITE),
                Some(Pen::solid([0xcc; 3], 0.5)),
            );
            let top = place.y + 0.75 * PADDING;
            entries
                .iter()
                .fold(top, |y, entry| entry.draw(svg, [place.x + PADDING, y]));
            bottom
        }
        None => draw_below(svg, &entries, rect, bottom + 4.0),
    }
}

/// The free place that is nearest to a corner, if there is one.
fn free_place(rect: Rect, size: Xy, space: &Space) -> Option<Rect> {
    const STEPS: u32 = 10;
    let inner = rect.grown(-5.0);
    let slack = [inner.width - size[0], inner.height - size[1]];
    let mut steps: Vec<[u32; 2]> = (0..=STEPS)
        .flat_map(|down| (0..=STEPS).rev().map(move |right| [right, down]))
        .collect();
    steps.sort_by_key(|steps| {
        let [a, b] = steps.map(|step| step.min(STEPS - step));
        (a.min(b), a.max(b))
    });
    let place = |steps: [u32; 2]| {
        let [right, down] =
            [0, 1].map(|axis| slack[axis] * f64::from(steps[axis]) / f64::from(STEPS));
        Rect::new([inner.x + right, inner.y + down], size)
    };
    let fits = slack[0] >= 0.0 && slack[1] >= 0.0;
    steps
        .into_iter()
        .map(place)
        .find(|place| fits && space.covered(&place.grown(2.5)) == 0.0)
}

/// Lays the entries out in as few rows as fit under the axes.
fn draw_below(svg: &mut Svg, entries: &[Entry], rect: Rect, top: f64) -> f64 {
    let column_width =
        |column: &[Entry]| column.iter().map(Entry::width).fold(0.0, f64::max) + COLUMN_GAP;
    let width = |rows: usize| entries.chunks(rows).map(column_width).sum::<f64>() - COLUMN_GAP;
    let rows = (1..entries.len())
        .find(|&rows| width(rows) <= rect.width)
        .unwrap_or(entries.len());
    let (mut x, mut bottom) = (rect.x + 0.5 * (rect.width - width(rows)), top);
    for column in entries.chunks(rows) {
        bottom = bottom.max(column.iter().fold(top, |y, entry| entry.draw(svg, [x, y])));
        x += column_width(column);
    }
    bottom
}
