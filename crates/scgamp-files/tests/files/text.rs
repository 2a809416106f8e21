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
    assert_reads("y.csv", "name,y\na,0\nb,2.5\n", &[2], &[0.0, 2.5]);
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
fn row_names_do_not_swallow_a_decimal_comma() {
    for names in [
        ["S0", "S1"],
        ["2024-01-30", "2024-01-31"],
        ["30.01.2024", "31.01.2024"],
        ["1/30/24", "1/31/24"],
        ["2024-01", "2024-02"],
        ["é1", "é2"],
        ["9:30", "10:30"],
    ] {
        for (separator, header) in [
            (';', ""),
            (';', "s;y"),
            ('\t', "s\ty"),
            ('|', "Run 7, b"),
            (' ', "s y"),
        ] {
            let [first, second] = names.map(|name| format!("{name}{separator}"));
            let text = format!("{header}\n{first}-1,25\n{second}0,5\n");
            assert_reads("y.csv", &text, &[2], &[-1.25, 0.5]);
        }
    }
    for text in [
        "month,y\nJan 2024,25\nFeb 2024,5\n",
        "plate name,y\nPlate 1,25\nPlate 2,5\n",
        "taxon,y\nA;7,25\nB;8,5\n",
    ] {
        assert_reads("y.csv", text, &[2], &[25.0, 5.0]);
    }
    for (text, cause) in [
        ("S0 -1,25\nS1 0,5\n", "separate values or mark decimals"),
        ("ctl 1,25\nctl 0,5\n", "separate values or mark decimals"),
        ("Voltage, V\n4,8\n4,5\n", "one with a decimal comma"),
        ("S0;1.234,5\nS1;2.345,5\n", "is not a number"),
        ("S0;1,234.5\nS1;2,345.5\n", "is not a number"),
    ] {
        assert_refused(read_bytes("y.csv", text), cause);
    }
}

#[test]
fn ids_are_dropped_or_named() {
    for text in [
        "sample_id,a,b\n1001,1.5,2\n1002,3,4\n",
        "Patient No.;a;b\n52;1,5;2\n7;3;4\n",
        ",SampleID,name,plate id,a,b\n0,1001,x,7,1.5,2\n1,1002,y,7,3,4\n",
        "name,ID,a,b\nx,1001,1.5,2\ny,1002,3,4\n",
        "sample id,a,b\n1001.0,1.5,2\n1002.0,3,4\n",
        "id,a,b\n7-1,1.5,2\n7-2,3,4\n",
        "\"a\" \"b\"\n\"3\" 1.5 2\n\"7\" 3 4\n",
        "id,a,b,unused\n7,1.5,2,\n8,3,4,\n",
        "a,id,\n1.5,7,2\n3,8,4\n",
        "a,b,run_id\n1.5,2,1001\n3,4,1002\n",
    ] {
        assert_reads("A.csv", text, &[2, 2], &[1.5, 2.0, 3.0, 4.0]);
    }
    assert_reads(
        "A.csv",
        "lipid,i\n1,2\n3,4\n",
        &[2, 2],
        &[1.0, 2.0, 3.0, 4.0],
    );
    let barcodes = "code,y\n48213,1\n10022,0\n77120,1\n";
    assert_refused(
        read_bytes("A.csv", barcodes),
        "column 1 counts the rows or names them",
    );
    assert_reads("A.csv:2-", barcodes, &[3], &[1.0, 0.0, 1.0]);
    let rising: String = (0..9)
        .map(|row| format!("{},0.5\n", 11 + 2 * row))
        .collect();
    assert_refused(read_bytes("A.csv", &rising), ":2- or :1-");
    assert_eq!(read_bytes("A.csv:1-", &rising).unwrap().shape, [9, 2]);
}

#[test]
fn columns_are_picked_by_name_or_position() {
    let text = "group;a;b-1;c, mV;note\n;V;V;V;text\nx;1,5;2;3;\nx;4;5;6;fine, mostly\n";
    assert_reads("t.csv:a", text, &[2], &[1.5, 4.0]);
    assert_reads("t.csv:c, mV", text, &[2], &[3.0, 6.0]);
    assert_reads("t.csv:b-1,a", text, &[2, 2], &[2.0, 1.5, 5.0, 4.0]);
    for range in ["a-b-1", "2-3", "2,3"] {
        let name = format!("t.csv:{range}");
        assert_reads(&name, text, &[2, 2], &[1.5, 2.0, 4.0, 5.0]);
    }
    assert_reads("t.txt:b", "a b\n1 2.5 3\n2 4.5 5\n", &[2], &[3.0, 5.0]);
    assert_reads("t.csv:1", ",0,1\n0,1.5,2.5\n1,3.5,4.5\n", &[2], &[2.5, 4.5]);
    for (name, text, cause) in [
        (
            "t.csv:z",
            "a,b\n1.5,2\n",
            "no column \"z\"; the table has a, b",
        ),
        ("t.csv:3", "1.5,2\n", "positions from 1 to 2"),
        ("t.csv:a", "a,a\n1.5,2\n", "several columns"),
        ("t.csv:b", "a,b,c\n1.5,2,3\n1.5,3\n", "line 3"),
        ("t.csv", "a,note\n1.5,x\n2.5,y\n", "pick the others"),
    ] {
        assert_refused(read_bytes(name, text), cause);
    }
}

#[test]
fn frames_with_boolean_and_nullable_columns() {
    for header in ["a,b,c", "0,1,2"] {
        let text = format!("{header}\nTrue,3,0.5\nFalse,4,1.5\n");
        assert_reads("A.csv", &text, &[2, 3], &[1.0, 3.0, 0.5, 0.0, 4.0, 1.5]);
    }
    for (text, place) in [
        (",a,b\n0,True,\n1,False,4\n", "line 2, column 3"),
        (",a,b\n0,True,3\n1,,4\n", "line 3, column 2"),
        (",a,b\n0,,\n1,False,4\n", "line 2, column 2"),
        ("a,b\nTrue,3\nFalse,<NA>\n", "line 3, column 2"),
    ] {
        assert_refused(read_bytes("A.csv", text), place);
        assert_refused(read_bytes("A.csv", text), "missing value");
    }
}

#[test]
fn faults_and_ambiguities_are_named() {
    let counted: String = (0..9).map(|row| format!("{row},0.5\n")).collect();
    for (text, cause) in [
        ("1,2,3\n4,x,6\n", "line 2, column 2: \"x\" is not a number"),
        ("1,,3\n4,5,6\n", "line 1, column 2: \"\" is a missing value"),
        (",2,3\n4.5,5,6\n", "line 1, column 1"),
        ("1.5,2,3\n,5,6\n", "line 2, column 1"),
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
        for name in ["a.mtx", "a.txt", "pipe"] {
            assert_reads(name, &file(rest), &[2, 2], values);
        }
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
    for first in ["", "about 4.2", "４.２"] {
        for (name, header, next) in [("S0", "#", "S1"), ("Ann", "name,y", "Bob")] {
            let text = format!("{header}\n{name},{first}\n{next},1.5\nZoe,2.5\n");
            assert_refused(read_bytes("y.csv", text), "line 2");
        }
    }
    assert!(read_bytes("A.csv", "about 4.2,0.5\n1.5,2.5\n3.5,4.5\n").is_err());
    assert_reads("y.txt", "Sensor 4\n1.5\n2.5\n", &[2], &[1.5, 2.5]);
}
