//! VAMP for generalized linear models, which bears any spectrum.

mod inverse;
mod linear;
mod mixing;

use glm_core::Level;
use rayon::prelude::*;
use sensing::{Storage, Tile};

pub(crate) use self::inverse::Inverse;
use self::linear::{Messages, Reply, Step};
use self::mixing::Mixing;
use crate::krylov::Solved;
use crate::method::{Belief, Check, Method, Observed, Reading, Stepping, drift};
use crate::problem::Problem;
use crate::row::{Row, widening};
use crate::vector::{blend, energy};
use crate::{MethodKind, Result};

/// A widening of the variance of x by less than this is not worth a second linear step.
const LEAST_WIDENING: f64 = 1.02;

/// Passes messages between g_in, g_out and the best linear estimate.
///
/// It works on the matrix with its norms scaled away, and scales each message on its way to g_in
/// or g_out.
pub(crate) struct Vamp<'a> {
    inverse: &'a Inverse<'a>,
    rows: [Row; 1],
    messages: Messages,
    mixing: Mixing,
    /// The variance that g_in sent, before any widening.
    sent_variance: f64,
    /// The latest linear step, and its r and f in the signal's own units.
    reply: Reply,
    r: Vec<f64>,
    f: Vec<f64>,
    solved: Solved,
    belief: Belief,
    /// The iterations since the start. The first message of each kind is not damped.
    age: usize,
}

/// Divides by the factors, and gives 0 for a line of zeros.
fn unscaled(values: &[f64], factors: &[f64]) -> Vec<f64> {
    let parts = values.iter().zip(factors);
    parts
        .map(|(value, &factor)| if factor > 0.0 { value / factor } else { 0.0 })
        .collect()
}

/// The mean variance of the scaled unknowns when that of the signal, weighted by the gains, is 1.
fn unit(problem: &Problem<'_>, inverse: &Inverse<'_>) -> f64 {
    problem.block_gains[0] * inverse.scaled.factors()[1].len() as f64 / inverse.sides[1]
}

impl<'a> Vamp<'a> {
    pub fn new(problem: &Problem<'_>, inverse: &'a Inverse<'a>) -> Result<Self> {
        let ([rows, columns], [m, n]) = (inverse.scaled.factors(), inverse.sides);
        let (estimate, variance) = (
            problem.start(0),
            unit(problem, inverse) * problem.start_variance,
        );
        let mean = unscaled(&estimate, columns);
        Ok(Self {
            inverse,
            rows: [Row::new(problem, 0)],
            reply: Reply {
                p: inverse.scaled.multiply(Storage::Rows, &mean)?,
                tau: variance * n / m,
                ..Reply::default()
            },
            messages: Messages {
                mean,
                variance,
                pull: vec![0.0; rows.len()],
                precision: 0.0,
            },
            mixing: Mixing::default(),
            sent_variance: variance,
            r: vec![0.0; columns.len()],
            f: vec![0.0; problem.layout.n()],
            solved: Solved::default(),
            belief: Belief::new(
                estimate,
                vec![problem.start_variance; problem.layout.n()],
                problem.start_variance,
            ),
            age: 0,
        })
    }

    /// Applies g_in. Moves `step` of the way to its message. Returns any movement that mixing has
    /// hidden, squared and in units of the message's noise.
    fn hear_input(&mut self, problem: &Problem<'_>, step: f64) -> Result<f64> {
        let (reply, f) = (&self.reply, Level::PerEntry(&self.f));
        let Belief {
            estimate,
            variances,
            mse,
            ..
        } = &mut self.belief;
        Tile::new(problem.field, &mut self.r, estimate, variances)
            .update_groups(problem.group(), &|tile| problem.denoise(0, tile, f))?;
        *mse = problem.mse((&self.r, f), (estimate, variances), reply.inflation);
        let variance = problem.weighted_mean(0, variances) + problem.rounding();
        // A posterior wider than its evidence would send a negative variance.
        let variance = (unit(problem, self.inverse) * variance).min(0.95 / reply.f);
        let left = 1.0 - variance * reply.f;
        let mut mean = unscaled(estimate, &self.inverse.scaled.factors()[1]);
        blend(&mut mean, left.recip(), &reply.r, -variance / left);

        let deviation =
            (1.0 - step) * self.messages.variance.sqrt() + step * (variance / left).sqrt();
        self.sent_variance = deviation * deviation;
        self.messages.variance = self.sent_variance;
        let hidden = self.mixing.advance(&mut self.messages.mean, mean, step);
        Ok(hidden / (self.inverse.sides[1] * self.sent_variance))
    }

    /// Applies g_out, and moves `step` of the way to its message. Returns how far s moved, squared
    /// and in units of its noise.
    fn hear_output(&mut self, problem: &Problem<'_>, step: f64) -> Result<f64> {
        let (row, factors) = (&mut self.rows[0], &self.inverse.scaled.factors()[0]);
        let before = row.s.clone();
        row.p = unscaled(&self.reply.p, factors);
        row.score(problem, self.reply.tau.max(problem.tau(0, |_| 0.0)))?;
        // Any other channel's misfit reaches the linear step, which widens for it.
        if let Some(tau) = problem
            .model
            .is_sign_blind()
            .then(|| row.wider_tau(problem))
            .flatten()
        {
            row.score(problem, tau)?;
        }
        let slope = row.slope.max(0.0) * factors.len() as f64 / self.inverse.sides[0];
        let left = (1.0 - row.tau * slope).max(1e-13);
        let mut pull = unscaled(&row.s, factors);
        blend(&mut pull, left.recip(), &self.reply.p, slope / left);

        blend(&mut self.messages.pull, 1.0 - step, &pull, step);
        self.messages.precision += step * (slope / left - self.messages.precision);
        Ok(row.mean_square(problem, &row.s, Some(&before)) / row.noise())
    }

    /// The linear step, taken again with a wider variance of x if y shows that it is too narrow.
    fn take_linear_step(&mut self, problem: &Problem<'_>) -> Result<()> {
        let z = self.messages.predict(self.inverse)?;
        let mut solved = self.messages.solve(self.inverse, &z, &mut self.solved)?;
        let Step {
            inflation,
            resolved,
            ..
        } = solved;
        let factor = widening((inflation - 1.0) * resolved, 3.0 * self.chance() * resolved);
        if problem.widens() && factor.is_finite() && factor > LEAST_WIDENING {
            self.messages.variance *= factor;
            solved = self.messages.solve(self.inverse, &z, &mut self.solved)?;
        }
        self.reply = self.messages.reply(self.inverse, z, solved)?;
        let least = problem.model.input.least_precision();
        let gains = problem.column_gains(0).unwrap_or_default().iter();
        self.f = gains.map(|gain| (gain * self.reply.f).max(least)).collect();
        self.r = unscaled(&self.reply.r, &self.inverse.scaled.factors()[1]);
        Ok(())
    }

    /// The standard error of a reply's inflation.
    fn chance(&self) -> f64 {
        let [m, n] = self.inverse.sides;
        (2.0 / m + 2.0 / n).sqrt()
    }

    fn energy(&self) -> f64 {
        energy(&self.belief.estimate) / self.belief.variances.len() as f64
    }

    /// g_in comes first, so that the model is learned from the linear step just before it is used.
    fn iterate(&mut self, problem: &Problem<'_>, step: f64) -> Result<Reading> {
        let hidden = match self.age {
            0 => 0.0,
            age => self.hear_input(problem, if age == 1 { 1.0 } else { step })?,
        };
        let movement = self.hear_output(problem, if self.age == 0 { 1.0 } else { step })?;
        let movement = if hidden > movement { hidden } else { movement };
        self.take_linear_step(problem)?;
        self.age += 1;
        let clarity = self.reply.f * unit(problem, self.inverse) * problem.least_variance;
        let energy = if self.reply.tau.is_finite() {
            self.energy()
        } else {
            f64::NAN
        };
        Ok(Reading {
            drift: if self.age > 2 {
                drift(movement, clarity)
            } else {
                f64::INFINITY
            },
            misfit: self.belief.mse * self.reply.inflation.max(1.0),
            is_mixed: hidden > 0.0,
            ..Reading::of_block(self.belief.mse, energy)
        })
    }
}

impl Method for Vamp<'_> {
    /// Undamped VAMP rings on matrices whose singular vectors are not random.
    const FIRST_STEP: f64 = 0.85;

    fn kind(&self) -> MethodKind {
        self.inverse.kind()
    }

    fn step(runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>> {
        (runs.into_par_iter())
            .map(|run| run.method.iterate(run.problem, run.step))
            .collect()
    }

    fn restart(&mut self, problem: &Problem<'_>) -> Result<()> {
        Self::new(problem, self.inverse).map(|fresh| *self = fresh)
    }

    fn belief(&self, _: &Problem<'_>) -> Belief {
        self.belief.clone()
    }

    fn block_mse(&self) -> Vec<f64> {
        vec![self.belief.mse]
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        vec![Observed {
            r: &self.r,
            f: Level::PerEntry(&self.f),
            energy: self.energy(),
            mse: self.belief.mse,
        }]
    }

    /// Centred columns cannot take up an error in the intercept, and the linear step pushes it back.
    fn intercept_step(&self) -> f64 {
        (1.0 + self.reply.tau * self.messages.precision).recip()
    }

    /// Tests y against its predictions, and against those of x's message.
    fn check(&self, problem: &Problem<'_>) -> Result<Check> {
        let (mut row, mut messages) = (self.rows[0].clone(), self.messages.clone());
        let (unit, is_bayes) = (unit(problem, self.inverse), problem.model.prior().is_some());
        let error = (self.sent_variance / unit).max(if is_bayes { 0.0 } else { self.belief.mse });
        messages.variance = unit * problem.allowed_error(error);
        let z = messages.predict(self.inverse)?;
        let solved = messages.solve(self.inverse, &z, &mut self.solved.clone())?;
        row.score(
            problem,
            self.reply.tau * messages.variance / self.sent_variance,
        )?;
        let mut objection = row.objection(problem);
        if is_bayes && solved.resolved > 1e-3 {
            objection = objection.max((solved.inflation - 1.0) / self.chance());
        }
        Ok(Check {
            objection,
            inflation: 1.0,
            added_mse: 0.0,
            flaw: (self.solved.is_rough).then_some(
                "conjugate gradients did not converge: the matrix is too ill-conditioned for its size",
            ),
        })
    }
}
