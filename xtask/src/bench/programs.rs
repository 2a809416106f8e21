//! The programs that are timed: the command, the Python package and the baseline.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use wait4::Wait4;

use super::timing::{Result, best};

pub struct Programs {
    command: PathBuf,
    python: PathBuf,
    baseline: Option<PathBuf>,
    has_package: bool,
    /// Where every program runs, so that files go by their bare names.
    folder: TempDir,
}

/// What a run printed, and the most memory that it held.
pub struct Output {
    pub json: Value,
    pub peak_bytes: u64,
}

pub fn number(json: &Value, key: &str) -> Result<f64> {
    Ok(json[key]
        .as_f64()
        .ok_or_else(|| format!("no `{key}` in {json}"))?)
}

impl Programs {
    /// Builds the command.
    pub fn find(baseline: Option<PathBuf>, python: PathBuf) -> Result<Self> {
        let mut build = Command::new(env!("CARGO"));
        build.args("build --release --quiet --bin scgamp".split(' '));
        if !build
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
            .status()?
            .success()
        {
            return Err("the command does not build".into());
        }
        let has_folder = python.components().count() > 1;
        let python = if has_folder {
            std::path::absolute(python)?
        } else {
            python
        };
        let import = Command::new(&python)
            .args(["-I", "-c", "import scgamp"])
            .output();
        let find = |path: PathBuf| {
            path.canonicalize()
                .map_err(|error| format!("{}: {error}", path.display()))
        };
        Ok(Self {
            command: std::env::current_exe()?
                .with_file_name(format!("scgamp{}", std::env::consts::EXE_SUFFIX)),
            has_package: import.is_ok_and(|import| import.status.success()),
            python,
            baseline: baseline.map(find).transpose()?,
            folder: tempfile::tempdir()?,
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, program: &Path, arguments: &[&str]) -> Result<Output> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|error| format!("{}: {error}", program.display()))?;
        let (mut text, mut complaint) = (String::new(), String::new());
        child
            .stdout
            .take()
            .ok_or("no output")?
            .read_to_string(&mut text)?;
        child
            .stderr
            .take()
            .ok_or("no output")?
            .read_to_string(&mut complaint)?;
        let peak_bytes = child.wait4()?.rusage.maxrss;
        let json =
            serde_json::from_str(&text).map_err(|_| format!("{command:?} failed: {complaint}"))?;
        Ok(Output { json, peak_bytes })
    }

    /// Runs the command with these words.
    pub fn scgamp(&self, words: &str) -> Result<Output> {
        let words: Vec<_> = words.split_whitespace().chain(["--json"]).collect();
        self.run(&self.command, &words)
    }

    /// The seconds that the baseline reports, if there is one.
    pub fn baseline(&self, words: &str) -> Result<Option<f64>> {
        let run = |script: &PathBuf| {
            let script = script.to_string_lossy();
            let words: Vec<_> = ["-B", &script]
                .into_iter()
                .chain(words.split_whitespace())
                .collect();
            best(|| number(&self.run(&self.python, &words)?.json, "seconds"))
        };
        self.baseline.as_ref().map(run).transpose()
    }

    /// The seconds that a Python statement takes after `setup`, if the package is installed.
    pub fn python(&self, setup: &str, statement: &str) -> Result<Option<f64>> {
        const TIMER: &str = "import sys, timeit; t = timeit.Timer(sys.argv[2], sys.argv[1]); first = t.timeit(1); print(min([first, *t.repeat(2 * (first < 1), 1)]))";
        let setup = format!("import numpy as np, scgamp; {setup}");
        let run = || {
            best(|| {
                Ok(self
                    .run(&self.python, &["-I", "-c", TIMER, &setup, statement])?
                    .json
                    .as_f64()
                    .ok_or("no time")?)
            })
        };
        self.has_package.then(run).transpose()
    }
}
