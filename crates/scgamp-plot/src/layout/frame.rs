//! A panel's axes: their place and scales, the ticks, and the heatmap with its colour bar.

use crate::axis::{Scale, Tick};
use crate::bitmap::Bitmap;
use crate::colour::{GRID, INK};
use crate::geometry::{Rect, Xy};
use crate::svg::{Pen, Svg};
use crate::text::{AXIS_LABEL, LEADING, Line, SMALL};
use crate::{Heatmap, Panel};

const RULE: Pen = Pen::solid(INK, 0.6);
const TICK: f64 = 3.0;
/// From an axis to its ticks' labels.
const LABEL_GAP: f64 = TICK + 2.5;
const BAR_GAP: f64 = 8.0;
const BAR_WIDTH: f64 = 8.0;

pub(super) struct Frame<'a> {
    pub panel: &'a Panel,
    pub rect: Rect,
    scales: [Scale; 2],
}

fn scale(panel: &Panel, axis: usize) -> Scale {
    let points = panel.series.iter().flat_map(|series| &series.points);
    // With x fixed, y is fitted to the points that can be seen.
    let x_scale = (axis == 1).then(|| scale(panel, 0));
    let seen = |x| x_scale.is_none_or(|scale| (-1e-9..=1.0 + 1e-9).contains(&scale.fraction(x)));
    let values = points
        .filter(|point| point.is_finite() && seen(point.x))
        .flat_map(|point| {
            let [low, high] = point.bar.unwrap_or([point.y; 2]);
            [[point.x; 3], [point.y, low, high]][axis]
        });
    let notes = panel.notes.iter().filter_map(|note| note.at[axis]);
    let mut scale = panel.axes[axis].fit(values.chain(notes), [0.03, 0.05][axis]);
    scale.integers = match &panel.heatmap {
        Some(map) => [0.0, 1.0]
            .iter()
            .all(|&index| map.coordinate(axis, index).fract() == 0.0),
        None => scale.integers,
    };
    scale
}

fn labels(ticks: &[Tick]) -> impl Iterator<Item = (f64, Line)> {
    ticks
        .iter()
        .filter_map(|tick| Some((tick.at, Line::new(tick.label.as_ref()?, SMALL))))
}

fn widest(ticks: &[Tick]) -> f64 {
    labels(ticks)
        .map(|(_, line)| line.width())
        .fold(0.0, f64::max)
}

/// The ticks and the label beside an upright axis.
struct Side {
    ticks: Vec<Tick>,
    label: Vec<Line>,
}

impl Side {
    fn new(scale: Scale, label: &str, height: f64) -> Self {
        let ticks = scale.ticks((height / 22.0).clamp(3.0, 8.0) as usize);
        Self {
            ticks,
            label: Line::wrap(label, AXIS_LABEL, height.max(100.0) + 10.0),
        }
    }

    fn width(&self) -> f64 {
        LABEL_GAP + widest(&self.ticks) + 3.0 + self.label.len() as f64 * LEADING * AXIS_LABEL
    }

    /// Draws along the edge `x` of `rect`, toward the left (−1) or the right (1).
    fn draw(self, svg: &mut Svg, rect: Rect, x: f64, outward: f64) {
        let y = |at: f64| rect.bottom() - at * rect.height;
        for tick in &self.ticks {
            let end = x + outward * tick_length(tick);
            svg.line(&[[x, y(tick.at)], [end, y(tick.at)]], RULE);
        }
        for (at, line) in labels(&self.ticks) {
            svg.text(
                &line,
                [x + outward * LABEL_GAP, y(at)],
                0.5 - 0.5 * outward,
                INK,
            );
        }
        let (step, count) = (LEADING * AXIS_LABEL, self.label.len() as f64);
        let middle = x + outward * (self.width() - 0.5 * count * step);
        for (index, line) in self.label.into_iter().enumerate() {
            let x = middle + (index as f64 + 0.5 - 0.5 * count) * step;
            svg.upward_text(&line, [x, y(0.5)]);
        }
    }
}

fn tick_length(tick: &Tick) -> f64 {
    if tick.label.is_some() {
        TICK
    } else {
        0.55 * TICK
    }
}

/// The room that the y axis needs.
pub(super) fn left_margin(panel: &Panel, height: f64) -> f64 {
    match panel.is_picture {
        true => 0.0,
        false => Side::new(scale(panel, 1), &panel.axes[1].label, height).width(),
    }
}

fn colour_bar(map: &Heatmap, height: f64) -> Side {
    Side::new(map.colour_scale(), &map.bar.label, height)
}

impl<'a> Frame<'a> {
    /// Axes that start at `left` and fit `size` with what stands to their right. The caller sets y.
    pub fn new(panel: &'a Panel, left: f64, [width, height]: Xy) -> Self {
        let right_margin = match &panel.heatmap {
            Some(_) if panel.is_picture => 0.0,
            Some(map) => BAR_GAP + BAR_WIDTH + colour_bar(map, height).width(),
            None => 6.0,
        };
        let mut rect = Rect::new([left, 0.0], [(width - right_margin).max(20.0), height]);
        if let Some(map) = panel
            .heatmap
            .as_ref()
            .filter(|map| map.square && !map.values.is_empty())
        {
            let (columns, rows) = (map.columns as f64, map.rows as f64);
            let tallest = if panel.is_picture {
                height.max(width)
            } else {
                height
            };
            let cell = (rect.width / columns).min(tallest / rows);
            rect = Rect::new(
                [left + 0.5 * (rect.width - cell * columns), 0.0],
                [cell * columns, cell * rows],
            );
        }
        Self {
            panel,
            rect,
            scales: [scale(panel, 0), scale(panel, 1)],
        }
    }

    pub fn x(&self, value: f64) -> f64 {
        self.rect.x + self.scales[0].fraction(value) * self.rect.width
    }

    pub fn y(&self, value: f64) -> f64 {
        self.rect.bottom() - self.scales[1].fraction(value) * self.rect.height
    }

    /// Draws all but the series and notes, and gives the y below it.
    pub fn draw(&self, svg: &mut Svg) -> f64 {
        let rect = self.rect;
        let side = Side::new(self.scales[1], &self.panel.axes[1].label, rect.height);
        let ticks = self.x_ticks();
        let x = |at: f64| rect.x + at * rect.width;
        if let Some(map) = &self.panel.heatmap {
            self.draw_heatmap(svg, map);
        } else {
            let pen = Pen::solid(GRID, 0.5);
            for (at, _) in labels(&ticks) {
                svg.line(&[[x(at), rect.y], [x(at), rect.bottom()]], pen);
            }
            for y in labels(&side.ticks).map(|(at, _)| rect.bottom() - at * rect.height) {
                svg.line(&[[rect.x, y], [rect.right(), y]], pen);
            }
        }
        svg.polygon(&rect.corners(), None, Some(RULE));
        if self.panel.is_picture {
            return rect.bottom();
        }
        side.draw(svg, rect, rect.x, -1.0);
        for tick in &ticks {
            let ends = [0.0, tick_length(tick)].map(|down| [x(tick.at), rect.bottom() + down]);
            svg.line(&ends, RULE);
        }
        let y = rect.bottom() + LABEL_GAP + 0.5 * SMALL;
        for (at, line) in labels(&ticks) {
            svg.text(&line, [x(at), y], 0.5, INK);
        }
        let label = Line::wrap(&self.panel.axes[0].label, AXIS_LABEL, rect.width.max(100.0));
        svg.paragraph(&label, [x(0.5), y + 0.5 * SMALL + 2.0], 0.5, INK)
    }

    /// As many ticks as leave room between their labels.
    fn x_ticks(&self) -> Vec<Tick> {
        let most = (self.rect.width / 30.0).clamp(3.0, 10.0) as usize;
        let roomy = |ticks: &Vec<Tick>| {
            let places: Vec<f64> = labels(ticks).map(|(at, _)| at * self.rect.width).collect();
            places
                .windows(2)
                .all(|pair| (pair[1] - pair[0]).abs() > widest(ticks) + 8.0)
        };
        let mut choices = (3..=most).rev().map(|count| self.scales[0].ticks(count));
        choices
            .find(roomy)
            .unwrap_or_else(|| self.scales[0].ticks(2))
    }

    fn draw_heatmap(&self, svg: &mut Svg, map: &Heatmap) {
        let mut bitmap = map.bitmap();
        let ([left, right], [top, bottom]) = (
            map.edges(0).map(|x| self.x(x)),
            map.edges(1).map(|y| self.y(y)),
        );
        // Reversing every pixel flips both ways.
        if top > bottom {
            bitmap.pixels.reverse();
        }
        if (top > bottom) != (left > right) {
            bitmap
                .pixels
                .chunks_mut(bitmap.size[0].max(1))
                .for_each(<[_]>::reverse);
        }
        svg.image(self.rect, &bitmap);
        if self.panel.is_picture {
            return;
        }
        let bar = Rect {
            x: self.rect.right() + BAR_GAP,
            width: BAR_WIDTH,
            ..self.rect
        };
        let pixels = (0..=255)
            .rev()
            .map(|step| map.ramp.at(f64::from(step) / 255.0))
            .collect();
        svg.image(
            bar,
            &Bitmap {
                size: [1, 256],
                pixels,
            },
        );
        svg.polygon(&bar.corners(), None, Some(RULE));
        colour_bar(map, bar.height).draw(svg, bar, bar.right(), 1.0);
    }
}
