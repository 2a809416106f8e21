//! The one writer of figures. Every other format is converted from its SVG.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::bitmap::Bitmap;
use crate::colour::{INK, Rgb};
use crate::geometry::{Rect, Xy};
use crate::text::{CAP_HEIGHT, LEADING, Line};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) enum Dash {
    Solid,
    Dashed,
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
}

/// Shapes from back to front, on white.
#[derive(Default)]
pub(crate) struct Svg {
    elements: String,
}

fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Svg {
    pub fn line(&mut self, points: &[Xy], pen: Pen) {
        self.shape("polyline", points, None, Some(pen));
    }

    pub fn polygon(&mut self, points: &[Xy], fill: Option<Rgb>, pen: Option<Pen>) {
        self.shape("polygon", points, fill, pen);
    }

    fn shape(&mut self, name: &str, points: &[Xy], fill: Option<Rgb>, pen: Option<Pen>) {
        let points: Vec<_> = points
            .iter()
            .map(|[x, y]| format!("{x:.2},{y:.2}"))
            .collect();
        let (points, fill) = (points.join(" "), fill.map_or("none".into(), hex));
        self.elements += &format!(r#"<{name} points="{points}" fill="{fill}""#);
        if let Some(Pen {
            colour,
            width,
            dash,
        }) = pen
        {
            self.elements += &format!(r#" stroke="{}" stroke-width="{width}""#, hex(colour));
            if dash == Dash::Dashed {
                let [on, off] = [3.0, 2.6].map(|length| length * width.max(1.0));
                self.elements += &format!(r#" stroke-dasharray="{on:.2} {off:.2}""#);
            }
        }
        self.elements += "/>\n";
    }

    /// Lets `draw` add shapes, each of which is faint if `is_faint`.
    pub fn layer(&mut self, is_faint: bool, draw: impl FnOnce(&mut Self)) {
        let mut layer = Self::default();
        draw(&mut layer);
        self.elements += &match layer.elements {
            // Not `opacity`, under which shapes that overlap would not add up.
            shapes if is_faint && !shapes.is_empty() => {
                format!("<g fill-opacity=\"0.35\" stroke-opacity=\"0.35\">\n{shapes}</g>\n")
            }
            shapes => shapes,
        };
    }

    /// Level text whose capitals are centred on `y`, with the fraction `align` of it left of `x`.
    pub fn text(&mut self, line: &Line, [x, y]: Xy, align: f64, colour: Rgb) {
        let start = [x - align * line.width(), y + 0.5 * CAP_HEIGHT * line.size];
        self.spans(line, start, "", colour);
    }

    /// Text that reads from the bottom up, centred on a point.
    pub fn upward_text(&mut self, line: &Line, [x, y]: Xy) {
        let start = [x + 0.5 * CAP_HEIGHT * line.size, y + 0.5 * line.width()];
        self.spans(line, start, " rotate(-90)", INK);
    }

    /// Draws lines of text downward from a point, and gives the y below them.
    pub fn paragraph(&mut self, lines: &[Line], [x, mut y]: Xy, align: f64, colour: Rgb) -> f64 {
        for line in lines {
            let height = LEADING * line.size;
            self.text(line, [x, y + 0.5 * height], align, colour);
            y += height;
        }
        y
    }

    fn spans(&mut self, line: &Line, [x, y]: Xy, turn: &str, colour: Rgb) {
        if line.spans.is_empty() {
            return;
        }
        let (colour, mut rise) = (hex(colour), 0.0);
        self.elements += &format!(
            r#"<text transform="translate({x:.2} {y:.2}){turn}" fill="{colour}" xml:space="preserve">"#
        );
        for span in &line.spans {
            let text = span
                .text
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let (size, shift) = (span.size, rise - span.rise);
            self.elements +=
                &format!(r#"<tspan font-size="{size:.2}" dy="{shift:.2}">{text}</tspan>"#);
            rise = span.rise;
        }
        self.elements += "</text>\n";
    }

    pub fn image(
        &mut self,
        Rect {
            x,
            y,
            width,
            height,
        }: Rect,
        bitmap: &Bitmap,
    ) {
        if !bitmap.pixels.is_empty() {
            let png = BASE64_STANDARD.encode(bitmap.sharpened().to_png());
            self.elements += &format!(
                r#"<image x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}" preserveAspectRatio="none" xlink:href="data:image/png;base64,{png}"/>"#
            );
            self.elements += "\n";
        }
    }

    /// The document, on a page of this size.
    pub fn finish(self, [width, height]: Xy) -> String {
        // These fonts have the widths of the bundled one, which the layout was measured with.
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" font-family="Arial, 'Liberation Sans', Arimo, Helvetica, sans-serif" stroke-linecap="round" stroke-linejoin="round">
<rect width="{width}" height="{height}" fill="white"/>
{}</svg>
"#,
            self.elements
        )
    }
}
