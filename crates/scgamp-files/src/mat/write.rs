//! Writes one uncompressed variable in version 5, in this machine's byte order.

use std::io::{self, Write};

use super::{
    COMPLEX_FLAG, DOUBLE, DOUBLE_CLASS, INT8, INT32, MATRIX, SINGLE, SINGLE_CLASS, UINT32,
};
use crate::error::{Cause, Outcome};
use crate::{Array, Order, Writer};

/// MATLAB reads no larger variable from a version 5 file.
const MAX_VARIABLE_BYTES: usize = i32::MAX as usize;

pub(crate) fn write(out: &mut Writer, name: &str, array: &Array) -> Outcome<()> {
    let values = &array.values;
    let parts = 1 + usize::from(values.is_complex());
    let (class, kind) = match values.is_single() {
        true => (SINGLE_CLASS, SINGLE),
        false => (DOUBLE_CLASS, DOUBLE),
    };
    let flags = class | if values.is_complex() { COMPLEX_FLAG } else { 0 };
    let mut shape: Vec<u32> = array.shape.iter().map(|&side| side as u32).collect();
    shape.resize(shape.len().max(2), 1);

    let mut header = Vec::new();
    for (kind, bytes) in [
        (UINT32, bytemuck::cast_slice(&[flags, 0])),
        (INT32, bytemuck::cast_slice(&shape)),
        (INT8, name.as_bytes()),
    ] {
        tag(&mut header, kind, bytes.len())?;
        header.extend(bytes);
        header.resize(header.len().next_multiple_of(8), 0);
    }
    let bytes = values.bytes();
    let part_bytes = bytes.len() / parts;
    let total = header.len() + parts * (8 + part_bytes.next_multiple_of(8));
    if total > MAX_VARIABLE_BYTES {
        let advice = "a .mat file is written with at most 2 GiB of values; use .npy";
        return Err(Cause::TooLarge(advice.into()));
    }

    write!(out, "{:116}", "MATLAB 5.0 MAT-file, written by scgamp")?;
    out.write_all(&[0; 8])?;
    out.write_all(bytemuck::cast_slice(&[0x0100, u16::from_be_bytes(*b"MI")]))?;
    tag(out, MATRIX, total)?;
    out.write_all(&header)?;
    let width = values.width() / parts;
    for part in 0..parts {
        tag(out, kind, part_bytes)?;
        for index in array.indices(Order::ColumnMajor) {
            out.write_all(&bytes[(index * parts + part) * width..][..width])?;
        }
        out.write_all(&[0; 8][..part_bytes.wrapping_neg() % 8])?;
    }
    Ok(())
}

fn tag(out: &mut impl Write, kind: u32, bytes: usize) -> io::Result<()> {
    out.write_all(bytemuck::cast_slice(&[kind, bytes as u32]))
}
