use crate::Folder;

const MODEL: &str = "--prior two-point:p=0.6 --channel phase-retrieval";

#[test]
fn the_three_commands_agree_and_draw_their_curves() {
    let folder = Folder::new();
    let run = |command: &str| folder.json(&format!("{command} {MODEL} --plot p.svg --csv p.csv"));
    let points = || std::fs::read_to_string(folder.path("p.csv")).unwrap();

    let thresholds = run("thresholds --design band:omega=6,lambda=40 --mse-floor 0.005");
    for (key, expected) in [
        ("delta_amp", 0.8210),
        ("delta_mmse", 0.2696),
        ("delta_design", 0.5128),
    ] {
        assert!(
            (thresholds[key].as_f64().unwrap() - expected).abs() < 1e-3,
            "{thresholds}"
        );
    }
    assert!(points().contains("SC-GAMP"));

    let prediction = run("predict --delta 0.8:0.85:0.05");
    assert_eq!(prediction["points"][1]["mse"], 0.0);
    assert!(points().contains("iid GAMP,0.85,0.0"));

    let potential = run("potential --delta 0.8 --x 0.25:1:0.25");
    assert_eq!(
        potential["stationary_points"][1],
        prediction["points"][0]["mse"]
    );
    assert!(potential["u"][3].as_f64().unwrap().abs() < 1e-12);
    assert!(folder.path("p.svg").exists());
}
