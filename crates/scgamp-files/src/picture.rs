//! PNG and TIFF pictures, as grey levels from 0 to 1.

use std::fs::File;
use std::io::{self, BufReader};

use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::encoder::{TiffEncoder, colortype};

use crate::error::{Cause, Outcome, refuse};
use crate::limits::{DEFLATE_RATIO, checked_count, describe};
use crate::location::Format;
use crate::{Array, Order, Values, Writer};

/// The most pixels in a picture: 32,768 × 32,768.
pub const MAX_PIXELS: usize = 1 << 30;

fn check_size(shape: [usize; 2], bytes_per_pixel: usize) -> Outcome<()> {
    if shape[0].saturating_mul(shape[1]) > MAX_PIXELS {
        let shape = describe(&shape);
        let message = format!("the picture has {shape} pixels, and the limit is {MAX_PIXELS}");
        return Err(Cause::TooLarge(message));
    }
    checked_count(&shape, bytes_per_pixel + size_of::<f64>()).map(drop)
}

/// Turns pixels of one to four channels into grey; `sample(pixel, channel)` is 1 for white.
fn to_grey(
    shape: [usize; 2],
    channels: usize,
    sample: impl Fn(usize, usize) -> f64,
) -> Outcome<Array> {
    let mut levels = Vec::with_capacity(shape[0] * shape[1]);
    for pixel in 0..shape[0] * shape[1] {
        if channels.is_multiple_of(2) && sample(pixel, channels - 1) < 1.0 {
            let (row, column) = (pixel / shape[1] + 1, pixel % shape[1] + 1);
            refuse!(
                "the pixel in row {row}, column {column} is transparent, so it has no grey level; \
                 save the picture on a solid background"
            );
        }
        levels.push(if channels < 3 {
            sample(pixel, 0)
        } else {
            // Rec. 601 luma, arranged so that a grey pixel keeps its level exactly.
            let [red, green, blue] = [0, 1, 2].map(|channel| sample(pixel, channel));
            green + 0.299 * (red - green) + 0.114 * (blue - green)
        });
    }
    Ok(Array::from_row_major_f64(shape.to_vec(), levels, false))
}

pub(crate) fn read_png(file: File) -> Outcome<Array> {
    let available = file.metadata()?.len().saturating_mul(DEFLATE_RATIO);
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(Cause::unreadable("PNG"))?;
    let info = reader.info();
    let shape = [info.height as usize, info.width as usize];
    crate::binary::check_claim(&[shape[0], info.raw_row_length()], 1, available)?;
    let (colour, depth) = reader.output_color_type();
    let (channels, width) = (colour.samples(), depth as usize / 8);
    check_size(shape, channels * width)?;
    let mut bytes = vec![0; shape[0] * shape[1] * channels * width];
    reader
        .next_frame(&mut bytes)
        .map_err(Cause::unreadable("PNG"))?;
    to_grey(shape, channels, |pixel, channel| {
        let index = pixel * channels + channel;
        match width {
            1 => f64::from(bytes[index]) / 255.0,
            _ => f64::from(u16::from_be_bytes(bytes.as_chunks().0[index])) / 65535.0,
        }
    })
}

pub(crate) fn read_tiff(file: File) -> Outcome<Array> {
    let damaged = Cause::unreadable("TIFF");
    let decoder = Decoder::new(BufReader::new(file)).map_err(&damaged)?;
    let mut decoder = decoder.with_limits(Limits::unlimited());
    if decoder.more_images() {
        refuse!("the file holds several pictures; save the one that you want on its own");
    }
    let (width, height) = decoder.dimensions().map_err(&damaged)?;
    let shape @ [height, width] = [height as usize, width as usize];
    let (channels, bits) = match decoder.colortype().map_err(&damaged)? {
        ColorType::Gray(bits @ (1 | 2 | 4)) => (1, bits),
        ColorType::Gray(bits @ (8 | 16 | 32 | 64)) => (1, bits),
        ColorType::GrayA(bits @ (8 | 16 | 32 | 64)) => (2, bits),
        ColorType::RGB(bits @ (8 | 16 | 32 | 64)) => (3, bits),
        ColorType::RGBA(bits @ (8 | 16 | 32 | 64)) => (4, bits),
        other => {
            refuse!("cannot read {other:?} pixels; save the picture as 8- or 16-bit grey or RGB")
        }
    };
    let bits = usize::from(bits);
    check_size(shape, channels * bits.div_ceil(8))?;
    let mut samples = DecodingResult::U8(Vec::new());
    let layout = decoder
        .read_image_to_buffer(&mut samples)
        .map_err(&damaged)?;
    let (pixel_stride, channel_stride) = match layout.planes {
        1 => (channels, 1),
        _ => (1, height * width),
    };
    if samples.as_buffer(0).byte_len() < height * (width * channels * bits).div_ceil(8) {
        return Err(Cause::cut_short());
    }
    macro_rules! grey {
        ($samples:expr, $white:expr) => {
            to_grey(shape, channels, |pixel, channel| {
                $samples[pixel * pixel_stride + channel * channel_stride] as f64 / $white as f64
            })
        };
    }
    match samples {
        DecodingResult::U8(packed) if bits < 8 => to_grey(shape, 1, |pixel, _| {
            let (row, bit) = (pixel / width, pixel % width * bits);
            let byte = packed[row * (width * bits).div_ceil(8) + bit / 8];
            let white = (1 << bits) - 1;
            f64::from((byte >> (8 - bits - bit % 8)) & white) / f64::from(white)
        }),
        DecodingResult::F32(levels) if channels == 1 => {
            let (shape, order, values) = (shape.to_vec(), Order::RowMajor, Values::F32(levels));
            Ok(Array {
                shape,
                order,
                values,
            })
        }
        DecodingResult::U8(samples) => grey!(samples, u8::MAX),
        DecodingResult::U16(samples) => grey!(samples, u16::MAX),
        DecodingResult::U32(samples) => grey!(samples, 1),
        DecodingResult::U64(samples) => grey!(samples, 1),
        DecodingResult::I8(samples) => grey!(samples, 1),
        DecodingResult::I16(samples) => grey!(samples, 1),
        DecodingResult::I32(samples) => grey!(samples, 1),
        DecodingResult::I64(samples) => grey!(samples, 1),
        DecodingResult::F32(samples) => grey!(samples, 1),
        DecodingResult::F64(samples) => grey!(samples, 1),
        DecodingResult::F16(samples) => {
            let samples: Vec<f32> = samples.into_iter().map(f32::from).collect();
            grey!(samples, 1)
        }
    }
}

pub(crate) fn write(out: &mut Writer, format: Format, array: &Array) -> Outcome<()> {
    let [height, width] = array.shape[..] else {
        let shape = describe(&array.shape);
        refuse!("a picture needs rows and columns, but this array's shape is {shape}");
    };
    if array.values.is_complex() {
        refuse!("a picture cannot hold complex values; use .npy or .mat");
    }
    check_size([height, width], 2)?;
    let (height, width) = (height as u32, width as u32);
    let level = |index| (array.values.get(index).re.clamp(0.0, 1.0) * 65535.0).round() as u16;
    let wide: Vec<u16> = array.indices(Order::RowMajor).map(level).collect();
    // The 8-bit level k is the 16-bit level 257 k.
    let narrow = |level: &u16| level.is_multiple_of(257).then_some((level / 257) as u8);
    let narrow: Option<Vec<u8>> = wide.iter().map(narrow).collect();
    if format == Format::Tiff {
        let written = TiffEncoder::new(out).and_then(|mut tiff| match narrow {
            Some(narrow) => tiff.write_image::<colortype::Gray8>(width, height, &narrow),
            None => tiff.write_image::<colortype::Gray16>(width, height, &wide),
        });
        return Ok(written.map_err(io::Error::other)?);
    }
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Grayscale);
    let bytes = narrow.unwrap_or_else(|| {
        encoder.set_depth(png::BitDepth::Sixteen);
        wide.iter().flat_map(|level| level.to_be_bytes()).collect()
    });
    let written = encoder.write_header().and_then(|mut png| {
        png.write_image_data(&bytes)?;
        png.finish()
    });
    Ok(written.map_err(io::Error::other)?)
}
