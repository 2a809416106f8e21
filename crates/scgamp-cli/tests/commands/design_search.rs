use crate::Folder;

#[test]
fn an_optimized_design_recovers_a_signal_from_single_precision() {
    let (folder, n) = (Folder::new(), 2000);
    let model = "--prior bernoulli:p=0.25 --channel linear:noise-var=0";
    let found = folder.json(&format!(
        "design --optimize {model} --n {n} --trials 20 --out d.json"
    ));
    assert_eq!(
        (&found["kind"], &found["predicted_mse"]),
        (&"shaped".into(), &0.0.into())
    );
    assert!(found["success_rate"].as_f64() >= Some(0.95) && found["delta"].as_f64() < Some(0.25));
    let x: Vec<f64> = (0..n).map(|j| f64::from(j % 4 == 0)).collect();
    folder.write("x.npy", &[n], &x);
    let measured = folder.json("measure x.npy --design d.json --channel linear --out y.npy");
    assert_eq!(measured["m"], found["m"]);
    let y: Vec<_> = folder
        .read("y.npy")
        .iter()
        .map(|&y| f64::from(y as f32))
        .collect();
    folder.write("y.npy", &[y.len()], &y);
    folder.json(&format!(
        "solve y.npy --design d.json {model} --out found.npy"
    ));
    assert!(
        folder
            .read("found.npy")
            .iter()
            .zip(x)
            .all(|(a, b)| (a - b).abs() < 1e-4)
    );
}

#[test]
fn a_bad_search_is_refused_before_it_starts() {
    let folder = Folder::new();
    for (arguments, cause) in [
        ("--n 100 --success 1", "success rate"),
        ("--n 100 --success nan", "success rate"),
        ("--n 100 --target-mse -1", "target MSE"),
        ("--n 100 --target-mse 2 --delta 0.5", "target MSE"),
        ("--n 100 --trials 0", "trials"),
        ("--n 100 --delta 0.45 --success 0.999", "no effect"),
        ("--n 100 --success 0.999 --trials 5", "at least 1000"),
        ("--n 100 --trials 19", "at least 20"),
        ("--shape 10x10", "without a `basis`"),
        ("--n 100 --basis dct --ensemble pooling", "no basis"),
        ("--n 100 --delta 0", "delta"),
        ("--n 100 --delta 0.001", "too few"),
        ("--n 100 --design iid", "cannot be used with"),
        ("--n 100 --ensemble fourier", "complex"),
        ("--n 0", "unknowns"),
        ("--n 1000000000000", "limit"),
        ("", "--n"),
    ] {
        let output = folder.run(&format!(
            "design --optimize --prior two-point:p=0.5 --channel linear --out d.json {arguments}"
        ));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause),
            "{arguments}: {message}"
        );
        assert!(!folder.path("d.json").exists());
    }
}

#[test]
fn the_noise_of_pools_is_in_counts() {
    let folder = Folder::new();
    for command in ["predict --delta 0.3", "thresholds"] {
        let run = |rest| {
            folder.json(&format!(
                "{command} --prior bernoulli:p=0.1 --channel linear:noise-var={rest}"
            ))
        };
        assert_eq!(run("0.75 --ensemble pooling"), run("0.015625"));
    }
}
