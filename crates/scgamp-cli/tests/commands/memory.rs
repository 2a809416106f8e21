//! Under `ulimit`, a job that is too large is refused, and one that fits runs.

use std::fs::{self, File};
use std::process::Command;

use crate::Folder;

/// The command's exit status and message under a `ulimit`.
fn run_under(folder: &Folder, limit: &str, arguments: &str) -> (Option<i32>, String) {
    let script = format!("ulimit {limit} && exec \"$0\" {arguments} --threads 2");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_scgamp")]);
    let output = shell.current_dir(folder.path("")).output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

#[test]
fn a_job_past_the_limit_exits_2() {
    let folder = Folder::new();
    folder.json("design --n 30000 --delta 0.5 --out d.json");
    // 3.2 GB of zeros, which take no room on disk.
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (400000000,), }";
    let start = [
        b"\x93NUMPY\x01\x00\x76\x00",
        format!("{header:117}\n").as_bytes(),
    ]
    .concat();
    fs::write(folder.path("x.npy"), start).unwrap();
    let file = File::options().write(true).open(folder.path("x.npy"));
    file.unwrap().set_len(128 + 3_200_000_000).unwrap();

    let simulate = "simulate --prior bernoulli:p=0.1 --channel linear --delta 0.5 --trials 2 --n";
    for limit in ["-v 400000", "-v 1400000", "-d 1400000"] {
        for (arguments, status) in [
            (
                "measure x.npy --design d.json --channel linear --out y.npy",
                2,
            ),
            ("export d.json --out A.npy", 2),
            (&format!("{simulate} 30000000"), 2),
            (&format!("{simulate} 500000"), 0),
        ] {
            let (found, message) = run_under(&folder, limit, arguments);
            assert_eq!(found, Some(status), "{limit}, {arguments}: {message}");
            assert!(status == 0 || message.contains("B of memory"), "{message}");
        }
    }
}

#[test]
fn memory_that_runs_out_unforeseen_is_no_abort() {
    // Nothing estimates the size of these traces in advance.
    let arguments = "predict --prior two-point:p=0.6 --channel phase-retrieval --json \
        --design band:omega=20,lambda=200 --delta 0.4:0.5:0.0002";
    let (status, message) = run_under(&Folder::new(), "-v 150000", arguments);
    assert!(
        status == Some(2) && message.contains("out of memory"),
        "{message}"
    );
}
