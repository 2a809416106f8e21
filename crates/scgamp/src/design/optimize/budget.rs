//! The lowest error for a given number of measurements.

use sc_design::{Coupling, measurements};
use se::Theory;
use se::search::{Family, Goal, Shape, allowance, exact};

use super::proposals::Proposer;
use super::trials::{Bench, Choice, Record, Series};
use crate::Result;
use crate::seeds::Draw;

/// A design that is less simple must bring the error below this share, in theory and in trials.
const CLEARLY_LOWER: f64 = 0.95;

pub(super) fn choose(theory: &Theory, bench: &Bench<'_>, delta: f64) -> Result<Choice> {
    let (optimizer, n) = (bench.optimizer, bench.optimizer.n);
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
            max_iterations: None,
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
    for family in [Family::Flat, bench.shapes()] {
        let Some(goal) = goal.filter(|_| cost > exact(theory)) else {
            break;
        };
        let proposer = Proposer {
            theory,
            goal,
            bench,
            family,
        };
        for rival in proposer.lowest_error(delta, CLEARLY_LOWER * cost)? {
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
