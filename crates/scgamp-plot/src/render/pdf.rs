use std::collections::BTreeMap;
use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use pdf_writer::types::{
    CidFontType, FontFlags, LineCapStyle, LineJoinStyle, SystemInfo, UnicodeCmap,
};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};

use crate::colour::Rgb;
use crate::scene::{FAINT, Path, Scene, Shape, Text};
use crate::text::{CAP_HEIGHT, FONT, FONT_FILE, glyph};

const FONT_NAME: Name = Name(b"FigureSans");
const FAINT_STATE: Name = Name(b"Faint");

pub(crate) fn pdf(scene: &Scene) -> Vec<u8> {
    let mut pdf = Pdf::new();
    let mut next = Ref::new(1);
    let [catalog, pages, page_id, stream, faint] = std::array::from_fn(|_| next.bump());
    let [width, height] = scene.size.map(|side| side as f32);
    let (mut images, mut characters) = (Vec::new(), BTreeMap::new());

    let mut content = Content::new();
    // PDF's y runs upward.
    content.transform([1.0, 0.0, 0.0, -1.0, 0.0, height]);
    content
        .set_line_cap(LineCapStyle::RoundCap)
        .set_line_join(LineJoinStyle::RoundJoin);
    for shape in &scene.shapes {
        content.save_state();
        match shape {
            Shape::Path(path) => draw_path(&mut content, path),
            Shape::Text(text) => draw_text(&mut content, text, &mut characters),
            Shape::Image(rect, bitmap) => {
                let (id, name) = (next.bump(), format!("Image{}", images.len()));
                let bitmap = bitmap.sharpened();
                let pixels = deflate(bitmap.pixels.as_flattened());
                let mut image = pdf.image_xobject(id, &pixels);
                image.filter(Filter::FlateDecode);
                image
                    .width(bitmap.size[0] as i32)
                    .height(bitmap.size[1] as i32);
                image.bits_per_component(8).color_space().device_rgb();
                let place = [rect.width, 0.0, 0.0, -rect.height, rect.x, rect.bottom()];
                content
                    .transform(place.map(short))
                    .x_object(Name(name.as_bytes()));
                images.push((name, id));
            }
        }
        content.restore_state();
    }
    pdf.stream(stream, &deflate(&content.finish()))
        .filter(Filter::FlateDecode);
    pdf.ext_graphics(faint)
        .stroking_alpha(FAINT)
        .non_stroking_alpha(FAINT);
    let font = embed_font(&mut pdf, &mut next, &characters);

    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page_id]).count(1);
    {
        let mut page = pdf.page(page_id);
        page.parent(pages)
            .contents(stream)
            .media_box(Rect::new(0.0, 0.0, width, height));
        let mut resources = page.resources();
        resources.fonts().pair(FONT_NAME, font);
        resources.ext_g_states().pair(FAINT_STATE, faint);
        resources
            .x_objects()
            .pairs(images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    }
    pdf.finish()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let deflated = encoder.write_all(bytes).and_then(|()| encoder.finish());
    deflated.expect("writing to memory cannot fail")
}

/// A length with no more digits than can be seen.
fn short(length: f64) -> f32 {
    (length * 100.0).round() as f32 / 100.0
}

fn fractions(colour: Rgb) -> [f32; 3] {
    colour.map(|level| f32::from(level) / 255.0)
}

fn draw_path(content: &mut Content, path: &Path) {
    if path.faint {
        content.set_parameters(FAINT_STATE);
    }
    if let Some([red, green, blue]) = path.fill.map(fractions) {
        content.set_fill_rgb(red, green, blue);
    }
    if let Some(pen) = path.pen {
        let [red, green, blue] = fractions(pen.colour);
        content
            .set_stroke_rgb(red, green, blue)
            .set_line_width(short(pen.width));
        if let Some(pattern) = pen.pattern() {
            content.set_dash_pattern(pattern.map(short), 0.0);
        }
    }
    for (index, [x, y]) in path.points.iter().map(|point| point.map(short)).enumerate() {
        match index {
            0 => content.move_to(x, y),
            _ => content.line_to(x, y),
        };
    }
    if path.closed {
        content.close_path();
    }
    match (path.fill, path.pen) {
        (Some(_), Some(_)) => content.fill_nonzero_and_stroke(),
        (Some(_), None) => content.fill_nonzero(),
        (None, _) => content.stroke(),
    };
}

/// Draws text, and notes the character that each glyph stands for.
fn draw_text(content: &mut Content, text: &Text, characters: &mut BTreeMap<u16, char>) {
    let ([x, y], [red, green, blue]) = (text.at.map(short), fractions(text.colour));
    content.set_fill_rgb(red, green, blue).begin_text();
    content.set_text_matrix(match text.upward {
        true => [0.0, -1.0, -1.0, 0.0, x, y],
        false => [1.0, 0.0, 0.0, -1.0, x, y],
    });
    for span in &text.line.spans {
        let mut codes = Vec::new();
        for character in span.text.chars() {
            let id = glyph(character).0.0;
            characters.entry(id).or_insert(character);
            codes.extend(id.to_be_bytes());
        }
        content
            .set_font(FONT_NAME, short(span.size))
            .set_rise(short(span.rise))
            .show(Str(&codes));
    }
    content.end_text();
}

/// Embeds the font, with the map that lets its text be searched and copied.
fn embed_font(pdf: &mut Pdf, next: &mut Ref, characters: &BTreeMap<u16, char>) -> Ref {
    let [font, glyphs, descriptor, file, to_unicode] = std::array::from_fn(|_| next.bump());
    let system = SystemInfo {
        registry: Str(b"Adobe"),
        ordering: Str(b"Identity"),
        supplement: 0,
    };
    (pdf.type0_font(font)
        .base_font(FONT_NAME)
        .encoding_predefined(Name(b"Identity-H")))
    .descendant_font(glyphs)
    .to_unicode(to_unicode);

    let mut map = UnicodeCmap::new(Name(b"Custom"), system);
    {
        let mut cid_font = pdf.cid_font(glyphs);
        cid_font
            .subtype(CidFontType::Type2)
            .base_font(FONT_NAME)
            .system_info(system);
        cid_font
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"));
        let mut widths = cid_font.widths();
        for (&id, &character) in characters {
            widths.consecutive(id, [1000.0 * glyph(character).1 as f32]);
            map.pair(id, character);
        }
    }
    pdf.cmap(to_unicode, &map.finish());

    // PDF measures glyphs in thousandths of the font's size.
    let measure = |units: i16| 1000.0 * f32::from(units) / f32::from(FONT.units_per_em());
    let bounds = FONT.global_bounding_box();
    let [left, bottom, right, top] =
        [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(measure);
    pdf.font_descriptor(descriptor)
        .name(FONT_NAME)
        .flags(FontFlags::SYMBOLIC)
        .bbox(Rect::new(left, bottom, right, top))
        .italic_angle(0.0)
        .ascent(measure(FONT.ascender()))
        .descent(measure(FONT.descender()))
        .cap_height(1000.0 * CAP_HEIGHT as f32)
        .stem_v(80.0)
        .font_file2(file);
    (pdf.stream(file, &deflate(FONT_FILE))
        .filter(Filter::FlateDecode))
    .pair(Name(b"Length1"), FONT_FILE.len() as i32);
    font
}
