use crate::Folder;

#[test]
fn bad_input_exits_2_names_the_cause_and_writes_nothing() {
    let folder = Folder::new();
    folder.json("design --n 8 --delta 0.5 --out d.json");
    let design = std::fs::read_to_string(folder.path("d.json")).unwrap();
    for (name, text) in [
        ("y.csv", "1\n-2\n3\n4\n"),
        ("nan.csv", "1\nNaN\n3\n4\n"),
        ("short.csv", "1\n2\n3\n"),
        ("cut.json", &design[..100]),
        ("edited.json", &design.replace("\"seed\": 0", "\"seed\": 1")),
    ] {
        std::fs::write(folder.path(name), text).unwrap();
    }
    let solve = |y: &str, design: &str, channel: &str| {
        format!(
            "solve {y} --design {design} --prior bernoulli:p=0.3 --channel {channel}:noise-var=0 --out out.csv"
        )
    };
    let simulate = "simulate --prior gaussian --channel linear";
    for (arguments, cause) in [
        (solve("nan.csv", "d.json", "linear"), "NaN"),
        (solve("short.csv", "d.json", "linear"), "y has 3 values"),
        (solve("y.csv", "d.json", "phase-retrieval"), "y[1] is -2"),
        (solve("y.csv", "d.json", "sign"), "cannot produce"),
        (solve("y.csv", "d.json", "cubic"), "unknown channel `cubic`"),
        (solve("y.csv", "cut.json", "linear"), "damaged"),
        (solve("y.csv", "edited.json", "linear"), "checksum"),
        (solve("y.csv", "missing.json", "linear"), "missing.json"),
        (solve("y.csv", "iid", "linear"), "needs a design file"),
        (solve("y.csv", "d.json", "linear") + " --shape 3x3", "3x3"),
        (
            solve("y.csv", "d.json", "linear") + " --tolerance -1",
            "tolerance",
        ),
        (
            solve("y.csv", "d.json", "linear") + " --variances nowhere/v.csv",
            "nowhere",
        ),
        (
            "measure y.csv --design d.json --channel linear --out out.csv".into(),
            "8 unknowns",
        ),
        (
            "measure y.csv --design d.json --channel linear --out out.png".into(),
            "clip",
        ),
        (
            "design --ensemble gaussian --n 10000000 --delta 0.5 --out out.json".into(),
            "GB of memory",
        ),
        (
            "design --n 100 --delta -1 --out out.json".into(),
            "delta must be above 0",
        ),
        ("design --n 0 --delta 1 --out out.json".into(), "0 unknowns"),
        (
            "design --n 99999999999 --delta 1 --out out.json".into(),
            "limit",
        ),
        (
            "design --design band:omega=6 --n 100 --delta 1 --out out.json".into(),
            "needs `lambda`",
        ),
        (
            format!("{simulate} --ensemble rademacher --n 10000000 --delta 0.5"),
            "GB of memory",
        ),
        (
            format!("{simulate} --n 100 --delta 1:0.5:0.1"),
            "from:to:step",
        ),
        (format!("{simulate} --n 100 --delta 0.1:1:1e-12"), "at most"),
        (format!("{simulate} --delta 1"), "`n` is needed"),
    ] {
        let output = folder.run(&arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        assert!(message.contains(cause), "{arguments}: {message}");
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 6);
}
