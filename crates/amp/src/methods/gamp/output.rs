//! How GAMP forms each row block's p and s.

use super::column::Column;
use crate::Result;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{assign, blend, dot, total};

/// Sets p to the sum of the messages of the column blocks that `counts` picks.
pub(super) fn gather(
    row: &mut Row,
    problem: &Problem<'_>,
    columns: &[Column],
    counts: impl Fn(usize) -> bool,
) {
    let (layout, rows) = (problem.layout, problem.layout.rows().range(row.index));
    let picked = layout
        .base()
        .row(row.index)
        .iter()
        .filter(|entry| counts(entry.0));
    let mut messages = picked.map(|&(column, _)| {
        let start = (rows.start - layout.band(column).start) * problem.field.width();
        &columns[column].message[start..]
    });
    match messages.next() {
        Some(first) => assign(&mut row.p, first, 1.0),
        None => row.p.fill(0.0),
    }
    messages.for_each(|message| blend(&mut row.p, 1.0, message, 1.0));
}

/// Scores p at this τ, after moving it along the matrix's mean to where y fits best.
///
/// The mean gives every row the same error, which GAMP cannot bear. With that error taken out,
/// s has little part along the mean, and Aᵀs is nearly what the centred matrix would give.
/// p has been moved by `offset` so far, and the new offset is returned.
pub(super) fn centre_and_score(
    row: &mut Row,
    problem: &Problem<'_>,
    columns: &[Column],
    tau: f64,
    mut offset: f64,
) -> Result<f64> {
    const STEPS: usize = 20;
    row.score(problem, tau)?;
    let Some(common) = problem.common(row.index) else {
        return Ok(offset);
    };
    // The offset's variance is τ, scaled by the errors in the columns that carry the mean. It is
    // taken looser than that, so that the feedback through x̂ cannot overshoot.
    let shares = problem.gains.map_or(&[][..], |gains| &gains.common_shares);
    let carried = dot(shares, &columns[0].variances[..shares.len()]);
    let precision = 0.25 / tau / (carried / columns[0].sent_variance).max(1.0);
    for _ in 0..STEPS {
        let gradient = dot(common, &row.s) - precision * offset;
        let curvature =
            total(common, &row.slopes, |part, slope| part * part * slope.abs()) + precision;
        if gradient * gradient < 1e-10 * curvature {
            break;
        }
        offset += gradient / curvature;
        blend(&mut row.p, 1.0, common, gradient / curvature);
        row.score(problem, tau)?;
    }
    Ok(offset)
}

/// Computes s from p and the column blocks' variances.
pub(super) fn respond(row: &mut Row, problem: &Problem<'_>, columns: &[Column]) -> Result<()> {
    let tau = problem.tau(row.index, |column| columns[column].sent_variance);
    row.offset = centre_and_score(row, problem, columns, tau, 0.0)?;
    if let Some(tau) = row.wider_tau(problem) {
        row.offset = centre_and_score(row, problem, columns, tau, row.offset)?;
    }
    Ok(())
}
