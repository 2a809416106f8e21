//! Joins the shards of a sweep.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use scgamp_files::Cause;

use super::sweep::MAX_TRIALS;
use super::{Point, Simulation};
use crate::{Error, Result, Trial};

impl Simulation {
    /// Reads what `simulate --json` or `merge --json` printed.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut text = BufReader::new(File::open(path)?);
            match text.fill_buf()? {
                [] => {
                    return Err(Cause::Invalid(
                        "the file is empty; its run may not have finished".into(),
                    ));
                }
                [0xef, 0xbb, 0xbf, ..] => text.consume(3),
                _ => {}
            }
            serde_json::from_reader(text).map_err(|error| {
                Cause::Invalid(format!(
                    "not the whole output of `simulate --json`: {error}"
                ))
            })
        };
        Ok(read().map_err(|cause| cause.at(path))?)
    }

    /// The first way in which this sweep is not `other`, in words.
    fn difference(&self, other: &Self) -> Option<String> {
        let (own, wanted) = (self.trials_per_point, other.trials_per_point);
        let place = |point: &Point| (point.delta, point.m);
        if !self
            .points
            .iter()
            .map(place)
            .eq(other.points.iter().map(place))
            && self.setup == other.setup
        {
            Some("its values of delta differ".into())
        } else if own != wanted {
            Some(format!("it has {own} trials at each delta, not {wanted}"))
        } else {
            self.setup.difference(&other.setup)
        }
    }

    /// Refuses a sweep that lacks trials, naming the shards that hold them where `parts` tell.
    fn require_whole(&self, parts: &[(String, Self)]) -> Result<()> {
        const NAMED: usize = 10;
        let (each, mut missing) = (self.trials_per_point, Vec::new());
        for (place, point) in self.points.iter().enumerate() {
            let is_missing = |index: &usize| {
                point
                    .trials
                    .binary_search_by_key(index, |trial| trial.index)
                    .is_err()
            };
            missing.extend(
                (0..each)
                    .filter(is_missing)
                    .map(|index| place * each + index),
            );
        }
        if missing.is_empty() {
            return Ok(());
        }
        let mut message = format!(
            "{} of the {} trials are missing",
            missing.len(),
            each * self.points.len()
        );
        let count = |part: &(String, Self)| part.1.shard.map(|shard| shard.count);
        if let Some(shard) = parts[0].1.shard
            && parts.iter().all(|part| count(part) == Some(shard.count))
        {
            let numbers: BTreeSet<_> = missing
                .iter()
                .map(|&place| shard.holding(place).number)
                .collect();
            let names: Vec<_> = numbers
                .iter()
                .take(NAMED)
                .map(|number| format!("{number}/{}", shard.count))
                .collect();
            let more = if numbers.len() > NAMED { ", …" } else { "" };
            message += &format!(", from shard {}{more}", names.join(", "));
        }
        Err(Error::Invalid(
            message + "; run them, or ask for a partial merge",
        ))
    }
}

/// Joins shards, each with a name for messages, into what a single run gives.
///
/// A trial that several of them hold counts once. Missing trials are an error unless `partial`.
pub fn merge(parts: &[(String, Simulation)], partial: bool) -> Result<Simulation> {
    let Some((first_name, first)) = parts.first() else {
        return Err(Error::Invalid("there is nothing to merge".into()));
    };
    let each = first.trials_per_point;
    let mut trials = vec![BTreeMap::<usize, &Trial>::new(); first.points.len()];
    for (name, part) in parts {
        let refuse = |cause: String| Err(Error::Invalid(format!("{name} {cause}")));
        if let Some(difference) = part.difference(first) {
            return refuse(format!(
                "is not of the same sweep as {first_name}: {difference}"
            ));
        }
        let mut indices = part
            .points
            .iter()
            .flat_map(|point| &point.trials)
            .map(|trial| trial.index);
        if !(1..=MAX_TRIALS).contains(&each.saturating_mul(trials.len()))
            || indices.any(|index| index >= each)
        {
            return refuse("is damaged: its counts of trials do not agree".into());
        }
        for (point, known) in part.points.iter().zip(&mut trials) {
            for trial in &point.trials {
                if known
                    .insert(trial.index, trial)
                    .is_some_and(|earlier| earlier != trial)
                {
                    let (index, delta) = (trial.index, point.delta);
                    return refuse(format!(
                        "disagrees with an earlier part on trial {index} at delta {delta}"
                    ));
                }
            }
        }
    }
    let points = first
        .points
        .iter()
        .zip(trials)
        .map(|(point, trials)| Point {
            predicted_mse: point.predicted_mse,
            ..Point::new(
                &first.setup,
                point.delta,
                point.m,
                trials.into_values().cloned().collect(),
            )
        });
    let merged = Simulation {
        points: points.collect(),
        no_prediction: first.no_prediction.clone(),
        trials_per_point: each,
        shard: None,
        setup: first.setup.clone(),
    };
    if !partial {
        merged.require_whole(parts)?;
    }
    Ok(merged)
}
