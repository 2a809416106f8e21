//! Reads and writes numeric arrays as NumPy, MATLAB, HDF5, Matrix Market, text and picture files.
//!
//! The extension chooses the format. Every error names the file and the cause, and outputs are
//! written whole or not at all. `docs/files.md` has the rules of each format.
//!
//! ```
//! use scgamp_files::{Array, read_array, write_array};
//!
//! let folder = tempfile::tempdir()?;
//! let matrix = Array::from_row_major_f64(vec![2, 2], vec![1.0, 2.0, 3.0, 4.5], false);
//! write_array(&folder.path().join("A.mat"), &matrix)?;
//!
//! let read = read_array(&folder.path().join("A.mat:A"))?;
//! assert_eq!(read.into_row_major_f64(), (vec![1.0, 2.0, 3.0, 4.5], false));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
mod binary;
mod distinct;
mod error;
mod hdf5;
mod limits;
mod location;
mod mat;
mod npy;
mod npz;
mod output;
mod panics;
mod picture;
mod sparse;
mod text;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

pub use array::{Array, Order, Values};
pub use distinct::check_distinct;
pub use error::{Cause, Error, Result};
use error::{Outcome, refuse};
pub use limits::MAX_BYTES;
use location::{Format, is_gzip, variable_name};
pub use location::{is_array, is_picture, split_location};
pub use output::{Outputs, Writer, check_output, write_atomic};
pub use picture::MAX_PIXELS;
pub use sparse::Sparse;
pub use text::sheet::Line;

/// What a file holds. It is never empty, and every value is finite.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// Every entry is stored.
    Dense(Array),
    /// Only the listed entries are stored.
    Sparse(Sparse),
}

/// Reads `file`, `file.npz:name` or `table.csv:columns`. A file with one array needs no name.
pub fn read(location: &Path) -> Result<Data> {
    read_with(location, Keep::Nothing)
}

/// What a reader keeps that it would otherwise reduce or refuse.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Nothing,
    Colours,
    Gaps,
}

/// Like [`read_array`], but a value may be NaN.
pub fn read_with_gaps(location: &Path) -> Result<Array> {
    read_dense(location, Keep::Gaps)
}

/// The lines within the first `bytes` of a text file, split into cells; `None` for any other file, and
/// for a pipe, which could not be read again.
pub fn read_lines(path: &Path, bytes: u64) -> Result<Option<Vec<Line>>> {
    if !(matches!(Format::of(path), Ok(Format::Text(_))) && path.is_file()) {
        return Ok(None);
    }
    let read = || {
        let file = File::open(path)?;
        // Cells take far more memory than their text.
        limits::checked_count(&[file.metadata()?.len().min(bytes) as usize], 32)?;
        match is_gzip(path) {
            true => text::sheet::read(&mut MultiGzDecoder::new(file).take(bytes)),
            false => text::sheet::read(&mut file.take(bytes)),
        }
    };
    read().map(Some).map_err(|cause| cause.at(path))
}

fn read_with(location: &Path, keep: Keep) -> Result<Data> {
    let (path, name) = split_location(location);
    panics::contain(|| read_file(path, name, keep)).map_err(|cause| cause.at(location))
}

/// Like [`read`], with a sparse matrix made dense if that fits in memory.
pub fn read_array(location: &Path) -> Result<Array> {
    read_dense(location, Keep::Nothing)
}

/// Like [`read_array`], but a colour picture keeps its red, green and blue along a last axis.
pub fn read_in_colour(location: &Path) -> Result<Array> {
    read_dense(location, Keep::Colours)
}

fn read_dense(location: &Path, keep: Keep) -> Result<Array> {
    match read_with(location, keep)? {
        Data::Dense(array) => Ok(array),
        Data::Sparse(sparse) => sparse.to_dense().map_err(|cause| cause.at(location)),
    }
}

/// Like [`read_array`], for an array that must be 1-D, a row or a column.
pub fn read_vector(location: &Path) -> Result<Array> {
    let array = read_array(location)?;
    array.check_vector().map_err(|cause| cause.at(location))?;
    Ok(array)
}

fn read_file(path: &Path, name: Option<&str>, keep: Keep) -> Outcome<Data> {
    let in_colour = keep == Keep::Colours;
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        refuse!("this is a folder, not a file");
    }
    // A pipe has no length.
    let size = if metadata.is_file() {
        metadata.len()
    } else {
        u64::MAX
    };
    if size == 0 {
        refuse!("the file is empty");
    }
    let data = match Format::of(path)? {
        Format::Npy => Data::Dense(npy::read(&mut file, size)?),
        Format::Npz => npz::read(file, name)?,
        Format::Mat => mat::read(file, path, name)?,
        Format::Hdf5 => hdf5::read(path, name, false)?,
        Format::Png => Data::Dense(picture::read_png(&file, in_colour)?),
        Format::Jpeg => Data::Dense(picture::read_jpeg(&file, in_colour)?),
        Format::Tiff => Data::Dense(picture::tiff::read(&file, in_colour)?),
        format if is_gzip(path) => {
            let size = size.saturating_mul(limits::DEFLATE_RATIO);
            text::read(&mut MultiGzDecoder::new(file), size, format, name)?
        }
        format => text::read(&mut file, size, format, name)?,
    };
    if let Data::Dense(array) = &data
        && keep != Keep::Gaps
    {
        array.check_values()?;
    }
    Ok(data)
}

/// Writes an array, whole or not at all, in the format that the extension names.
pub fn write_array(path: &Path, array: &Array) -> Result<()> {
    let mut outputs = Outputs::new();
    outputs.write_array(path, array)?;
    outputs.commit()
}

/// Like [`check_output`], and also checks that the extension is one of an array.
pub fn check_array_output(path: &Path) -> Result<()> {
    Format::of_output(path).map_err(|cause| cause.at(path))?;
    check_output(path)
}

impl Outputs {
    /// Stages an array in the format that the extension names.
    pub fn write_array(&mut self, path: &Path, array: &Array) -> Result<()> {
        let staged = self.stage(path, |out| encode(out, path, array));
        staged.map_err(|cause| cause.at(path))
    }
}

fn encode(out: &mut Writer, path: &Path, array: &Array) -> Outcome<()> {
    let count = array.values.len();
    if array.shape.iter().product::<usize>() != count {
        refuse!(
            "{count} values do not make a {} array",
            limits::describe(&array.shape)
        );
    }
    array.check_values()?;
    let format = Format::of_output(path)?;
    let text = |out: &mut dyn Write| match format {
        Format::Text(separator) => text::write::table(out, separator, array),
        _ => text::write::market(out, array),
    };
    match format {
        Format::Npy => Ok(npy::write(out, array)?),
        Format::Npz => Ok(npz::write(out, variable_name(path), array)?),
        Format::Mat => mat::write(out, variable_name(path), array),
        Format::Png | Format::Tiff => picture::write(out, format, array),
        _ if is_gzip(path) => {
            let mut out = GzEncoder::new(out, Default::default());
            text(&mut out)?;
            Ok(out.try_finish()?)
        }
        _ => text(out),
    }
}
