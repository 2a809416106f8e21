use scgamp::sensing::derive_seed;

use crate::Folder;

/// Writes 90 rows whose price is 100 + 3·size, and whose kind rises with their age.
fn with_table() -> Folder {
    let uniform = |row: u64, column| (derive_seed(row, column) % 1000) as f64 / 100.0;
    let rows = (0..90).map(|row| {
        let [size, age, other, noise] = [0, 1, 2, 3].map(|column| uniform(row, column));
        let slip = if row == 7 { 1e4 } else { 0.0 };
        let (price, kind) = (
            99.5 + 3.0 * size + 0.1 * noise + slip,
            10.0 * (0.3 * age).floor(),
        );
        format!("{price},{kind},{size},{age},{other}\n")
    });
    let folder = Folder::new();
    let text = format!("price,kind,size,age,other\n{}", rows.collect::<String>());
    std::fs::write(folder.path("t.csv"), text).unwrap();
    folder.write(
        "new.csv",
        &[3, 3],
        &[1.0, 1.0, 5.0, 2.0, 5.0, 5.0, 9.0, 9.0, 5.0],
    );
    folder
}

const NEW_ROWS: &str = "--matrix t.csv:3- --predict new.csv --predictions p.csv";

#[test]
fn a_table_is_fitted_despite_an_outlier_and_new_rows_are_predicted() {
    let folder = with_table();
    let report = folder.json(&format!(
        "regress t.csv:price {NEW_ROWS} --out x.csv --probabilities c.csv --deviations d.csv"
    ));
    assert!(
        report["channel"].as_str().unwrap().starts_with("outliers"),
        "{report}"
    );
    assert!((report["intercept"].as_f64().unwrap() - 100.0).abs() < 0.5);
    for (found, expected) in folder.read("p.csv").iter().zip([103.0, 106.0, 127.0]) {
        assert!((found - expected).abs() < 0.3, "{found}");
    }
    let chances = folder.read("c.csv");
    assert!(
        chances[0] > 0.9 && chances[1] < 0.5 && (folder.read("x.csv")[0] - 3.0).abs() < 0.05,
        "{chances:?}"
    );
    assert_eq!(folder.read("d.csv").len(), 3);

    let solved = folder
        .json("solve t.csv:price --matrix t.csv:3- --channel outliers --intercept --out x.csv");
    assert!((solved["intercept"].as_f64().unwrap() - 100.0).abs() < 0.5);
}

#[test]
fn a_class_between_two_others_is_found() {
    let folder = with_table();
    let report = folder.json(&format!("regress t.csv:kind --classes {NEW_ROWS}"));
    assert_eq!(report["classes"], serde_json::json!([0.0, 10.0, 20.0]));
    for (row, chances) in folder.read("p.csv").chunks(3).enumerate() {
        assert!(chances[row] > 0.9, "{chances:?}");
    }
}

#[test]
fn bad_tables_are_refused() {
    let folder = with_table();
    folder.write("three.csv", &[3], &[1.0, 2.0, 3.0]);
    folder.write("zeros.csv", &[90], &[0.0; 90]);
    for (arguments, cause) in [
        (
            "three.csv --matrix t.csv:3-",
            "y has 3 rows, but the features have 90",
        ),
        ("zeros.csv --matrix t.csv:3- --classes", "only one class"),
        ("t.csv:1 --matrix t.csv:3- --weights three.csv", "3 weights"),
        (
            "t.csv:1 --matrix t.csv:3- --weights zeros.csv",
            "weights[0] is 0",
        ),
        (
            "t.csv:1 --matrix t.csv:2- --predict new.csv --predictions p.csv",
            "3 features, but the model has 4",
        ),
        ("t.csv:1 --matrix t.csv:3- --out t.csv", "t.csv"),
    ] {
        folder.assert_refuses(&format!("regress {arguments}"), cause);
    }
}
