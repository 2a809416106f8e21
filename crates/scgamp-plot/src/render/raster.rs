use tiny_skia::{
    Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform,
};

use super::{PIXELS_PER_INCH, encode_png};
use crate::colour::Rgb;
use crate::scene::{Bitmap, FAINT, Path, Rect, Scene, Shape, Text};
use crate::text::{FONT, glyph};

/// A page that would be larger than this many pixels a side is drawn at a lower resolution.
const MAX_SIDE: f64 = 8000.0;

struct Canvas {
    pixmap: Pixmap,
    /// Pixels to a point.
    scale: f64,
}

pub(crate) fn png(scene: &Scene) -> Vec<u8> {
    let scale = (PIXELS_PER_INCH / 72.0).min(MAX_SIDE / scene.size[0].max(scene.size[1]));
    let size = scene.size.map(|side| (side * scale).ceil() as usize);
    let pixmap = Pixmap::new(size[0] as u32, size[1] as u32).expect("a page has margins");
    let mut canvas = Canvas { pixmap, scale };
    canvas.pixmap.fill(Color::WHITE);
    for shape in &scene.shapes {
        match shape {
            Shape::Path(path) => canvas.path(path),
            Shape::Text(text) => canvas.text(text),
            Shape::Image(rect, bitmap) => canvas.image(rect, bitmap),
        }
    }
    let pixels = canvas.pixmap.pixels().iter();
    let pixels = pixels
        .map(|pixel| [pixel.red(), pixel.green(), pixel.blue()])
        .collect();
    encode_png(&Bitmap { size, pixels })
}

fn paint([red, green, blue]: Rgb, faint: bool) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(
        red,
        green,
        blue,
        if faint { (255.0 * FAINT) as u8 } else { 255 },
    );
    paint
}

impl Canvas {
    fn page(&self) -> Transform {
        Transform::from_scale(self.scale as f32, self.scale as f32)
    }

    fn path(&mut self, path: &Path) {
        let mut builder = PathBuilder::new();
        for (index, &[x, y]) in path.points.iter().enumerate() {
            match index {
                0 => builder.move_to(x as f32, y as f32),
                _ => builder.line_to(x as f32, y as f32),
            }
        }
        if path.closed {
            builder.close();
        }
        let (Some(outline), page) = (builder.finish(), self.page()) else {
            return;
        };
        if let Some(fill) = path.fill {
            self.pixmap.fill_path(
                &outline,
                &paint(fill, path.faint),
                FillRule::Winding,
                page,
                None,
            );
        }
        if let Some(pen) = path.pen {
            let dash = |[on, off]: [f64; 2]| StrokeDash::new(vec![on as f32, off as f32], 0.0);
            let stroke = Stroke {
                width: pen.width as f32,
                line_cap: LineCap::Round,
                line_join: LineJoin::Round,
                dash: pen.pattern().and_then(dash),
                ..Stroke::default()
            };
            self.pixmap.stroke_path(
                &outline,
                &paint(pen.colour, path.faint),
                &stroke,
                page,
                None,
            );
        }
    }

    fn text(&mut self, text: &Text) {
        let baseline = (self
            .page()
            .pre_translate(text.at[0] as f32, text.at[1] as f32))
        .pre_rotate(if text.upward { -90.0 } else { 0.0 });
        let (ink, mut along) = (paint(text.colour, false), 0.0);
        for span in &text.line.spans {
            let unit = span.size as f32 / f32::from(FONT.units_per_em());
            for (id, advance) in span.text.chars().map(glyph) {
                let mut outline = Outline(PathBuilder::new());
                FONT.outline_glyph(id, &mut outline);
                if let Some(outline) = outline.0.finish() {
                    let place = baseline
                        .pre_translate(along as f32, -span.rise as f32)
                        .pre_scale(unit, -unit);
                    self.pixmap
                        .fill_path(&outline, &ink, FillRule::Winding, place, None);
                }
                along += advance * span.size;
            }
        }
    }

    fn image(&mut self, rect: &Rect, bitmap: &Bitmap) {
        let pixel = |length: f64| (length * self.scale).round() as usize;
        let [left, top, right, bottom] = [rect.x, rect.y, rect.right(), rect.bottom()].map(pixel);
        let fitted = bitmap.resized([(right - left).max(1), (bottom - top).max(1)]);
        let stride = self.pixmap.width() as usize;
        let rows = self
            .pixmap
            .data_mut()
            .as_chunks_mut::<4>()
            .0
            .chunks_mut(stride)
            .skip(top);
        for (row, colours) in rows.zip(fitted.pixels.chunks(fitted.size[0])) {
            for (pixel, colour) in row.iter_mut().skip(left).zip(colours) {
                pixel[..3].copy_from_slice(colour);
            }
        }
    }
}

struct Outline(PathBuilder);

impl ttf_parser::OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
