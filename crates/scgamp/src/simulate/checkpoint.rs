//! A sweep's finished trials on disk, as lines of JSON: the setup, then each run's plan and trials.
//!
//! Lines are only ever added, so a run that is killed can spoil no more than the last one.
//! Every later release must read them, so a new field needs a serde default.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use scgamp_files::Cause;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::plan::Plan;
use crate::{Result, Trial};

/// How the first line starts, which marks the file as ours.
pub(super) const MARK: &str = r#"{"format":"scgamp-checkpoint","setup":"#;

#[derive(Deserialize)]
struct Header {
    setup: Setup,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Trial {
        m: usize,
        #[serde(flatten)]
        trial: Trial,
    },
    Plan {
        plan: Plan,
    },
}

/// What a checkpoint's whole lines hold.
#[derive(Default)]
pub(super) struct Saved {
    /// `None` if the first line is not whole.
    pub setup: Option<Setup>,
    /// That of the last run. Release 0.1.0 recorded none.
    pub plan: Option<Plan>,
    /// Each with its m.
    pub trials: Vec<(usize, Trial)>,
    bytes: u64,
}

impl Saved {
    pub fn read(mut from: impl BufRead) -> Result<Self, Cause> {
        let (mut line, mut saved) = (Vec::new(), Self::default());
        for number in 1u64.. {
            line.clear();
            from.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }
            let damaged =
                |_| Cause::Invalid(format!("line {number} of this checkpoint is damaged"));
            if number == 1 {
                let header: Header = serde_json::from_slice(&line).map_err(damaged)?;
                saved.setup = Some(header.setup);
            } else {
                match serde_json::from_slice(&line).map_err(damaged)? {
                    Line::Trial { m, trial } => saved.trials.push((m, trial)),
                    Line::Plan { plan } => saved.plan = Some(plan),
                }
            }
            saved.bytes += line.len() as u64;
        }
        Ok(saved)
    }
}

#[derive(Debug)]
pub(super) struct Checkpoint {
    file: File,
    path: PathBuf,
}

impl Checkpoint {
    /// Opens or starts the file, and returns the saved trials with their m.
    pub fn open(path: &Path, setup: &Setup, plan: &Plan) -> Result<(Self, Vec<(usize, Trial)>)> {
        let (file, saved) = open(path, setup).map_err(|cause| cause.at(path))?;
        let mut checkpoint = Self {
            file,
            path: path.to_owned(),
        };
        if saved.plan.as_ref() != Some(plan) {
            checkpoint.write(&Line::Plan { plan: plan.clone() })?;
        }
        Ok((checkpoint, saved.trials))
    }

    pub fn add(&mut self, m: usize, trial: &Trial) -> Result<()> {
        self.write(&Line::Trial {
            m,
            trial: trial.clone(),
        })
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let text = format!("{}\n", serde_json::json!(line));
        let written = self.file.write_all(text.as_bytes());
        Ok(written.map_err(|error| Cause::Io(error).at(&self.path))?)
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        // Closing is not enough if a forked process has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

fn open(path: &Path, setup: &Setup) -> Result<(File, Saved), Cause> {
    let refuse = |cause: &str| Err(Cause::Invalid(cause.into()));
    if path.exists() && !path.is_file() {
        return refuse("a checkpoint must be an ordinary file");
    }
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path)?;
    // Any other failure means a file system without locks, as some clusters have.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return refuse("another run is using this checkpoint; give each run or shard its own");
    }
    let mut start = Vec::new();
    (&file).take(MARK.len() as u64).read_to_end(&mut start)?;
    if !MARK.as_bytes().starts_with(&start) {
        return refuse("this file is no checkpoint, and was left as it is");
    }
    let saved = Saved::read(BufReader::new(start.as_slice().chain(&file)))?;
    if let Some(difference) = saved.setup.as_ref().and_then(|own| own.difference(setup)) {
        return refuse(&format!(
            "this is the checkpoint of another sweep: {difference}; \
             it cannot be resumed, but `merge` reads its trials"
        ));
    }
    if saved.bytes < file.metadata()?.len() {
        // Windows cannot shorten a file that is open for appending.
        OpenOptions::new()
            .write(true)
            .open(path)?
            .set_len(saved.bytes)?;
    }
    if saved.setup.is_none() {
        file.write_all(format!("{MARK}{}}}\n", serde_json::json!(setup)).as_bytes())?;
    }
    Ok((file, saved))
}
