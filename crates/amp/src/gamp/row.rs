//! How GAMP forms each row block's p.

use super::column::Column;
use crate::Result;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{assign, blend, total};

/// A row keeps the widening with which it was looked ahead to, if that is within this factor of
/// the one that y asks for.
const NEAR_ENOUGH: f64 = 1.25;

impl Row {
    /// Sets p to the sum of the messages of the column blocks that `counts` picks.
    pub(super) fn gather(
        &mut self,
        problem: &Problem<'_>,
        columns: &[Column],
        counts: impl Fn(usize) -> bool,
    ) {
        let (layout, rows) = (problem.layout, problem.layout.rows().range(self.index));
        let picked = layout
            .base()
            .row(self.index)
            .iter()
            .filter(|entry| counts(entry.0));
        let mut messages = picked.map(|&(column, _)| {
            let start = (rows.start - layout.band(column).start) * problem.field.width();
            &columns[column].message[start..]
        });
        match messages.next() {
            Some(first) => assign(&mut self.p, first, 1.0),
            None => self.p.fill(0.0),
        }
        messages.for_each(|message| blend(&mut self.p, 1.0, message, 1.0));
    }

    /// Scores p at this τ, after moving it along the matrix's mean to where y fits best.
    ///
    /// The mean gives every row the same error, which GAMP cannot bear. With that error taken out,
    /// s has little part along the mean, and Aᵀs is nearly what the centred matrix would give.
    /// p has been moved by `offset` so far, and the new offset is returned.
    pub(super) fn centre_and_score(
        &mut self,
        problem: &Problem<'_>,
        columns: &[Column],
        tau: f64,
        mut offset: f64,
    ) -> Result<f64> {
        const STEPS: usize = 20;
        self.score(problem, tau)?;
        let Some(common) = problem.common(self.index) else {
            return Ok(offset);
        };
        // The offset's variance is τ, scaled by the errors in the columns that carry the mean. It is
        // taken looser than that, so that the feedback through x̂ cannot overshoot.
        let shares = problem.gains.map_or(&[][..], |gains| &gains.common_shares);
        let carried = total(
            shares,
            &columns[0].variances[..shares.len()],
            |share, variance| share * variance,
        );
        let precision = 0.25 / tau / (carried / columns[0].sent_variance).max(1.0);
        for _ in 0..STEPS {
            let gradient = total(common, &self.s, |part, s| part * s) - precision * offset;
            let curvature = total(common, &self.slopes, |part, slope| {
                part * part * slope.abs()
            }) + precision;
            if gradient * gradient < 1e-10 * curvature {
                break;
            }
            offset += gradient / curvature;
            blend(&mut self.p, 1.0, common, gradient / curvature);
            self.score(problem, tau)?;
        }
        Ok(offset)
    }

    /// Computes s from the column blocks' messages.
    pub(super) fn refresh(&mut self, problem: &Problem<'_>, columns: &[Column]) -> Result<()> {
        self.gather(problem, columns, |_| true);
        self.respond(problem, columns)
    }

    /// Computes s from p and the column blocks' variances.
    pub(super) fn respond(&mut self, problem: &Problem<'_>, columns: &[Column]) -> Result<()> {
        self.widening = 1.0;
        let tau = problem.tau(self.index, |column| columns[column].sent_variance);
        let offset = self.centre_and_score(problem, columns, tau, 0.0)?;
        if !problem.widens() {
            return Ok(());
        }
        let (planned, wanted) = (self.wanted_widening, self.shortfall(problem));
        self.wanted_widening = wanted;
        let is_near =
            columns[0].ahead.is_some() && (wanted / planned).ln().abs() < NEAR_ENOUGH.ln();
        let factor = if is_near { planned } else { wanted };
        if factor != 1.0 {
            self.widening = factor;
            self.centre_and_score(problem, columns, tau * factor, offset)?;
        }
        Ok(())
    }

    /// Copies s to where the column blocks read it.
    pub(super) fn publish(&mut self, problem: &Problem<'_>, s: &mut [f64]) {
        self.movement = self.mean_square(problem, &self.s, Some(s));
        assign(s, &self.s, 1.0);
        self.is_stale = false;
    }
}
