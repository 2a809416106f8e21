//! What [`merge`](crate::merge) joins.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use scgamp_files::Cause;

use super::checkpoint::{MARK, Saved};
use super::plan::Plan;
use super::{Setup, Simulation};
use crate::{Result, Trial};

/// Some trials of a sweep, from a [`Simulation`] or from a checkpoint.
#[derive(Clone, Debug)]
pub struct Part {
    pub(super) name: String,
    pub(super) setup: Setup,
    pub(super) plan: Plan,
    /// Each with its m.
    pub(super) trials: Vec<(usize, Trial)>,
    /// The result without its trials. A checkpoint has none.
    pub(super) result: Option<Simulation>,
}

impl Part {
    /// A simulation, with a name for messages.
    pub fn new(name: String, mut simulation: Simulation) -> Self {
        let points = &mut simulation.points;
        let plan = Plan {
            points: points.iter().map(|point| (point.delta, point.m)).collect(),
            trials: simulation.trials_per_point,
            shard: simulation.shard,
        };
        let trials = points
            .iter_mut()
            .flat_map(|point| std::iter::repeat(point.m).zip(point.trials.drain(..)));
        Self {
            name,
            plan,
            trials: trials.collect(),
            setup: simulation.setup.clone(),
            result: Some(simulation),
        }
    }

    /// Reads a checkpoint, or what `simulate --json` or `merge --json` printed, of any release.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(read(path).map_err(|cause| cause.at(path))?)
    }
}

fn read(path: &Path) -> Result<Part, Cause> {
    let (name, mut file, mut start) = (path.display().to_string(), File::open(path)?, Vec::new());
    (&mut file)
        .take(MARK.len() as u64)
        .read_to_end(&mut start)?;
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    let text = BufReader::new(start.chain(file));
    if !MARK.as_bytes().starts_with(start) {
        let simulation = serde_json::from_reader(text).map_err(|error| {
            Cause::Invalid(format!(
                "no checkpoint, and not the whole output of `simulate --json`: {error}"
            ))
        })?;
        return Ok(Part::new(name, simulation));
    }
    let saved = Saved::read(text)?;
    let setup = saved.setup.ok_or_else(|| {
        Cause::Invalid("the file is empty or cut short; its run may not have finished".into())
    })?;
    Ok(Part {
        name,
        setup,
        plan: saved.plan.unwrap_or_default(),
        trials: saved.trials,
        result: None,
    })
}
