//! PNG, JPEG and TIFF pictures, as levels from 0 to 1.

mod pixels;
pub(crate) mod tiff;

use std::fs::File;
use std::io::{self, BufReader};

use oxiarc_tiff::{ColorType, ImageSpec};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::binary::{Encoding, Scalar, check_claim};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::{DEFLATE_RATIO, describe};
use crate::location::Format;
use crate::{Array, Order, Writer};
pub use pixels::MAX_PIXELS;
use pixels::{Pixels, check_size};

/// Grey or RGB, with or without opacity, as PNG and JPEG decoders give them.
fn plain_pixels(shape: [usize; 2], channels: usize, wide: bool, exif: Option<&[u8]>) -> Pixels {
    let (scalar, white) = match wide {
        true => (Scalar::U16, 65535),
        false => (Scalar::U8, 255),
    };
    let big_endian = true;
    Pixels {
        shape,
        channels,
        alpha: channels.is_multiple_of(2),
        encoding: Encoding { scalar, big_endian },
        white,
        inverted: false,
        orientation: exif.and_then(tiff::exif_orientation).unwrap_or(1),
    }
}

pub(crate) fn read_png(file: &File, in_colour: bool) -> Outcome<Array> {
    let damaged = Cause::unreadable("PNG");
    let available = file.metadata()?.len().saturating_mul(DEFLATE_RATIO);
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(&damaged)?;
    let info = reader.info();
    // The still picture is the animation's first frame only if it has a frame's header.
    let alone = u32::from(info.frame_control.is_some());
    if (info.animation_control).is_some_and(|animation| animation.num_frames > alone) {
        refuse!("this PNG is animated; save one frame on its own, or all as a TIFF stack");
    }
    let shape = [info.height as usize, info.width as usize];
    check_claim(&[shape[0], info.raw_row_length()], 1, available)?;
    let (colour, depth) = reader.output_color_type();
    let (wide, exif) = (
        depth == png::BitDepth::Sixteen,
        info.exif_metadata.as_deref(),
    );
    plain_pixels(shape, colour.samples(), wide, exif).read(1, in_colour, |_, bytes| {
        reader.next_frame(bytes).map(drop).map_err(&damaged)
    })
}

pub(crate) fn read_jpeg(file: &File, in_colour: bool) -> Outcome<Array> {
    let damaged = Cause::unreadable("JPEG");
    // Without the strict mode, a file that is cut short is filled with grey.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(BufReader::new(file), options);
    decoder.decode_headers().map_err(&damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    // A block of 64 pixels takes at least a bit.
    check_claim(&[height * width / 512], 1, file.metadata()?.len())?;
    let channels = (decoder.output_colorspace()).map_or(3, |space| space.num_components());
    plain_pixels(
        [height, width],
        channels,
        false,
        decoder.exif().map(Vec::as_slice),
    )
    .read(1, in_colour, |_, bytes| {
        decoder.decode_into(bytes).map_err(&damaged)
    })
}

pub(crate) fn write(out: &mut Writer, format: Format, array: &Array) -> Outcome<()> {
    let ([height, width] | [height, width, 3]) = array.shape[..] else {
        let shape = describe(&array.shape);
        refuse!("a picture needs rows and columns, but this array's shape is {shape}");
    };
    if array.values.is_complex() {
        refuse!("a picture cannot hold complex values; use .npy or .mat");
    }
    let is_colour = array.shape.len() == 3;
    check_size([height, width], if is_colour { 6 } else { 2 })?;
    let (height, width) = (height as u32, width as u32);
    let level = |index| (array.values.get(index).re.clamp(0.0, 1.0) * 65535.0).round() as u16;
    let wide: Vec<u16> = array.indices(Order::RowMajor).map(level).collect();
    // The 8-bit level k is the 16-bit level 257 k.
    let narrow = |level: &u16| level.is_multiple_of(257).then_some((level / 257) as u8);
    let narrow: Option<Vec<u8>> = wide.iter().map(narrow).collect();
    if format == Format::Tiff {
        let (bits, bytes) = match &narrow {
            Some(narrow) => (8, &narrow[..]),
            None => (16, bytemuck::cast_slice(&wide)),
        };
        let written = oxiarc_tiff::Encoder::new(out).and_then(|mut tiff| {
            tiff.write_image(
                &ImageSpec::new(
                    width,
                    height,
                    if is_colour {
                        ColorType::Rgb(bits)
                    } else {
                        ColorType::Gray(bits)
                    },
                ),
                bytes,
            )?;
            tiff.finish().map(drop)
        });
        return Ok(written.map_err(io::Error::other)?);
    }
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(if is_colour {
        png::ColorType::Rgb
    } else {
        png::ColorType::Grayscale
    });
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
