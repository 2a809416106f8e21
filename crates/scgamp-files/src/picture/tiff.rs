//! TIFF pictures and stacks.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};

use oxiarc_tiff::PhotometricInterpretation::{BlackIsZero, Rgb, WhiteIsZero};
use oxiarc_tiff::{
    CompressionMethod, Decoder, Endian, ExtraSamples, IfdPointer, ImageInfo, Leniency, Limits,
    SampleFormat, Tag, TiffError,
};

use super::pixels::Pixels;
use crate::Array;
use crate::binary::{Encoding, Scalar, check_claim};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::describe;

/// The bits of `NewSubfileType` that mark a thumbnail or a mask.
const NOT_A_FRAME: u64 = 0b101;
/// MetaMorph's list of the frames that follow a file's only directory.
const METAMORPH_FRAMES: u16 = 33629;

fn damaged(error: TiffError) -> Cause {
    Cause::unreadable("TIFF")(error)
}

pub(crate) fn read(file: &File, in_colour: bool) -> Outcome<Array> {
    let size = file.metadata()?.len();
    // Tags and the list of tiles cannot outgrow the file, and `Pixels` checks the picture's size.
    // One tile may be larger than its picture.
    let limits = Limits::unlimited()
        .with_max_chunks(size)
        .with_ifd_value_size(size as usize)
        .with_intermediate_buffer_size((size as usize).max(1 << 31))
        .with_decoding_buffer_size((size as usize).max(1 << 31));
    let decoder = Decoder::new(BufReader::new(file)).map_err(damaged)?;
    // Otherwise a last strip that is cut short is filled with zeros.
    let mut decoder = decoder.with_limits(limits).with_leniency(Leniency::Strict);
    let mut frames = Vec::new();
    for index in 0..decoder.image_count().map_err(damaged)? {
        decoder.seek_to_image(index).map_err(damaged)?;
        let kind = decoder.get_tag_u64(Tag::NewSubfileType).map_err(damaged)?;
        if kind.unwrap_or(0) & NOT_A_FRAME == 0 {
            frames.push(index);
        }
    }
    if frames.is_empty() {
        frames.push(0);
    }
    decoder.seek_to_image(frames[0]).map_err(damaged)?;
    let info = decoder.info().map_err(damaged)?.clone();
    let mut pixels = pixels_of(&info)?;

    let description = decoder.get_tag_ascii(Tag::ImageDescription);
    let description = description.map_err(damaged)?.unwrap_or_default();
    let images = (description
        .strip_prefix("ImageJ=")
        .unwrap_or_default()
        .lines())
    .find_map(|line| line.strip_prefix("images=")?.parse().ok());
    // Past 4 GiB, ImageJ lists its first frame only, and the others follow it.
    if let Some(count) = images.filter(|&count| count > frames.len()) {
        let is_raw = info.compression == CompressionMethod::None && info.plane_count() == 1;
        let (true, Some(&start)) = (is_raw, info.chunks.offsets().first()) else {
            return Err(Cause::cut_short());
        };
        check_claim(&[count], pixels.bytes()?, size.saturating_sub(start))?;
        pixels.encoding.big_endian = info.endian == Endian::Big;
        let mut samples = decoder.into_inner();
        samples.seek(SeekFrom::Start(start))?;
        return pixels.read(count, in_colour, |_, bytes| Ok(samples.read_exact(bytes)?));
    }
    let unlisted = decoder.find_tag_raw(METAMORPH_FRAMES).map_err(damaged)?;
    let unlisted = unlisted.is_some_and(|list| list.len() > frames.len());
    if unlisted || description.contains("\"truncated\": true") {
        refuse!("this stack lists only its first frame; save it again with a page for each frame");
    }

    pixels.read(frames.len(), in_colour, |frame, bytes| {
        decoder.seek_to_image(frames[frame]).map_err(damaged)?;
        let found = pixels_of(decoder.info().map_err(damaged)?)?;
        if found != pixels {
            refuse!(
                "frame {} ({}) differs from the first ({}) in size or type; save each on its own",
                frame + 1,
                describe(&found.shape),
                describe(&pixels.shape)
            );
        }
        decoder.read_image_bytes(bytes).map(drop).map_err(damaged)
    })
}

fn pixels_of(info: &ImageInfo) -> Outcome<Pixels> {
    let channels = usize::from(info.samples_per_pixel);
    let alpha = match info.extra_samples.first() {
        Some(extra) => *extra != ExtraSamples::Unspecified,
        None => channels == 4,
    };
    let bits = info.uniform_bit_depth().unwrap_or(0);
    let kind = match info.sample_format.first() {
        Some(SampleFormat::Uint | SampleFormat::Void) | None => 'u',
        Some(SampleFormat::Int) => 'i',
        Some(SampleFormat::IeeeFp) => 'f',
        _ => 'c',
    };
    let scalar = Scalar::of(kind, usize::from(bits.div_ceil(8)).next_power_of_two());
    let scalar = match (info.photometric, channels, alpha, scalar) {
        (BlackIsZero | WhiteIsZero, 1, _, Some(scalar))
        | (BlackIsZero, 2, true, Some(scalar))
        | (Rgb, 3.., _, Some(scalar)) => scalar,
        (model, ..) => refuse!(
            "cannot read {} pixels with {channels} channel(s) of {bits} bits; \
             save the picture as grey or RGB",
            model.name()
        ),
    };
    let is_scaled = kind == 'u' && (1..=16).contains(&bits);
    Ok(Pixels {
        shape: [info.height as usize, info.width as usize],
        channels,
        alpha,
        encoding: Encoding {
            scalar,
            big_endian: cfg!(target_endian = "big"),
        },
        white: if is_scaled { (1 << bits) - 1 } else { 1 },
        inverted: info.photometric == WhiteIsZero && (is_scaled || kind == 'f'),
        orientation: info.orientation.to_u16().into(),
    })
}

/// The orientation in a PNG's or a JPEG's Exif block, which is itself a TIFF directory.
pub(super) fn exif_orientation(exif: &[u8]) -> Option<u64> {
    let mut decoder = Decoder::new(Cursor::new(exif)).ok()?;
    let first = IfdPointer(decoder.header().first_ifd);
    let directory = decoder.read_directory_at(first).ok()?;
    let value = directory
        .get(Tag::Orientation)?
        .inline_value(decoder.endian());
    value.ok()??.first_u64()
}
