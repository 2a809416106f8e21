use std::fmt::Write;

use crate::{assert_refused, contents, read_bytes};

#[track_caller]
fn assert_reads(name: &str, text: &str, shape: &[usize], values: &[f64]) {
    let array = read_bytes(name, text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(
        contents(array),
        (shape.to_vec(), values.to_vec()),
        "{text:?}"
    );
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let values = [1.5, -2.0, 0.25, 4.0, 0.005, 6.5];
    for text in [
        "1.5,-2,0.25\n4,5e-3,6.5",
        "\u{feff}1.5, -2, .25\r\n+4, 5E-3, 6.5\r\n",
        "1.5\t-2\t0.25\r4\t0.005\t6.5\r",
        "  1.5   −2  0.25 # first\n  4 \t 5.0D-03  6.5\n",
        "1,5;-2;0,25\n4;0,005;6,5\n",
        "\"1,5\",\"-2\",\"0,25\"\n\"4\",\"0,005\",\"6,5\"\n",
        "sep=;\na;b;c\n1.5;-2;0.25;\n;;;\n4;0.005;6.5;\n",
        "Run 7, second try,,\n,,\na,b,c\n# note\n1.5,-2,0.25\n\n4,0.005,6.5\n",
        "Run 7\na b c\n1.5 -2 0.25\n4 0.005 6.5\n",
        ",a,b,c\n,1.5,-2,0.25\n,4,0.005,6.5\n",
        // pandas, with and without its index.
        ",0,1,2\n0,1.5,-2.0,0.25\n1,4.0,0.005,6.5\n",
        ",a,b,c\n17,1.5,-2.0,0.25\n3,4.0,0.005,6.5\n",
        "0,1,2\n1.5,-2.0,0.25\n4.0,0.005,6.5\n",
        "ID,a,b,c\n1,1.5,-2.0,0.25\n2,4.0,0.005,6.5\n",
        "gene,0,1,2\nabc,1.5,-2.0,0.25\nxyz,4.0,0.005,6.5\n",
        // R's write.csv and write.table.
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,0.25\n\"2\",4,0.005,6.5\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 1.5 -2 0.25\n\"2\" 4 0.005 6.5\n",
    ] {
        assert_reads("a.CSV", text, &[2, 3], &values);
    }
    let utf16 = "\u{feff}y\r\n1.5\r\n2\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    let array = read_bytes("a.txt", utf16.collect::<Vec<_>>()).unwrap();
    assert_eq!(contents(array), (vec![2], vec![1.5, 2.0]));
}

#[test]
fn columns_rows_and_complex_values() {
    assert_reads("y.csv", ",0\n0,0.5\n1,2.5\n", &[2], &[0.5, 2.5]);
    assert_reads("y.csv", ",y\n0,1\n1,0\n", &[2], &[1.0, 0.0]);
    assert_reads("y.csv", "y\n0,5\n2\n1,05\n", &[3], &[0.5, 2.0, 1.05]);
    assert_reads("y.csv", "Title\n\"\"\ny\n1\n2\n", &[2], &[1.0, 2.0]);
    assert_reads("y.csv", "0\n1\n0\n", &[3], &[0.0, 1.0, 0.0]);
    assert_reads("y.csv", "hit\nTrue\nFALSE\n", &[2], &[1.0, 0.0]);
    assert_reads("y.csv", "0,1,2.5\n", &[1, 3], &[0.0, 1.0, 2.5]);
    assert_reads(
        "y.txt",
        "3\n (1+2j)\n1e-1-2i\n4\n",
        &[4],
        &[3.0, 0.0, 1.0, 2.0, 0.1, -2.0, 4.0, 0.0],
    );
}

#[test]
fn faults_and_ambiguities_are_named() {
    let counted: String = (0..9).map(|row| format!("{row},0.5\n")).collect();
    for (text, cause) in [
        ("1,2,3\n4,x,6\n", "line 2, column 2: \"x\" is not a number"),
        ("1,,3\n4,5,6\n", "line 1, column 2: \"\" is a missing value"),
        (",2,3\n4.5,5,6\n", "line 1, column 1"),
        ("NA\n1.5\n2.5\n", "line 1, column 1: \"NA\" is a missing"),
        ("y\n1.5\n#N/A\n2.5\n", "line 3"),
        ("y\n1.5\n\"\"\n2.5\n", "line 3: the value is missing"),
        ("y\n\"\"\n2.5\n", "line 2: the value is missing"),
        ("1.5.2\n1.5\n2.5\n", "line 1"),
        ("1\nnan\n", "line 2, column 1: \"nan\" is not finite"),
        ("1\n1e999\n", "not finite"),
        (
            "1,2,3\n4,5\n",
            "line 2: the number of values is 2, but 3 on line 1",
        ),
        ("5%,1.5\n6%,2.5\n", "\"5%\" is not a number"),
        ("1,5\n2,25\n", "decimal comma"),
        ("1,500;2\n3;4,250\n", "decimals or thousands"),
        ("1,5;2.5\n3;4\n", "another decimal mark"),
        ("0\n1.5\n2.5\n", "pandas"),
        (&counted, "counts the rows"),
        ("a,1.5\nb,2.5\nTotal,4.0\n", "Total"),
        ("a,b\n", "no numbers"),
        ("", "empty"),
    ] {
        assert_refused(read_bytes("a.csv", text), cause);
    }
}

#[test]
fn order_and_line_numbers_hold_across_blocks() {
    let count = 1_000_000;
    let mut text = String::from("y\r\n");
    (0..count).for_each(|value| write!(text, "{value}.5\r\n").unwrap());
    let (_, values) = contents(read_bytes("y.csv", &text).unwrap());
    assert!(
        values
            .into_iter()
            .eq((0..count).map(|value| f64::from(value) + 0.5))
    );
    assert_refused(read_bytes("y.csv", text + "x"), "line 1000002,");
}

#[test]
fn matrix_market_forms() {
    let file = |rest| format!("%%MatrixMarket matrix {rest}");
    for (rest, values) in [
        (
            "array real general\n% note\n\n2 2\n1\n2\n3\n4\n",
            &[1.0, 3.0, 2.0, 4.0][..],
        ),
        (
            "array integer symmetric\n2 2\n1\n2\n3\n",
            &[1.0, 2.0, 2.0, 3.0],
        ),
        (
            "array real skew-symmetric\n2 2\n5\n",
            &[0.0, -5.0, 5.0, 0.0],
        ),
        (
            "Coordinate Real General\r\n2 2 3\r\n2 1 1\r\n1 2 3\r\n2 1 0.5",
            &[0.0, 3.0, 1.5, 0.0],
        ),
        (
            "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n",
            &[1.0, 1.0, 1.0, 0.0],
        ),
        (
            "coordinate complex hermitian\n2 2 1\n2 1 1 2\n",
            &[0.0, 0.0, 1.0, -2.0, 1.0, 2.0, 0.0, 0.0],
        ),
    ] {
        assert_reads("a.mtx", &file(rest), &[2, 2], values);
    }
    for (rest, cause) in [
        ("coordinate real general\n2 2 2\n1 1 1\n", "1 of 2 entries"),
        (
            "coordinate real general\n2 2 1\n1 1 1\n2 2 1\n",
            "more than the 1",
        ),
        (
            "coordinate real general\n2 2 1\n0 1 1\n",
            "line 3: \"0\" is not a row from 1 to 2",
        ),
        (
            "coordinate real general\n2 2 1\n1 1 inf\n",
            "line 3: \"inf\" is not a finite",
        ),
        (
            "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n",
            "both triangles",
        ),
        ("array real general\n99999 99999\n1\n", "cut short"),
    ] {
        assert_refused(read_bytes("a.mtx", file(rest)), cause);
    }
}

#[test]
fn a_damaged_first_value_of_a_column_is_no_header() {
    for first in ["about 4.2", "４.２", "y=4.2"] {
        let message = read_bytes("y.txt", format!("{first}\n1.5\n2.5\n"))
            .unwrap_err()
            .to_string();
        assert!(message.contains("line 1"), "{message}");
    }
    assert!(read_bytes("A.csv", "about 4.2,0.5\n1.5,2.5\n3.5,4.5\n").is_err());
    assert_reads("y.txt", "Sensor 4\n1.5\n2.5\n", &[2], &[1.5, 2.5]);
}
