//! MATLAB's .mat files: version 5 (`-v6` and `-v7`) and version 7.3, which is HDF5.

mod v5;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Outcome, refuse};
use crate::{Data, hdf5};
pub(crate) use write::write;

const HEADER_BYTES: u64 = 128;

// The types of version 5's elements.
const INT8: u32 = 1;
const INT32: u32 = 5;
const UINT32: u32 = 6;
const SINGLE: u32 = 7;
const DOUBLE: u32 = 9;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

// The classes of its variables, and the flag beside them.
const SPARSE_CLASS: u32 = 5;
const DOUBLE_CLASS: u32 = 6;
const SINGLE_CLASS: u32 = 7;
const COMPLEX_FLAG: u32 = 0x800;

pub(crate) fn read(file: File, path: &Path, name: Option<&str>) -> Outcome<Data> {
    let mut header = Vec::new();
    (&file).take(HEADER_BYTES).read_to_end(&mut header)?;
    match header.get(124..) {
        _ if header.starts_with(b"\x89HDF") => hdf5::read(path, name, false),
        Some(b"\x00\x02IM" | b"\x02\x00MI") => hdf5::read(path, name, true),
        Some(b"\x00\x01IM") => v5::read(file, false, name),
        Some(b"\x01\x00MI") => v5::read(file, true, name),
        _ => refuse!("not a MATLAB file of version 5 to 7.3; in MATLAB or Octave, save with -v7"),
    }
}
