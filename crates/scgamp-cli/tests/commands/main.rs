//! The command, run as a user runs it.

mod bad_input;
mod design_search;
mod main_job;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(unix)]
mod outputs;
mod pictures;
mod plans;
mod regression;
mod sweeps;
mod theory;
mod your_data;

use std::path::PathBuf;
use std::process::{Command, Output};

use scgamp::files::{Array, read_array, write_array};
use serde_json::Value;

/// An empty folder to run commands in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scgamp"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The JSON of a command that must succeed.
    fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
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
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn write(&self, name: &str, shape: &[usize], values: &[f64]) {
        write_array(
            &self.path(name),
            &Array::from_row_major_f64(shape.to_vec(), values.to_vec(), false),
        )
        .unwrap();
    }

    fn read(&self, name: &str) -> Vec<f64> {
        read_array(&self.path(name)).unwrap().into_row_major_f64().0
    }
}
