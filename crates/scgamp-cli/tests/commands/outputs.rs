//! An output never replaces an input or another output.

use std::fs;
use std::os::unix::fs::symlink;

use crate::Folder;

const MODEL: &str = "--prior bernoulli:p=0.3 --channel linear:noise-var=0";

#[test]
fn an_output_that_names_an_input_is_refused_under_any_name() {
    let folder = Folder::new();
    folder.json("design --n 4 --delta 1 --out d");
    folder.write("x.npz", &[4], &[1.0, 0.0, 0.0, 1.0]);
    folder.write("W.csv", &[2, 2], &[1.0, 0.5, 0.5, 1.0]);
    folder.json(&format!("simulate {MODEL} --design d --checkpoint c.csv"));
    fs::create_dir(folder.path("sub")).unwrap();
    let solve = format!("solve {MODEL} x.npz:x");
    for (input, command) in [
        ("x.npz", format!("{solve} --design d --out")),
        (
            "x.npz",
            format!("{solve} --design d --out e.npy --variances"),
        ),
        ("d", format!("{solve} --design d --out")),
        ("W.csv", format!("{solve} --matrix W.csv --out")),
        (
            "x.npz",
            "measure x.npz --design d --channel linear --out".into(),
        ),
        (
            "d",
            "measure x.npz --design d --channel linear --out".into(),
        ),
        ("d", "export d --out".into()),
        ("d", "design --design d --delta 2 --out".into()),
        ("W.csv", format!("thresholds {MODEL} --design W.csv --csv")),
        (
            "W.csv",
            format!("predict {MODEL} --design W.csv --delta 1 --plot"),
        ),
        ("d", format!("simulate {MODEL} --design d --checkpoint")),
        (
            "c.csv",
            format!("simulate {MODEL} --design d --checkpoint c.csv --csv"),
        ),
        ("c.csv", "merge c.csv --csv".into()),
    ] {
        let before = fs::read(folder.path(input)).unwrap();
        let (soft, hard) = (format!("soft-{input}"), format!("hard-{input}"));
        if !folder.path(&soft).exists() {
            symlink(input, folder.path(&soft)).unwrap();
            fs::hard_link(folder.path(input), folder.path(&hard)).unwrap();
        }
        for name in [input, &format!("./sub/../{input}"), &soft, &hard] {
            folder.assert_refuses(&format!("{command} {name}"), "the same file");
        }
        assert_eq!(fs::read(folder.path(input)).unwrap(), before);
    }
}

#[test]
fn outputs_share_no_file_but_may_share_a_stream() {
    let folder = Folder::new();
    symlink(".", folder.path("here")).unwrap();
    symlink("new.csv", folder.path("dangling.csv")).unwrap();
    for command in [
        format!("simulate {MODEL} --n 50 --delta 1 --checkpoint dangling.csv --csv new.csv"),
        format!("simulate {MODEL} --n 50 --delta 1 --checkpoint new.csv --csv here/new.csv"),
        format!("potential {MODEL} --delta 1 --plot new.csv --csv ./new.csv"),
    ] {
        folder.assert_refuses(&command, "the same file");
        assert!(!folder.path("new.csv").exists());
    }
    // A spec is no file, even if one has its name.
    fs::write(folder.path("iid"), "").unwrap();
    folder.json("design --design iid --n 4 --delta 1 --out iid");
    fs::rename(folder.path("iid"), folder.path("d.json")).unwrap();
    folder.write("y.npy", &[4], &[0.0; 4]);
    let both = "--out /dev/stdout --variances /dev/stdout";
    let output = folder.run(&format!("solve y.npy --design d.json {MODEL} {both}"));
    assert!(output.status.code() != Some(2) && !output.stdout.is_empty());
}
