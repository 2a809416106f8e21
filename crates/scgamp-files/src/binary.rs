//! Turns stored numbers of any type and byte order into [`Values`].

use std::io::Read;

use bytemuck::Pod;

use crate::array::Values;
use crate::error::{Cause, Outcome, refuse};
use crate::limits::checked_count;

/// The type of a stored real number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// From NumPy's letter for the kind, and the bytes.
    pub fn of(kind: char, width: usize) -> Option<Self> {
        let widths = match kind {
            'i' => &[Self::I8, Self::I16, Self::I32, Self::I64][..],
            'u' => &[Self::U8, Self::U16, Self::U32, Self::U64],
            'f' => &[Self::F16, Self::F32, Self::F64],
            _ => &[],
        };
        widths.iter().copied().find(|next| next.width() == width)
    }

    pub fn width(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_single(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }
}

/// How real numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Encoding {
    pub scalar: Scalar,
    pub big_endian: bool,
}

/// Which real numbers of a buffer a stream holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    All,
    Real,
    Imaginary,
}

/// A buffer for `shape`, if it fits in memory. The system zeroes its pages on first use.
pub(crate) fn allocate(shape: &[usize], single: bool, complex: bool) -> Outcome<Values> {
    let count = checked_count(shape, 4 << (usize::from(!single) + usize::from(complex)))?;
    Ok(match (single, complex) {
        (true, false) => Values::F32(zeroed(count)),
        (false, false) => Values::F64(zeroed(count)),
        (true, true) => Values::C32(zeroed(count)),
        (false, true) => Values::C64(zeroed(count)),
    })
}

fn zeroed<T: Pod>(count: usize) -> Vec<T> {
    let mut buffer = bytemuck::zeroed_vec(count);
    ask_for_huge_pages(bytemuck::cast_slice_mut(&mut buffer));
    buffer
}

/// With small pages, faulting a buffer in takes longer than reading a cached file into it.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(buffer: &mut [u8]) {
    const HUGE_PAGE: usize = 1 << 21;
    let start = buffer.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) = buffer
        .get_mut(start..)
        .filter(|rest| rest.len() >= HUGE_PAGE)
    {
        let length = aligned.len() - aligned.len() % HUGE_PAGE;
        // SAFETY: the range lies inside the buffer, and this advice never changes its contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [u8]) {}

/// Refuses a header that claims more than the `available` bytes.
pub(crate) fn check_claim(shape: &[usize], bytes_each: usize, available: u64) -> Outcome<()> {
    let claim = (shape.iter()).fold(bytes_each as u64, |bytes, &n| {
        bytes.saturating_mul(n as u64)
    });
    if claim > available {
        return Err(Cause::cut_short());
    }
    Ok(())
}

impl Encoding {
    /// Fills `part` of `values` from the stream.
    pub fn fill(self, reader: &mut dyn Read, values: &mut Values, part: Part) -> Outcome<()> {
        use bytemuck::cast_slice_mut as parts;
        match values {
            Values::F32(out) => self.decode::<f32>(reader, out, part),
            Values::F64(out) => self.decode::<f64>(reader, out, part),
            Values::C32(out) => self.decode::<f32>(reader, parts(out), part),
            Values::C64(out) => self.decode::<f64>(reader, parts(out), part),
        }
    }

    /// Fills `part` of a buffer of real numbers.
    pub fn decode<T: Real>(self, reader: &mut dyn Read, out: &mut [T], part: Part) -> Outcome<()> {
        const CHUNK: usize = 1 << 15;
        let swapped = self.big_endian != cfg!(target_endian = "big");
        if self.scalar == T::SCALAR && !swapped && part == Part::All {
            return Ok(reader.read_exact(bytemuck::cast_slice_mut(out))?);
        }
        let stride = if part == Part::All { 1 } else { 2 };
        let width = self.scalar.width();
        let mut buffer = vec![0; CHUNK.min(out.len()) * width];
        for out in out.chunks_mut(CHUNK * stride) {
            let bytes = &mut buffer[..out.len() / stride * width];
            reader.read_exact(bytes)?;
            let out = &mut out[usize::from(part == Part::Imaginary)..];
            macro_rules! convert {
                ($stored:ty, $widen:expr) => {{
                    let put = |(out, raw): (&mut T, &[u8; _])| {
                        *out = T::from_f64($widen(match self.big_endian {
                            true => <$stored>::from_be_bytes(*raw),
                            false => <$stored>::from_le_bytes(*raw),
                        }))
                    };
                    // A loop with a step is not vectorised.
                    match part {
                        Part::All => out.iter_mut().zip(bytes.as_chunks().0).for_each(put),
                        _ => (out.iter_mut().step_by(2).zip(bytes.as_chunks().0)).for_each(put),
                    }
                }};
            }
            match self.scalar {
                Scalar::I8 => convert!(i8, f64::from),
                Scalar::U8 => convert!(u8, f64::from),
                Scalar::I16 => convert!(i16, f64::from),
                Scalar::U16 => convert!(u16, f64::from),
                Scalar::I32 => convert!(i32, f64::from),
                Scalar::U32 => convert!(u32, f64::from),
                Scalar::I64 => convert!(i64, |value| value as f64),
                Scalar::U64 => convert!(u64, |value| value as f64),
                Scalar::F16 => convert!(half::f16, f64::from),
                Scalar::F32 => convert!(f32, f64::from),
                Scalar::F64 => convert!(f64, f64::from),
            }
        }
        Ok(())
    }
}

pub(crate) trait Real: Pod {
    const SCALAR: Scalar;
    fn from_f64(value: f64) -> Self;
}

impl Real for f32 {
    const SCALAR: Scalar = Scalar::F32;
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const SCALAR: Scalar = Scalar::F64;
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Values that a file uses as sizes or positions. A negative one becomes `usize::MAX`.
pub(crate) fn into_indices(values: Values) -> Outcome<Vec<usize>> {
    let Values::F64(values) = values else {
        refuse!("the file is damaged: a size or an index is not an integer");
    };
    let index = |value: f64| {
        if value >= 0.0 {
            value as usize
        } else {
            usize::MAX
        }
    };
    Ok(values.into_iter().map(index).collect())
}

/// Reads a compressed stream to its end, which is where its checksum is verified.
pub(crate) fn verify_rest(reader: &mut dyn Read) -> Outcome<()> {
    std::io::copy(reader, &mut std::io::sink())?;
    Ok(())
}
