//! Turns a picture's stored samples into upright levels.

use crate::binary::{Encoding, Part, Real, allocate};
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
    /// From three on, the first are red, green and blue.
    pub channels: usize,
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

    /// One picture, or a table with a frame in each row. `in_colour` gives one picture that is not all
    /// grey its red, green and blue along a last axis.
    /// `decode` gives a frame's samples.
    pub fn read(
        &self,
        frames: usize,
        in_colour: bool,
        mut decode: impl FnMut(usize, &mut [u8]) -> Outcome<()>,
    ) -> Outcome<Array> {
        let [height, width] = self.shape;
        let mut bytes = vec![0; self.bytes()?];
        let mut shape = match self.orientation {
            5..=8 => vec![width, height],
            _ => vec![height, width],
        };
        let colours = if in_colour && frames == 1 && self.channels > 2 {
            3
        } else {
            1
        };
        match frames {
            1 if colours == 3 => shape.push(3),
            1 => {}
            // A square table would be taken to hold one y in each column.
            _ if frames == height * width => shape.insert(0, frames),
            _ => shape = vec![frames, height * width],
        }
        let single = self.encoding.scalar.is_single() && self.channels < 3;
        let mut values = allocate(&shape, single, false)?;
        let mut samples = vec![0.0; checked_count(&[width, self.channels], 8)?];
        for frame in 0..frames {
            decode(frame, &mut bytes)?;
            for colour in 0..colours {
                let (mut rest, start) = (&bytes[..], (frame + colour) * height * width);
                for row in 0..height {
                    self.encoding.decode(&mut rest, &mut samples, Part::All)?;
                    let levels =
                        self.levels(&mut samples, row, (colours == 3).then_some(colour))?;
                    match &mut values {
                        Values::F32(all) => self.place(levels, row, &mut all[start..]),
                        Values::F64(all) => self.place(levels, row, &mut all[start..]),
                        _ => {}
                    }
                }
            }
        }
        if let (3, Values::F64(all)) = (colours, &mut values) {
            let pixels = height * width;
            if all.chunks(pixels).all(|plane| *plane == all[..pixels]) {
                all.truncate(pixels);
                shape.pop();
            } else {
                *all = (0..3 * pixels)
                    .map(|place| all[place % 3 * pixels + place / 3])
                    .collect();
            }
        }
        let order = Order::RowMajor;
        Ok(Array {
            shape,
            order,
            values,
        })
    }

    /// Replaces a row's samples by its levels of grey, or of one `colour`.
    fn levels<'a>(
        &self,
        samples: &'a mut [f64],
        row: usize,
        colour: Option<usize>,
    ) -> Outcome<&'a [f64]> {
        let (white, width) = (f64::from(self.white), self.shape[1]);
        samples.iter_mut().for_each(|sample| match self.inverted {
            true => *sample = (white - *sample) / white,
            false => *sample /= white,
        });
        if self.channels == 1 {
            return Ok(samples);
        }
        for column in 0..width {
            let pixel = &samples[column * self.channels..][..self.channels];
            let opacity = pixel.get(if self.channels > 2 { 3 } else { 1 });
            if self.alpha && opacity.is_some_and(|&opacity| opacity < 1.0) {
                refuse!(
                    "the pixel in row {}, column {} is transparent, so it has no grey level; \
                     save the picture on a solid background",
                    row + 1,
                    column + 1
                );
            }
            samples[column] = match *pixel {
                _ if colour.is_some() => pixel[colour.unwrap_or(0)],
                // Rec. 601 luma, arranged so that a grey pixel keeps its level exactly.
                [red, green, blue, ..] => green + 0.299 * (red - green) + 0.114 * (blue - green),
                _ => pixel[0],
            };
        }
        Ok(&samples[..width])
    }

    /// Puts a stored row where a viewer shows it.
    fn place<T: Real>(&self, levels: &[f64], row: usize, frame: &mut [T]) {
        let [height, width] = self.shape;
        let row = match self.orientation {
            3 | 4 | 6 | 7 => height - 1 - row,
            _ => row,
        };
        let put = |(out, &level): (&mut T, &f64)| *out = T::from_f64(level);
        let line = match self.orientation {
            5..=8 => frame[row..height * width].iter_mut().step_by(height),
            2 | 3 => frame[row * width..][..width].iter_mut().step_by(1),
            _ => return frame[row * width..].iter_mut().zip(levels).for_each(put),
        };
        match self.orientation {
            5 | 6 => line.zip(levels).for_each(put),
            _ => line.rev().zip(levels).for_each(put),
        }
    }
}
