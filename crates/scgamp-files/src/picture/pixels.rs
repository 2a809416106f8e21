//! Turns a picture's stored samples into upright grey levels.

use crate::binary::{Encoding, Part, allocate};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::{checked_count, describe};
use crate::{Array, Order, Values};

/// The most pixels in a picture: 32,768 × 32,768.
pub const MAX_PIXELS: usize = 1 << 30;

pub(super) fn check_size(shape: [usize; 2], bytes_per_pixel: usize) -> Outcome<usize> {
    if shape[0].saturating_mul(shape[1]) > MAX_PIXELS {
        let shape = describe(&shape);
        let message = format!("the picture has {shape} pixels, and the limit is {MAX_PIXELS}");
        return Err(Cause::TooLarge(message));
    }
    checked_count(&shape, bytes_per_pixel + size_of::<f64>())
}

/// How a frame is stored: row by row, with each pixel's channels together.
#[derive(PartialEq)]
pub(super) struct Pixels {
    pub shape: [usize; 2],
    pub channels: usize,
    /// The first three channels are red, green and blue.
    pub colour: bool,
    /// The channel after the grey or the colours is opacity.
    pub alpha: bool,
    pub encoding: Encoding,
    /// The sample that becomes 1.
    pub white: u32,
    /// Zero is white.
    pub inverted: bool,
    /// TIFF's and Exif's code, from 1 to 8.
    pub orientation: u64,
}

impl Pixels {
    /// The bytes of a frame, if it is within the limits.
    pub fn bytes(&self) -> Outcome<usize> {
        let each = self.channels * self.encoding.scalar.width();
        Ok(check_size(self.shape, each)? * each)
    }

    /// One picture, or a table with a frame in each row. `decode` gives a frame's samples.
    pub fn read(
        &self,
        frames: usize,
        mut decode: impl FnMut(usize, &mut [u8]) -> Outcome<()>,
    ) -> Outcome<Array> {
        let [height, width] = self.shape;
        let mut bytes = vec![0; self.bytes()?];
        let shape = match (frames, self.orientation) {
            (1, 5..=8) => vec![width, height],
            (1, _) => vec![height, width],
            _ => vec![frames, height * width],
        };
        let single = self.encoding.scalar.is_single() && !self.colour;
        let mut values = allocate(&shape, single, false)?;
        let mut samples = vec![0.0; checked_count(&[width, self.channels], 8)?];
        for frame in 0..frames {
            decode(frame, &mut bytes)?;
            let mut rest = &bytes[..];
            for row in 0..height {
                self.encoding.decode(&mut rest, &mut samples, Part::All)?;
                for (column, pixel) in samples.chunks(self.channels).enumerate() {
                    let Some(level) = self.grey(pixel) else {
                        refuse!(
                            "the pixel in row {}, column {} is transparent, so it has no grey level; \
                             save the picture on a solid background",
                            row + 1,
                            column + 1
                        );
                    };
                    let index = frame * height * width + self.upright(row, column);
                    match &mut values {
                        Values::F32(levels) => levels[index] = level as f32,
                        Values::F64(levels) => levels[index] = level,
                        _ => {}
                    }
                }
            }
        }
        let order = Order::RowMajor;
        Ok(Array {
            shape,
            order,
            values,
        })
    }

    /// None for a transparent pixel.
    fn grey(&self, pixel: &[f64]) -> Option<f64> {
        let white = f64::from(self.white);
        if self.alpha && *pixel.get(if self.colour { 3 } else { 1 })? < white {
            return None;
        }
        Some(if self.colour {
            // Rec. 601 luma, arranged so that a grey pixel keeps its level exactly.
            let [red, green, blue] = [0, 1, 2].map(|channel| pixel[channel] / white);
            green + 0.299 * (red - green) + 0.114 * (blue - green)
        } else if self.inverted {
            (white - pixel[0]) / white
        } else {
            pixel[0] / white
        })
    }

    /// Where a stored pixel lies in the picture as a viewer shows it.
    fn upright(&self, row: usize, column: usize) -> usize {
        let [height, width] = self.shape;
        let (other_row, other_column) = (height - 1 - row, width - 1 - column);
        match self.orientation {
            2 => row * width + other_column,
            3 => other_row * width + other_column,
            4 => other_row * width + column,
            5 => column * height + row,
            6 => column * height + other_row,
            7 => other_column * height + other_row,
            8 => other_column * height + row,
            _ => row * width + column,
        }
    }
}
