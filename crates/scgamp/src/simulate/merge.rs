//! Joins the shards and the checkpoints of a sweep.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Plan;
use super::{Part, Point, Simulation};
use crate::{Error, Progress, Result, Trial};

/// By m and index, which with the setup fix a trial.
type Trials<'a> = BTreeMap<(usize, usize), &'a Trial>;

/// Joins parts into what a single run gives.
///
/// A trial that several of them hold counts once. Missing trials are an error unless `partial`.
/// Checkpoints hold no prediction, so if there is no other part, state evolution is run for it.
pub fn merge(parts: &[Part], partial: bool, progress: &dyn Progress) -> Result<Simulation> {
    let with_result = parts.iter().find(|part| part.result.is_some());
    let Some(first) = with_result.or(parts.first()) else {
        return Err(Error::Invalid("there is nothing to merge".into()));
    };
    if let Some((part, difference)) = parts
        .iter()
        .find_map(|part| Some((part, difference(part, first)?)))
    {
        let (name, first) = (&part.name, &first.name);
        return Err(Error::Invalid(format!(
            "{name} is not of the same sweep as {first}: {difference}"
        )));
    }
    let plan = with_result.map_or_else(|| covering(parts), |part| part.plan.clone());
    let trials = gather(parts, &plan, &first.name)?;
    if !partial {
        require_whole(parts, &plan, &trials)?;
    }
    let points = plan.points.iter().map(|&(delta, m)| {
        let own = trials.range((m, 0)..(m, plan.trials));
        Point::new(
            &first.setup,
            delta,
            m,
            own.map(|(_, &trial)| trial.clone()).collect(),
        )
    });
    let mut merged = Simulation {
        points: points.collect(),
        no_prediction: None,
        trials_per_point: plan.trials,
        shard: None,
        setup: first.setup.clone(),
    };
    match (&first.result, first.setup.experiment()) {
        (Some(result), _) => {
            for (point, known) in merged.points.iter_mut().zip(&result.points) {
                point.predicted_mse = known.predicted_mse;
            }
            merged.no_prediction = result.no_prediction.clone();
        }
        (None, Ok(experiment)) => return experiment.add_prediction(merged, progress),
        (None, Err(_)) => {
            merged.no_prediction =
                Some("the checkpoint's model cannot be rebuilt from specs".into())
        }
    }
    Ok(merged)
}

/// The first way in which `part` is not of the sweep of `first`, in words.
fn difference(part: &Part, first: &Part) -> Option<String> {
    let (own, wanted) = (part.plan.trials, first.plan.trials);
    part.setup
        .difference(&first.setup)
        .or_else(|| match part.result {
            Some(_) if part.plan.points != first.plan.points => {
                Some("its values of delta differ".into())
            }
            Some(_) if own != wanted => {
                Some(format!("it has {own} trials at each delta, not {wanted}"))
            }
            // A checkpoint may have been resumed with other plans.
            _ => None,
        })
}

/// The least plan that holds every checkpoint's own, and all of their trials.
fn covering(parts: &[Part]) -> Plan {
    let (mut plan, mut known) = (Plan::default(), BTreeSet::new());
    for Part { plan: own, .. } in parts {
        plan.points
            .extend(own.points.iter().filter(|(_, m)| !known.contains(m)));
        known.extend(own.points.iter().map(|&(_, m)| m));
        plan.trials = plan.trials.max(own.trials);
    }
    let mut unplanned = BTreeSet::new();
    for (m, trial) in parts.iter().flat_map(|part| &part.trials) {
        unplanned.extend(Some(*m).filter(|m| !known.contains(m)));
        plan.trials = plan.trials.max(trial.index.saturating_add(1));
    }
    let n = parts[0].setup.n as f64;
    plan.points
        .extend(unplanned.into_iter().map(|m| (m as f64 / n, m)));
    plan
}

/// Every part's trials, which must agree with each other and lie in the plan of `planner`.
fn gather<'a>(parts: &'a [Part], plan: &Plan, planner: &str) -> Result<Trials<'a>> {
    if !plan.has_valid_size() {
        return Err(Error::Invalid(format!(
            "{planner} is damaged or holds no trials: a sweep has from 1 to {}",
            Plan::MAX_TRIALS
        )));
    }
    let deltas: BTreeMap<_, _> = plan.points.iter().map(|&(delta, m)| (m, delta)).collect();
    let mut trials = Trials::new();
    for part in parts {
        let refuse = |cause: String| Err(Error::Invalid(format!("{} {cause}", part.name)));
        for (m, trial @ Trial { index, .. }) in &part.trials {
            let Some(delta) = deltas.get(m).filter(|_| *index < plan.trials) else {
                return refuse(match part.result {
                    Some(_) => "is damaged: its counts of trials do not agree".into(),
                    None => format!(
                        "holds trials that {planner} did not ask for; merge it with checkpoints alone"
                    ),
                });
            };
            if trials
                .insert((*m, *index), trial)
                .is_some_and(|earlier| earlier != trial)
            {
                return refuse(format!(
                    "disagrees with an earlier part on trial {index} at delta {delta}"
                ));
            }
        }
    }
    Ok(trials)
}

/// Refuses a sweep that lacks trials, naming the shards that hold them where `parts` tell.
fn require_whole(parts: &[Part], plan: &Plan, trials: &Trials<'_>) -> Result<()> {
    const NAMED: usize = 10;
    let (each, total) = (plan.trials, plan.trials * plan.points.len());
    let is_missing =
        |place: &usize| !trials.contains_key(&(plan.points[place / each].1, place % each));
    let missing: Vec<_> = (0..total).filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let mut message = format!("{} of the {total} trials are missing", missing.len());
    let count = |own: &Plan| {
        let is_same = own.trials == each && own.points == plan.points;
        own.shard.filter(|_| is_same).map(|shard| shard.count)
    };
    if let Some(shard) = parts[0].plan.shard
        && parts
            .iter()
            .all(|part| count(&part.plan) == Some(shard.count))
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
