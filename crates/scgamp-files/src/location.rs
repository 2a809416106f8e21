//! What a path says: the format, and which array of the file is meant.

use std::path::Path;

use crate::error::{Outcome, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Npy,
    Npz,
    Mat,
    MatrixMarket,
    /// With the separator that is written.
    Text(char),
    Png,
    Tiff,
}

impl Format {
    /// A path with no extension, such as a pipe's, is text.
    pub fn of(path: &Path) -> Outcome<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        Ok(match extension.to_ascii_lowercase().as_str() {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "mat" => Self::Mat,
            "mtx" => Self::MatrixMarket,
            "csv" => Self::Text(','),
            "tsv" => Self::Text('\t'),
            "txt" | "dat" | "" => Self::Text(' '),
            "png" => Self::Png,
            "tif" | "tiff" => Self::Tiff,
            _ => refuse!(
                "unknown extension .{extension}; \
                 use .npy, .npz, .mat, .mtx, .csv, .tsv, .txt, .dat, .png or .tiff"
            ),
        })
    }
}

/// Whether `location` has the extension of an array format.
pub fn is_array(location: &Path) -> bool {
    let (path, _) = split_location(location);
    path.extension().is_some() && Format::of(path).is_ok()
}

/// Whether the extension is that of a PNG or TIFF picture.
pub fn is_picture(path: &Path) -> bool {
    matches!(Format::of(path), Ok(Format::Png | Format::Tiff))
}

/// Splits `file.npz:name` or `file.mat:name` into the file and the name.
pub fn split_location(location: &Path) -> (&Path, Option<&str>) {
    let text = location.to_str().filter(|_| !location.is_file());
    match text.and_then(|text| text.rsplit_once(':')) {
        Some((file, name))
            if matches!(Format::of(file.as_ref()), Ok(Format::Npz | Format::Mat)) =>
        {
            (file.as_ref(), Some(name).filter(|name| !name.is_empty()))
        }
        _ => (location, None),
    }
}

/// The index of the array that is meant, among those that a file holds.
pub(crate) fn choose(names: &[String], wanted: Option<&str>) -> Outcome<usize> {
    let list = names.join(", ");
    match (wanted, names) {
        (_, []) => refuse!("the file holds no arrays"),
        (None, [_]) => Ok(0),
        (None, [first, ..]) => refuse!(
            "the file holds several arrays ({list}); choose one by adding its name, as in :{first}"
        ),
        (Some(wanted), _) => match names.iter().position(|name| name == wanted) {
            Some(index) => Ok(index),
            None => refuse!("there is no array named {wanted}; the file holds {list}"),
        },
    }
}

/// The name under which an array is written: the file's own, if MATLAB allows it.
pub(crate) fn variable_name(path: &Path) -> &str {
    let stem = path.file_stem().and_then(|stem| stem.to_str());
    let allowed = |stem: &&str| {
        stem.len() <= 63
            && stem.starts_with(|c: char| c.is_ascii_alphabetic())
            && stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    stem.filter(allowed).unwrap_or("data")
}
