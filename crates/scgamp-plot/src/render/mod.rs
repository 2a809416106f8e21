//! One back end for each output format.

mod pdf;
mod raster;
mod svg;

pub(crate) use pdf::pdf;
pub(crate) use raster::png;
pub(crate) use svg::svg;

use crate::scene::Bitmap;

const PIXELS_PER_INCH: f64 = 300.0;

fn encode_png(bitmap: &Bitmap) -> Vec<u8> {
    let mut bytes = Vec::new();
    let [width, height] = bitmap.size.map(|side| side as u32);
    let mut encoder = ::png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(::png::ColorType::Rgb);
    let per_metre = (PIXELS_PER_INCH / 0.0254).round() as u32;
    let unit = ::png::Unit::Meter;
    encoder.set_pixel_dims(Some(::png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit,
    }));
    let written = encoder
        .write_header()
        .and_then(|mut png| png.write_image_data(bitmap.pixels.as_flattened()));
    written.expect("a bitmap that is not empty can be encoded in memory");
    bytes
}
