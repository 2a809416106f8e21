use scgamp::Recovery;
use scgamp::files::read_array;
use scgamp::glm_core::simd::{dot, squared_distance};
use scgamp::ndarray::{Array2, s};
use scgamp::sensing::derive_seed;

use crate::Folder;

const SHAPE: [usize; 2] = [150, 100];

/// Writes `A.mat`, and returns its entries.
fn write_matrix(folder: &Folder) -> Vec<f64> {
    let entry = |index| (derive_seed(0, index as u64) % 201) as f64 - 100.0;
    let entries: Vec<f64> = (0..SHAPE[0] * SHAPE[1]).map(entry).collect();
    folder.write("A.mat", &SHAPE, &entries);
    entries
}

#[test]
fn a_table_of_measurements_gives_a_table_of_estimates() {
    let folder = Folder::new();
    let entries = write_matrix(&folder);
    // Signal k has one entry, of k + 1, at place k.
    let ys: Vec<f64> = entries
        .chunks(100)
        .flat_map(|row| [row[0], 2.0 * row[1], 3.0 * row[2]])
        .collect();
    folder.write("y.csv", &[150, 3], &ys);
    let report =
        folder.json("solve y.csv --matrix A.mat --channel linear --out x.npy --variances v.csv");
    assert_eq!(
        (&report["method"], &report["runs"][2]["status"]),
        (&"gamp".into(), &"converged".into())
    );
    assert_eq!(read_array(&folder.path("v.csv")).unwrap().shape, [100, 3]);
    let mut expected = vec![0.0; 300];
    (expected[0], expected[4], expected[8]) = (1.0, 2.0, 3.0);
    assert!(squared_distance(&folder.read("x.npy"), &expected) < 1e-8);
}

/// The Python tests hold the package to the command likewise.
#[test]
fn the_command_and_the_library_give_one_result_alone_and_in_a_table() {
    let folder = Folder::new();
    let a = Array2::from_shape_vec(SHAPE, write_matrix(&folder)).unwrap();
    let noise = |(row, column)| (derive_seed(row as u64, column as u64) % 7) as f64;
    let ys = &a.slice(s![.., ..2]) + Array2::from_shape_fn((150, 2), noise);
    folder.write("table.npy", &[150, 2], &ys.flatten().to_vec());
    folder.write("y.npy", &[150], &ys.column(1).to_vec());
    let by_columns = a.t().as_standard_layout().into_owned();
    let expected = Recovery::with_matrix(by_columns.t())
        .solve(ys.column(1))
        .unwrap();

    let alone = folder.json("solve y.npy --matrix A.mat --channel linear --out x.npy");
    let table = folder.json("solve table.npy --matrix A.mat --channel linear --out xs.npy");
    for report in [&alone, &table["runs"][1]] {
        assert_eq!(report["estimated_mse"], expected.estimated_mse);
        assert_eq!(report["status"], expected.status.name());
    }
    let second = folder.read("xs.npy").into_iter().skip(1).step_by(2);
    assert_eq!(folder.read("x.npy"), *expected.estimate.numbers());
    assert_eq!(second.collect::<Vec<_>>(), *expected.estimate.numbers());
}

#[test]
fn labels_serve_for_signs_and_a_wrong_length_gets_a_hint() {
    let folder = Folder::new();
    let labels: Vec<f64> = write_matrix(&folder)
        .chunks(100)
        .map(|row| f64::from(row[3] > row[8]))
        .collect();
    folder.write("labels.csv", &[1, 150], &labels);
    folder.json(
        "solve labels.csv --matrix A.mat --prior bernoulli-gaussian --channel sign --out x.csv",
    );
    let x = folder.read("x.csv");
    assert!((x[3] - x[8]).powi(2) > 0.9 * 2.0 * dot(&x, &x) && x[3] > 0.0);
    for (count, hint) in [(149, "header"), (100, "transposed")] {
        folder.write("y.csv", &[count], &vec![0.5; count]);
        let output = folder.run("solve y.csv --matrix A.mat --channel linear --out z.csv");
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(hint));
    }
}

#[test]
#[ignore = "needs SCGAMP_DATA, a folder with scikit-image's camera and Hubble pictures"]
fn pictures_come_back_with_no_prior() {
    let (folder, data) = (Folder::new(), std::env::var("SCGAMP_DATA").unwrap());
    for (name, delta, basis, least_psnr) in [
        ("hubble", 0.2, "", 80.0),
        ("camera", 0.3, "--basis wavelet", 29.5),
    ] {
        std::fs::copy(format!("{data}/{name}.png"), folder.path("x.png")).unwrap();
        folder.json(&format!("design --n 262144 --delta {delta} --out d.json"));
        folder.json("measure x.png --design d.json --channel linear --out y.npy");
        folder.json(&format!(
            "solve y.npy --design d.json --channel linear --shape 512x512 {basis} --out x.npy"
        ));
        let mse = squared_distance(&folder.read("x.npy"), &folder.read("x.png")) / 262_144.0;
        assert!(-10.0 * mse.log10() > least_psnr, "{name}: {mse}");
    }
}
