use std::fs;
use std::io::{self, Write};

use scgamp_files::{
    Array, Outputs, check_array_output, check_output, read_array, write_array, write_atomic,
};

use crate::{assert_refused, contents, fixture};

fn table(rows: usize, columns: usize, value: impl Fn(f64) -> f64) -> Array {
    let values = (0..rows * columns).map(|k| value(k as f64)).collect();
    Array::from_row_major_f64(vec![rows, columns], values, false)
}

#[test]
fn arrays_come_back_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let mut arrays = vec![
        table(30, 7, |k| k.sin() * 10f64.powf(2.0 * k - 200.0)),
        table(9, 1, |k| k % 2.0),
        table(9, 1, f64::sqrt),
        table(9, 2, |k| k),
        table(9, 9, |k| k),
        table(9, 3, |k| (k / 3.0).floor()),
        table(3, 3, |k| if k < 3.0 { k } else { k.sin() }),
    ];
    let stored = ["f32_fortran.npy", "dtypes.npz:c8", "v7.mat:Z"];
    arrays.extend(stored.map(|name| read_array(&fixture(name)).unwrap()));
    for array in arrays {
        for extension in [
            "npy", "NPZ", "mat", "csv", "tsv", "txt", "mtx", "csv.gz", "mtx.GZ",
        ] {
            let path = folder.path().join("x").with_extension(extension);
            write_array(&path, &array).unwrap();
            let read = read_array(&path).unwrap();
            assert_eq!(read.shape[0], array.shape[0], "{extension}");
            assert_eq!(
                read.into_row_major_f64(),
                array.clone().into_row_major_f64()
            );
        }
    }
}

#[test]
fn pictures_are_clamped_and_keep_their_levels() {
    let folder = tempfile::tempdir().unwrap();
    for extension in ["tiff", "png"] {
        let path = folder.path().join("x").with_extension(extension);
        for (white, bits) in [(255.0, 8), (65535.0, 16)] {
            write_array(&path, &table(20, 15, |k| (k - 9.0) / white)).unwrap();
            let expected = table(20, 15, |k| ((k - 9.0) / white).clamp(0.0, 1.0));
            assert_eq!(contents(read_array(&path).unwrap()), contents(expected));
            // Byte 24 of a PNG file is its bit depth.
            assert!(extension != "png" || fs::read(&path).unwrap()[24] == bits);
        }
        let vector = Array::from_row_major_f64(vec![2], vec![0.0; 2], false);
        assert_refused(write_array(&path, &vector), "rows and columns");
    }
}

#[test]
fn a_failure_leaves_every_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["a.csv", "b.csv"].map(|name| folder.path().join(name));
    fs::write(&first, "old").unwrap();
    let mut outputs = Outputs::new();
    outputs.write_array(&first, &table(2, 1, |k| k)).unwrap();
    assert_refused(outputs.write(&first, |_| Ok(())), "two outputs");
    assert_refused(
        outputs.write(&second, |_| Err(io::Error::other("full"))),
        "b.csv: full",
    );
    assert_refused(
        outputs.write_array(&second, &table(2, 1, f64::ln)),
        "entry 1",
    );
    drop(outputs);
    assert_eq!(fs::read_to_string(&first).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn outputs_are_checked_without_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    check_array_output(&folder.path().join("x.npy")).unwrap();
    for (name, cause) in [
        ("x.gif", "unknown extension"),
        ("x.jpg", "not written"),
        ("x.h5", "not written"),
        ("x.npy.gz", "only text"),
    ] {
        assert_refused(check_array_output(&folder.path().join(name)), cause);
    }
    assert_refused(
        check_output(&folder.path().join("no/x.npy")),
        "does not exist",
    );
    assert_refused(check_output(folder.path()), "folder");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn links_pipes_and_permissions_survive() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [plain, file, link, pipe] =
        ["plain", "file", "link", "pipe"].map(|name| folder.path().join(name));
    let write = |path| write_atomic(path, |out| out.write_all(b"new")).unwrap();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    write(&file);
    assert_eq!(mode(&file), mode(&plain));

    fs::set_permissions(&plain, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&plain, &link).unwrap();
    write(&link);
    assert!(link.is_symlink());
    assert_eq!(
        (fs::read(&plain).unwrap(), mode(&plain)),
        (b"new".to_vec(), 0o600)
    );

    std::process::Command::new("mkfifo")
        .arg(&pipe)
        .status()
        .unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read(&pipe).unwrap());
        write(&pipe);
        assert_eq!(reader.join().unwrap(), b"new");
    });
    assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
}

#[cfg(unix)]
#[test]
fn a_link_to_no_file_stays_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, file] = ["first", "second", "file"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("second", &first).unwrap();
    std::os::unix::fs::symlink("file", &second).unwrap();
    write_atomic(&first, |out| out.write_all(b"new")).unwrap();
    assert!(first.is_symlink() && second.is_symlink());
    assert_eq!(fs::read(file).unwrap(), b"new");
}

/// So no signal, whether it can be caught or not, leaves a file behind.
#[cfg(target_os = "linux")]
#[test]
fn an_unfinished_output_has_no_name() {
    let folder = tempfile::tempdir().unwrap();
    write_atomic(&folder.path().join("x"), |out| {
        out.write_all(&[0; 1 << 20])?;
        assert_eq!(fs::read_dir(&folder)?.count(), 0);
        Ok(())
    })
    .unwrap();
}
