use scgamp_files::{Cause, Data, Order, Values, read, read_array, read_vector};

use crate::{A, assert_refused, contents, fixture, read_bytes};

const MAT_FILES: [&str; 3] = ["v6.mat", "v7.mat", "v73.mat"];

#[track_caller]
fn assert_holds(name: &str, values: &[f64]) {
    let array = read_array(&fixture(name)).unwrap();
    assert_eq!(contents(array), (vec![2, 3], values.to_vec()), "{name}");
}

#[test]
fn every_real_type_gives_the_same_matrix() {
    for code in "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 big_i2 big_f8".split(' ') {
        assert_holds(&format!("dtypes.npz:{code}"), &A);
    }
    for file in MAT_FILES {
        for name in ["A", "single", "bytes", "S"] {
            assert_holds(&format!("{file}:{name}"), &A);
        }
    }
    assert_holds("dtypes.npz:mask", &A.map(|value| value.min(1.0)));
    let cube = read_array(&fixture("dtypes.npz:cube")).unwrap();
    assert_eq!(
        contents(cube),
        (vec![2, 3, 4], (0..24).map(f64::from).collect())
    );
}

#[test]
fn complex_values_are_interleaved() {
    let z = A.map(|value| [value, -0.5 * value]).concat();
    assert_holds("dtypes.npz:c8", &z);
    assert_holds("dtypes.npz:big_c16", &z);
    for file in MAT_FILES {
        assert_holds(&format!("{file}:Z"), &z);
        assert_holds(&format!("{file}:SZ"), &z);
        assert_holds(&format!("{file}:Problem.aux.Z"), &z);
    }
    assert_holds("plain.h5:Z", &z);
}

#[test]
fn a_field_of_a_struct_is_an_array() {
    for file in MAT_FILES {
        let field = |name| read(&fixture(&format!("{file}:{name}")));
        assert_eq!(field("Problem.A").unwrap(), field("S").unwrap());
        assert_refused(field("Problem"), "as :Problem.FIELD");
        assert_refused(field("Problem.B"), "B; ");
    }
    assert_refused(read(&fixture("v7.mat:Problem.title")), "MATLAB char");
    assert_refused(read(&fixture("v7.mat:A.x")), "not a struct");
}

#[test]
fn hdf5_is_transposed_only_where_matlab_or_octave_wrote_it() {
    for name in ["run/A", "/run/again/A", "half", "big", "octave/value"] {
        assert_holds(&format!("plain.h5:{name}"), &A);
    }
    assert_holds("plain.h5:mask", &A.map(|value| value.min(1.0)));
    for (file, renamed) in [("plain.h5", "a.mat:run/A"), ("v73.mat", "a.h5:A")] {
        let array = read_bytes(renamed, std::fs::read(fixture(file)).unwrap());
        assert_eq!(contents(array.unwrap()), (vec![2, 3], A.to_vec()));
    }
    assert_refused(read(&fixture("plain.h5")), "run/A");
    assert_refused(read(&fixture("plain.h5:run")), "run is a group");
    assert_refused(read(&fixture("plain.h5:note")), "not numeric");
}

#[test]
fn precision_and_order_are_kept() {
    for name in ["f32_fortran.npy", "v7.mat:single", "v73.mat:single"] {
        let array = read_array(&fixture(name)).unwrap();
        assert_eq!(array.order, Order::ColumnMajor);
        assert_eq!(
            array.values,
            Values::F32(vec![1.0, 0.0, 0.0, 3.0, 2.0, 4.0])
        );
    }
}

#[test]
fn sparse_files_become_compressed_rows() {
    for name in ["csr.npz", "csc.npz", "coo.npz", "v7.mat:S", "v73.mat:S"] {
        let Data::Sparse(sparse) = read(&fixture(name)).unwrap() else {
            panic!("{name} should be sparse");
        };
        assert_eq!(sparse.row_starts, [0, 2, 4]);
        assert_eq!(sparse.columns, [0, 2, 1, 2]);
        assert_eq!(sparse.values, Values::F64(vec![1.0, 2.0, 3.0, 4.0]));
    }
    assert_holds("bsr.npz", &A);
    assert_holds("dia.npz", &A);
}

#[test]
fn pictures_are_grey_levels() {
    let grey = A.map(|value| value / 5.0);
    for extension in ["png", "tiff"] {
        for name in ["l", "rgb", "rgba", "sixteen"] {
            assert_holds(&format!("{name}.{extension}"), &grey);
        }
        assert_holds(&format!("bits.{extension}"), &A.map(|value| value.min(1.0)));
    }
    assert_holds("palette.png", &grey);
    assert_holds("float.tiff", &A);
    let (_, luma) = contents(read_array(&fixture("primaries.png")).unwrap());
    for (found, expected) in luma.into_iter().zip([0.299, 0.587, 0.114]) {
        assert!((found - expected).abs() < 1e-15);
    }
}

#[test]
fn a_picture_is_the_same_however_it_is_stored() {
    let grey = A.map(|value| value / 5.0);
    let turned = (2..=8).map(|code| format!("turned{code}"));
    let others = ["filled", "inverted", "tiled", "twelve", "thumbnail"];
    for name in turned.chain(others.map(String::from)) {
        assert_holds(&format!("{name}.tiff"), &grey);
    }
    assert_holds("turned.png", &grey);
    // Each level is an 8 × 8 block, which JPEG keeps exactly.
    let blocks: Vec<f64> = (0..16 * 24)
        .map(|k| grey[k / 192 * 3 + k % 24 / 8])
        .collect();
    for name in ["turned.jpg", "progressive.jpg"] {
        let array = read_array(&fixture(name)).unwrap();
        assert_eq!(contents(array), (vec![16, 24], blocks.clone()), "{name}");
    }
}

#[test]
fn a_stack_has_a_frame_in_each_row() {
    for name in ["stack.tiff", "imagej.tiff"] {
        let array = read_array(&fixture(name)).unwrap();
        let frames = [A, A.map(|value| 2.0 * value)].concat();
        assert_eq!(contents(array), (vec![2, 6], frames), "{name}");
    }
    let square = read_array(&fixture("square.tiff")).unwrap();
    assert_eq!(contents(square), (vec![2, 1, 2], vec![1.0, 0.0, 2.0, 0.0]));
}

#[test]
fn numpy_files_of_python_2_are_read() {
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }\n";
    let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..]].concat();
    let array = read_bytes("a.npy", [&start, header.as_bytes(), b"LM"].concat());
    assert_eq!(contents(array.unwrap()), (vec![1, 2], vec![76.0, 77.0]));
}

#[test]
fn a_numpy_header_with_deep_brackets_is_refused_at_once() {
    let npy = [&b"\x93NUMPY\x01\x00\x64\x00"[..], &[b'{'; 100]].concat();
    assert_refused(read_bytes("a.npy", npy), "no plain dtype");
}

#[test]
fn errors_name_the_cause() {
    for (name, cause) in [
        ("dtypes.npz", "several arrays (i1, u1"),
        (
            "dtypes.npz:nan",
            "dtypes.npz:nan: row 1, column 3 (counting from 1) is NaN",
        ),
        ("dtypes.npz:words", "not numeric"),
        ("v7.mat:B", "no array named B; the file holds A, single"),
        ("v7.mat:options", "MATLAB struct"),
        ("v73.mat:options", "MATLAB struct"),
        ("transparent.png", "transparent"),
        ("animated.png", "animated"),
        (
            "uneven.tiff",
            "frame 2 (2 × 3) differs from the first (1 × 2)",
        ),
        ("unlisted.tiff", "only its first frame"),
        ("", "folder"),
    ] {
        assert_refused(read(&fixture(name)), cause);
    }
    assert_refused(read_vector(&fixture("l.png")), "found 2 × 3");
    assert_refused(read_bytes("a.xlsx", "PK"), "unknown extension");
    assert_refused(read_bytes("a.npy", "1,2,3"), "not a NumPy");
    assert_refused(read_bytes("a.mat", "# Created by Octave"), "-v7");
}

#[test]
fn false_claims_are_refused_before_allocating() {
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999, 99999999999)}";
    let npy = [
        b"\x93NUMPY\x01\x00",
        &[header.len() as u8, 0][..],
        header.as_bytes(),
    ]
    .concat();
    assert_refused(read_bytes("a.npy", npy), "cut short");
    assert_refused(read(&fixture("false.tiff")), "250000000 chunks");
    let huge = "%%MatrixMarket matrix coordinate real general\n1000 4000000000 1\n1 1 1\n";
    assert!(matches!(
        read_bytes("a.mtx", huge).unwrap_err().cause,
        Cause::TooLarge(_)
    ));
}

#[test]
fn damaged_files_never_panic() {
    for name in [
        "f32_fortran.npy",
        "csr.npz",
        "v6.mat:SZ",
        "v7.mat:Z",
        "v73.mat:A",
        "l.png",
        "float.tiff",
        "tiled.tiff",
        "imagej.tiff",
        "turned.jpg",
        "progressive.jpg",
        "v7.mat:Problem.A",
        "plain.h5:run/A",
    ] {
        let whole = std::fs::read(fixture(name.split(':').next().unwrap())).unwrap();
        let expected = read_bytes(name, &whole).unwrap();
        for at in (0..whole.len()).step_by(whole.len() / 150 + 1) {
            if let Ok(array) = read_bytes(name, &whole[..at]) {
                assert_eq!(array, expected, "{name} cut at {at}");
            }
            let mut changed = whole.clone();
            changed[at] ^= 0x55;
            if let Ok(array) = read_bytes(name, changed) {
                assert!(contents(array).1.iter().all(|value| value.is_finite()));
            }
        }
    }
}
