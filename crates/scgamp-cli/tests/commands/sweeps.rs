//! A sweep in pieces gives exactly the numbers of a single run.

use std::fs;
use std::process::Stdio;

use crate::Folder;

const SWEEP: &str = "simulate --prior bernoulli-gaussian:p=0.1 --channel linear:noise-var=0.001 \
    --design band:omega=2,lambda=4 --n 2000 --delta 0.15,0.3,0.3001";

impl Folder {
    fn save(&self, name: &str, arguments: &str) {
        fs::write(self.path(name), self.json(arguments).to_string()).unwrap();
    }

    fn assert_refuses(&self, arguments: &str, cause: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause),
            "{arguments}: {message}"
        );
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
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
