use std::fmt::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::encode_png;
use crate::colour::Rgb;
use crate::scene::{FAINT, Path, Scene, Shape, Text};

pub(crate) fn svg(scene: &Scene) -> String {
    let mut out = String::new();
    write_scene(&mut out, scene).expect("writing to a string cannot fail");
    out
}

fn write_scene(out: &mut String, scene: &Scene) -> fmt::Result {
    let [width, height] = scene.size;
    // These fonts have the widths of the bundled one, which the layout was measured with.
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" font-family="Arial, 'Liberation Sans', Arimo, Helvetica, sans-serif" stroke-linecap="round" stroke-linejoin="round">"#
    )?;
    writeln!(
        out,
        r#"<rect width="{width}" height="{height}" fill="white"/>"#
    )?;
    for shape in &scene.shapes {
        match shape {
            Shape::Path(path) => write_path(out, path)?,
            Shape::Text(text) => write_text(out, text)?,
            Shape::Image(rect, bitmap) => writeln!(
                out,
                r#"<image x="{:.2}" y="{:.2}" width="{:.2}" height="{:.2}" preserveAspectRatio="none" xlink:href="data:image/png;base64,{}"/>"#,
                rect.x,
                rect.y,
                rect.width,
                rect.height,
                BASE64_STANDARD.encode(encode_png(&bitmap.sharpened()))
            )?,
        }
    }
    writeln!(out, "</svg>")
}

fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn write_path(out: &mut String, path: &Path) -> fmt::Result {
    out.push_str(if path.closed {
        "<polygon points=\""
    } else {
        "<polyline points=\""
    });
    for [x, y] in &path.points {
        write!(out, "{x:.2},{y:.2} ")?;
    }
    out.pop();
    write!(out, r#"" fill="{}""#, path.fill.map_or("none".into(), hex))?;
    if let Some(pen) = path.pen {
        write!(
            out,
            r#" stroke="{}" stroke-width="{}""#,
            hex(pen.colour),
            pen.width
        )?;
        if let Some([on, off]) = pen.pattern() {
            write!(out, r#" stroke-dasharray="{on:.2} {off:.2}""#)?;
        }
    }
    if path.faint {
        write!(out, r#" opacity="{FAINT}""#)?;
    }
    writeln!(out, "/>")
}

fn write_text(out: &mut String, text: &Text) -> fmt::Result {
    let ([x, y], colour) = (text.at, hex(text.colour));
    let turn = if text.upward { " rotate(-90)" } else { "" };
    write!(
        out,
        r#"<text transform="translate({x:.2} {y:.2}){turn}" fill="{colour}" xml:space="preserve">"#
    )?;
    let mut rise = 0.0;
    for span in &text.line.spans {
        let escaped = span
            .text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let (size, shift) = (span.size, rise - span.rise);
        write!(
            out,
            r#"<tspan font-size="{size:.2}" dy="{shift:.2}">{escaped}</tspan>"#
        )?;
        rise = span.rise;
    }
    writeln!(out, "</text>")
}
