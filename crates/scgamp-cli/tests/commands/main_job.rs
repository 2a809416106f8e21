use crate::Folder;

/// Designs, measures and solves a two-level picture, and returns the true and the estimated MSE.
fn round_trip(folder: &Folder, picture: &str, shape: &str, design: &str) -> (f64, f64) {
    let (x, channel) = (
        folder.read(picture),
        "--channel phase-retrieval:noise-var=0",
    );
    folder.json(&format!(
        "design --design {design} --n {} --delta 0.3 --out d.json",
        x.len()
    ));
    folder.json(&format!(
        "measure {picture} --design d.json {channel} --out y.npy"
    ));
    let solve = format!(
        "solve y.npy --design d.json --prior bernoulli:p=0.33 {channel} --shape {shape} --out x.png"
    );
    let estimated = folder.json(&solve)["estimated_mse"].as_f64().unwrap();
    let errors = folder
        .read("x.png")
        .into_iter()
        .zip(&x)
        .map(|(a, b)| (a - b) * (a - b));
    (errors.sum::<f64>() / x.len() as f64, estimated)
}

fn check_picture(folder: &Folder, picture: &str, shape: &str) {
    assert_eq!(
        round_trip(folder, picture, shape, "band:omega=6,lambda=40,taper=0.3").0,
        0.0
    );
    let (mse, estimated) = round_trip(folder, picture, shape, "iid");
    assert!(
        mse > 0.1 && (estimated / mse - 1.0).abs() < 0.1,
        "{mse} {estimated}"
    );
}

#[test]
fn a_picture_comes_back_only_through_the_coupled_design() {
    let folder = Folder::new();
    // White on top, so the blocks would differ wildly if the design did not shuffle the pixels.
    let x: Vec<f64> = (0..120_000)
        .map(|pixel| f64::from(pixel < 39_600))
        .collect();
    folder.write("flag.png", &[300, 400], &x);
    check_picture(&folder, "flag.png", "300x400");
}

#[test]
#[ignore = "needs SCGAMP_DATA, a folder with scikit-image's horse"]
fn the_horse_comes_back() {
    let (folder, data) = (Folder::new(), std::env::var("SCGAMP_DATA").unwrap());
    std::fs::copy(format!("{data}/horse.png"), folder.path("horse.png")).unwrap();
    check_picture(&folder, "horse.png", "328x400");
}

#[test]
fn export_and_measure_see_the_same_matrix() {
    let folder = Folder::new();
    let x: Vec<f64> = (0..101).map(|j| f64::from(j).sin()).collect();
    folder.write("x.csv", &[101], &x);
    folder.write("base.csv", &[3, 2], &[2.0, 0.0, 1.0, 1.0, 0.0, 3.0]);
    for ensemble in ["gaussian", "rademacher", "dct", "hadamard"] {
        let design = folder.json(&format!(
            "design --design base.csv --ensemble {ensemble} --n 101 --delta 0.5 --out d.json"
        ));
        assert_eq!(design["m"], 51);
        folder.json("export d.json --out A.npy");
        folder.json("measure x.csv --design d.json --channel linear --out y.csv");
        for (row, y) in folder.read("A.npy").chunks(101).zip(folder.read("y.csv")) {
            assert!((row.iter().zip(&x).map(|(a, x)| a * x).sum::<f64>() - y).abs() < 1e-12);
        }
    }
}

#[test]
fn an_unfinished_run_writes_its_estimate_and_exits_3() {
    let folder = Folder::new();
    folder.write("x.npy", &[200], &[1.0, -1.0].repeat(100));
    folder.json("design --n 200 --delta 0.8 --out d.json");
    folder.json("measure x.npy --design d.json --channel linear --out y.npy");
    let output = folder.run(
        "solve y.npy --design d.json --prior two-point:p=0.5 --channel linear:noise-var=0 \
         --max-iterations 1 --out out.csv --variances v.csv",
    );
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("iteration-limit"));
    assert_eq!(
        (folder.read("out.csv").len(), folder.read("v.csv").len()),
        (200, 200)
    );
}

#[test]
fn simulate_takes_a_range_or_a_design_file() {
    let (folder, model) = (
        Folder::new(),
        "--prior two-point:p=0.5 --channel linear --trials 3",
    );
    let range = folder.json(&format!("simulate {model} --n 500 --delta 0.1:0.7:0.2"));
    let deltas: Vec<_> = range["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| &point["delta"])
        .collect();
    assert_eq!(deltas, [0.1, 0.3, 0.5, 0.7]);
    folder.json("design --n 500 --delta 0.7 --out d.json");
    let stored = folder.json(&format!("simulate {model} --design d.json"));
    assert_eq!(stored["points"][0]["trials"], range["points"][3]["trials"]);
    assert_eq!(stored["points"][0]["exact"], 3);
}

#[test]
fn the_demo_draws_a_failure_and_a_success() {
    let folder = Folder::new();
    let demo = folder.json("demo");
    assert!(demo["designs"][0]["wrong_pixels"].as_u64().unwrap() > 10_000);
    assert_eq!(demo["designs"][1]["wrong_pixels"], 0);
    assert!(folder.read("scgamp-demo.png").len() > 500_000);
}

#[test]
fn a_design_made_from_a_file_keeps_what_is_not_changed() {
    let folder = Folder::new();
    let design = |name: &str, arguments: &str| {
        folder.json(&format!("design {arguments} --out {name}"));
        folder.text(name)
    };
    let own = "--design band:omega=3,lambda=7,taper=0.3 --ensemble dct";
    design(
        "old.json",
        &format!("{own} --seed 7 --basis wavelet --shape 31x41 --delta 0.37"),
    );
    for (change, whole) in [
        ("", "--seed 7 --basis wavelet --shape 31x41"),
        ("--seed 0", "--basis wavelet --shape 31x41"),
        ("--basis dct", "--seed 7 --basis dct --shape 31x41"),
        ("--shape 41x31", "--seed 7 --basis wavelet --shape 41x31"),
    ] {
        assert_eq!(
            design("new.json", &format!("--design old.json {change}")),
            design("wanted.json", &format!("{own} {whole} --delta 0.37"))
        );
    }
    design("series.json", "--seed 7 --basis dct --n 100 --delta 0.5");
    assert_eq!(
        design("new.json", "--design series.json --n 200"),
        design("wanted.json", "--seed 7 --basis dct --n 200 --delta 0.5")
    );
}
