//! The lowest error for a given number of measurements.

use rayon::prelude::*;
use sc_design::{Coupling, measurements};
use se::Theory;
use se::search::{Family, Goal, Search, Shape, allowance, exact};

use super::trials::{Bench, Record, Series};
use super::{Choice, FLAT_STEPS, SHAPED_STEPS};
use crate::Result;
use crate::progress::poll;
use crate::seeds::Draw;

/// A design that is less simple must bring the error below this share, in theory and in trials.
const CLEARLY_LOWER: f64 = 0.95;

/// The shapes of a family with a clearly lower error than `to_beat`, the most cautious first.
fn propose(
    search: &Search<'_>,
    bench: &Bench<'_>,
    family: Family,
    delta: f64,
    to_beat: f64,
) -> Result<Vec<Shape>> {
    let steps = if family == Family::Flat {
        FLAT_STEPS
    } else {
        SHAPED_STEPS
    };
    let mut margins = bench.margins().to_vec();
    margins.sort_by(|a, b| b.front.total_cmp(&a.front));
    bench
        .progress
        .begin("state evolution", 2 * margins.len() * steps);
    let found = margins.par_iter().map(|&margin| {
        // The error is all but flat until a wave crosses, so start where one crosses soonest.
        let start = search.fewest_measurements(family, margin, steps)?;
        search.lowest_error(family, margin, start.map(|start| start.shape), delta, steps)
    });
    let found = found.collect::<se::Result<Vec<_>>>()?.into_iter().flatten();
    let promising = found.filter(|&(_, mse)| mse < CLEARLY_LOWER * to_beat);
    let mut shapes: Vec<_> = promising.map(|(shape, _)| shape).collect();
    shapes.dedup();
    Ok(shapes)
}

pub(super) fn choose(theory: &Theory, bench: &Bench<'_>, delta: f64) -> Result<Choice> {
    let (optimizer, progress, n) = (bench.optimizer, bench.progress, bench.optimizer.n);
    let m = measurements(n, delta)?;
    let predict =
        |coupling: &Coupling| optimizer.predicted_mse(theory, &optimizer.design(coupling, m)?);
    let iid_prediction = predict(&Coupling::iid())?;
    let test = |shape: Shape, verb: &str, draw, count| -> Result<Record> {
        bench.test(Series {
            stage: format!("{verb} the {} design", shape.kind()),
            draw,
            channel: optimizer.channel.clone(),
            coupling: &shape.coupling()?,
            m,
            count,
            target_mse: f64::INFINITY,
            failures: 0,
        })
    };
    let error = |shape| -> Result<f64> {
        let record = test(shape, "trying", Draw::Search, bench.run())?;
        Ok(record.mean_mse().max(exact(theory)))
    };
    let stated = optimizer
        .target_mse
        .map(|mse| Goal::new(theory, Some(mse)))
        .transpose()?;
    // With no jump to move, coupling has nothing to gain.
    let goal = theory.transition(0.0)?.map(Goal::LowError);
    let iid = error(Shape::IID)?;
    let (mut shape, mut cost, mut flat) = (Shape::IID, iid, iid);
    let observer = || {
        progress.advance();
        poll(progress)
    };
    for family in [Family::Flat, Family::Shaped] {
        let Some(goal) = goal.filter(|_| cost > exact(theory)) else {
            break;
        };
        let search = Search::new(theory, goal, n, &observer)?;
        for rival in propose(&search, bench, family, delta, cost)? {
            let rival_cost = if cost > exact(theory) {
                error(rival)?
            } else {
                cost
            };
            if rival_cost < CLEARLY_LOWER * cost {
                (shape, cost) = (rival, rival_cost);
            }
        }
        if family == Family::Flat {
            flat = cost;
        }
    }
    let target_mse = match stated {
        Some(goal) => goal.for_trials(theory, n, delta)?,
        None if shape == Shape::IID => allowance(theory, n, iid_prediction)?,
        None => allowance(theory, n, predict(&shape.coupling()?)?)?,
    };
    Ok(Choice {
        shape,
        m,
        target_mse,
        record: test(
            shape,
            "confirming",
            Draw::Confirmation,
            bench.confirmations(),
        )?,
        iid: Some(iid),
        flat: Some(flat),
        cost,
    })
}
