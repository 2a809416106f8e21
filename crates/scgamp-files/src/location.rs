//! What a path says: the format, and which array of the file is meant.

use std::path::Path;

use crate::error::{Outcome, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Npy,
    Npz,
    Mat,
    Hdf5,
    MatrixMarket,
    /// With the separator that is written.
    Text(char),
    Png,
    Jpeg,
    Tiff,
}

impl Format {
    /// A path with no extension, such as a pipe's, is text.
    pub fn of(path: &Path) -> Outcome<Self> {
        let inner = match is_gzip(path) {
            true => path.with_extension(""),
            false => path.to_owned(),
        };
        let extension = inner.extension().unwrap_or_default().to_string_lossy();
        Ok(match extension.to_ascii_lowercase().as_str() {
            "mtx" => Self::MatrixMarket,
            "csv" => Self::Text(','),
            "tsv" => Self::Text('\t'),
            "txt" | "dat" | "" => Self::Text(' '),
            _ if is_gzip(path) => {
                refuse!("only text may be compressed with gzip, not .{extension}")
            }
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "mat" => Self::Mat,
            "h5" | "hdf5" => Self::Hdf5,
            "png" => Self::Png,
            "jpg" | "jpeg" => Self::Jpeg,
            "tif" | "tiff" => Self::Tiff,
            _ => refuse!(
                "unknown extension .{extension}; \
                 use .npy, .npz, .mat, .h5, .mtx, .csv, .tsv, .txt, .dat, .png, .jpg or .tiff"
            ),
        })
    }

    /// Like [`of`](Self::of), for a format that can be written.
    pub fn of_output(path: &Path) -> Outcome<Self> {
        match Self::of(path)? {
            Self::Hdf5 => refuse!("HDF5 is read but not written; use .npy or .mat"),
            Self::Jpeg => refuse!("JPEG is read but not written; use .png or .tiff"),
            format => Ok(format),
        }
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Whether `location` has the extension of an array format.
pub fn is_array(location: &Path) -> bool {
    let (path, _) = split_location(location);
    path.extension().is_some() && Format::of(path).is_ok()
}

/// Whether the extension is that of a PNG, JPEG or TIFF picture.
pub fn is_picture(path: &Path) -> bool {
    matches!(
        Format::of(path),
        Ok(Format::Png | Format::Jpeg | Format::Tiff)
    )
}

/// Splits `file.npz:name` or `table.csv:columns` into the file and what is wanted of it.
pub fn split_location(location: &Path) -> (&Path, Option<&str>) {
    let text = (location.to_str().filter(|_| !location.exists())).unwrap_or_default();
    let mut splits =
        (text.match_indices(':')).map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    let found = splits.find(|(file, _)| match Format::of(file) {
        Ok(Format::Text(_)) if file.extension().is_none() => file.exists() && !file.is_dir(),
        Ok(Format::Npy | Format::Png | Format::Jpeg | Format::Tiff) | Err(_) => false,
        Ok(_) => true,
    });
    found.map_or((location, None), |(file, name)| {
        (file, Some(name).filter(|name| !name.is_empty()))
    })
}

/// Names as they appear in messages.
pub(crate) fn list(names: &[String]) -> String {
    const SHOWN: usize = 30;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// The index of the array that is meant, among those that a file holds.
pub(crate) fn choose(names: &[String], wanted: Option<&str>) -> Outcome<usize> {
    let list = list(names);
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
