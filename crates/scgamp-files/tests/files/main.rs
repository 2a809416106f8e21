//! Tests of every reader and writer. `tests/make_fixtures.py` makes the binary fixtures.

mod binary;
mod text;
mod writing;

use std::path::{Path, PathBuf};

use scgamp_files::{Array, Result, read_array};

/// The 2 × 3 matrix that most fixtures hold, row by row.
const A: [f64; 6] = [1.0, 0.0, 2.0, 0.0, 3.0, 4.0];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

fn read_bytes(name: &str, contents: impl AsRef<[u8]>) -> Result<Array> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let (file, _) = scgamp_files::split_location(&path);
    std::fs::write(file, contents).unwrap();
    read_array(&path)
}

fn contents(array: Array) -> (Vec<usize>, Vec<f64>) {
    (array.shape.clone(), array.into_row_major_f64().0)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "{message:?} should say {cause:?}");
}
