//! A sweep's finished trials on disk: a line of JSON for the setup, then one for each trial.
//!
//! Lines are only ever added, so a run that is killed can spoil no more than the last one.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use scgamp_files::Cause;
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::{Result, Trial};

/// How the first line starts, which marks the file as ours.
const MARK: &str = r#"{"format":"scgamp-checkpoint","setup":"#;

#[derive(Deserialize)]
struct Header {
    setup: Setup,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    m: usize,
    #[serde(flatten)]
    trial: Trial,
}

#[derive(Debug)]
pub(super) struct Checkpoint {
    file: File,
    path: PathBuf,
}

impl Checkpoint {
    /// Opens or starts the file, and gives each saved trial to `keep` with its m.
    pub fn open(path: &Path, setup: &Setup, keep: impl FnMut(usize, Trial)) -> Result<Self> {
        let file = open(path, setup, keep).map_err(|cause| cause.at(path))?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    pub fn add(&mut self, m: usize, trial: &Trial) -> Result<()> {
        let line = format!(
            "{}\n",
            serde_json::json!(Entry {
                m,
                trial: trial.clone()
            })
        );
        let written = self.file.write_all(line.as_bytes());
        Ok(written.map_err(|error| Cause::Io(error).at(&self.path))?)
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        // Closing is not enough if a forked process has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

fn open(path: &Path, setup: &Setup, keep: impl FnMut(usize, Trial)) -> Result<File, Cause> {
    if path.exists() && !path.is_file() {
        return Err(Cause::Invalid(
            "a checkpoint must be an ordinary file".into(),
        ));
    }
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path)?;
    // Any other failure means a file system without locks, as some clusters have.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(Cause::Invalid(
            "another run is using this checkpoint; give each run or shard its own".into(),
        ));
    }
    let mut start = Vec::new();
    (&file).take(MARK.len() as u64).read_to_end(&mut start)?;
    if !MARK.as_bytes().starts_with(&start) {
        return Err(Cause::Invalid(
            "this file is no checkpoint, and was left as it is".into(),
        ));
    }
    let whole = read_lines(BufReader::new(start.as_slice().chain(&file)), setup, keep)?;
    if whole < file.metadata()?.len() {
        // Windows cannot shorten a file that is open for appending.
        OpenOptions::new().write(true).open(path)?.set_len(whole)?;
    }
    if whole == 0 {
        file.write_all(format!("{MARK}{}}}\n", serde_json::json!(setup)).as_bytes())?;
    }
    Ok(file)
}

/// Reads every whole line, and returns their length in bytes.
fn read_lines(
    mut from: impl BufRead,
    setup: &Setup,
    mut keep: impl FnMut(usize, Trial),
) -> Result<u64, Cause> {
    let (mut line, mut length) = (Vec::new(), 0);
    for number in 1u64.. {
        line.clear();
        from.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            break;
        }
        let damaged = |_| Cause::Invalid(format!("line {number} of this checkpoint is damaged"));
        if number > 1 {
            let Entry { m, trial } = serde_json::from_slice(&line).map_err(damaged)?;
            keep(m, trial);
        } else {
            let header: Header = serde_json::from_slice(&line).map_err(damaged)?;
            if let Some(difference) = header.setup.difference(setup) {
                return Err(Cause::Invalid(format!(
                    "this is the checkpoint of another sweep: {difference}"
                )));
            }
        }
        length += line.len() as u64;
    }
    Ok(length)
}
