//! A sweep in pieces gives exactly the numbers of a single run.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::Folder;

const SWEEP: &str = "simulate --prior bernoulli-gaussian:p=0.1 --channel linear:noise-var=0.001 \
    --design band:omega=2,lambda=4 --n 2000 --delta 0.15,0.3,0.3001";

impl Folder {
    fn save(&self, name: &str, arguments: &str) {
        fs::write(self.path(name), self.json(arguments).to_string()).unwrap();
    }
}

#[test]
fn shards_merge_into_the_plain_run() {
    let folder = Folder::new();
    let plain = folder.json(&format!("{SWEEP} --trials 2 --csv plain.csv"));
    // With 7 shards, some have no trial at some δ, and one has none at all.
    for count in [1, 4, 7] {
        let mut names = String::new();
        for number in (1..=count).rev() {
            let name = format!("{number}of{count}.json");
            folder.save(
                &name,
                &format!("{SWEEP} --trials 2 --shard {number}/{count}"),
            );
            names += &format!(" {name}");
        }
        assert_eq!(
            folder.json(&format!("merge {names} --csv merged.csv")),
            plain
        );
        assert_eq!(folder.text("merged.csv"), folder.text("plain.csv"));
    }
    folder.save(
        "part.json",
        "merge 1of4.json 2of4.json 2of4.json --partial --plot part.svg",
    );
    assert_eq!(
        folder.json("merge 3of4.json part.json 4of4.json 1of7.json"),
        plain
    );

    folder.assert_refuses("merge 1of4.json 3of4.json 3of4.json", "from shard 2/4, 4/4");
    for (change, cause) in [
        ("--trials 2 --seed 1", "seed is 1, not 0"),
        ("--trials 2 --plain", "plain"),
        ("--trials 3", "3 trials"),
    ] {
        folder.save("other.json", &format!("{SWEEP} --shard 2/4 {change}"));
        folder.assert_refuses("merge 1of4.json other.json", cause);
    }
    let shard = folder.text("1of4.json");
    for (text, cause) in [
        (String::new(), "empty"),
        (shard[..200].to_owned(), "not the whole output"),
        (shard.replace("\"index\":0", "\"index\":9"), "damaged"),
        (
            shard.replace("\"iterations\":", "\"iterations\":1"),
            "disagrees",
        ),
    ] {
        fs::write(folder.path("bad.json"), text).unwrap();
        folder.assert_refuses("merge 1of4.json bad.json", cause);
    }
    for shard in ["0/3", "4/3", "3", "1/0"] {
        folder.assert_refuses(&format!("{SWEEP} --shard {shard}"), "bad shard");
    }
}

#[test]
fn a_killed_sweep_resumes() {
    let folder = Folder::new();
    let saving = |trials: usize| format!("{SWEEP} --trials {trials} --checkpoint saved.jsonl");
    let mut run = folder
        .command(&saving(100_000))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while folder.text("saved.jsonl").lines().count() < 5 && run.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let second = folder.run(&saving(1));
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another run"));

    // As if it had died in the middle of a line.
    let saved = folder.text("saved.jsonl");
    fs::write(folder.path("saved.jsonl"), &saved[..saved.len() - 20]).unwrap();
    let plain = folder.json(&format!("{SWEEP} --trials 12"));
    assert_eq!(folder.json(&saving(12)), plain);

    let saved = folder.text("saved.jsonl");
    assert_eq!(folder.json(&saving(12)), plain);
    folder.assert_refuses(&(saving(12) + " --tolerance 0.1"), "another sweep");
    assert_eq!(folder.text("saved.jsonl"), saved, "no trial is run twice");

    fs::write(folder.path("saved.jsonl"), "notes").unwrap();
    folder.assert_refuses(&saving(1), "no checkpoint");
    assert_eq!(folder.text("saved.jsonl"), "notes");
}

#[test]
fn checkpoints_merge_like_the_output_of_their_runs() {
    let folder = Folder::new();
    let plain = folder.json(&format!("{SWEEP} --trials 2"));
    for number in 1..=3 {
        let run = format!("{SWEEP} --trials 2 --shard {number}/3 --checkpoint {number}.jsonl");
        folder.save(&format!("{number}.json"), &run);
    }
    assert_eq!(folder.json("merge 3.jsonl 1.jsonl 2.jsonl"), plain);
    assert_eq!(folder.json("merge 1.jsonl 2.json 3.jsonl"), plain);
    folder.assert_refuses("merge 1.jsonl 3.jsonl", "from shard 2/3");

    // A run that died in its last line, which `merge` must leave as it is.
    folder.json(&format!("{SWEEP} --trials 3 --checkpoint cut.jsonl"));
    let whole = folder.text("cut.jsonl");
    let cut = &whole[..whole.len() - 20];
    fs::write(folder.path("cut.jsonl"), cut).unwrap();
    folder.assert_refuses("merge cut.jsonl", "trials are missing");
    folder.assert_refuses("merge cut.jsonl 1.json", "did not ask for");
    assert_eq!(
        folder.json("merge cut.jsonl --partial")["trials_per_point"],
        3
    );
    assert_eq!(folder.text("cut.jsonl"), cut);
}

/// Whether `new` has all that `old` has. A later release may add fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (_, Value::Object(old)) => old.iter().all(|(key, old)| holds(&new[key], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

/// Each folder of `tests/releases` was written by that release, and is never regenerated.
#[test]
fn the_files_of_every_release_merge_but_do_not_resume() {
    let run = SWEEP.replace(",0.3001", " --trials 2");
    for release in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases")).unwrap() {
        let (folder, release) = (Folder::new(), release.unwrap());
        for file in fs::read_dir(release.path()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path("").join(file.file_name())).unwrap();
        }
        let mut old: Value = serde_json::from_str(&folder.text("sweep.json")).unwrap();
        assert!(holds(&folder.json("merge sweep.json --plot old.svg"), &old));
        assert!(holds(
            &folder.json("merge checkpoint.jsonl shard.json"),
            &old
        ));
        assert_eq!(folder.json("merge lasso.jsonl")["trials_per_point"], 2);

        let merged = folder.json("merge checkpoint.jsonl");
        for place in 0..2 {
            let was = old["points"][place]
                .as_object_mut()
                .unwrap()
                .remove("predicted_mse");
            let is = merged["points"][place]["predicted_mse"].as_f64().unwrap();
            assert!((is / was.unwrap().as_f64().unwrap() - 1.0).abs() < 1e-6);
        }
        assert!(holds(&merged, &old));

        let (saved, version) = (folder.text("checkpoint.jsonl"), release.file_name());
        let cause = format!("version is {version:?}");
        folder.assert_refuses(&format!("{run} --checkpoint checkpoint.jsonl"), &cause);
        assert_eq!(folder.text("checkpoint.jsonl"), saved);
        folder.save("new.json", &run);
        folder.assert_refuses("merge new.json sweep.json", &cause);
    }
}
