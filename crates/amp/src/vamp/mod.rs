//! VAMP for generalized linear models, which bears any spectrum.

mod inverse;
mod krylov;
mod linear;

use std::ops::ControlFlow;

use glm_core::Level;
use rayon::prelude::*;
use sensing::{Storage, Survey, Tile};

pub(crate) use self::inverse::Inverse;
use self::linear::{Messages, Reply};
use crate::driver::Run;
use crate::pace::{BLOW_UP, DAMPING, LEAST_STEP, Pace, Reading, drift};
use crate::problem::Problem;
use crate::row::{Row, SIGNIFICANCE};
use crate::vector::{blend, energy};
use crate::{Model, Options, Result, Solution, Solver, Status};

/// Undamped VAMP rings on matrices whose singular vectors are not random.
const FIRST_STEP: f64 = 0.85;

/// What g_in last gave.
#[derive(Clone)]
struct Belief {
    estimate: Vec<f64>,
    variances: Vec<f64>,
    mse: f64,
}

/// Passes messages between g_in, g_out and the best linear estimate.
///
/// It works on the matrix with its norms scaled away, and scales each message on its way to g_in
/// or g_out.
pub(crate) struct Vamp<'a> {
    problem: Problem<'a>,
    inverse: &'a Inverse<'a>,
    rows: [Row; 1],
    messages: Messages,
    /// The τ of p, before widening.
    tau: f64,
    guess: Vec<f64>,
    belief: Belief,
    /// The belief that has fitted y best, with its misfit.
    best: (f64, Belief),
    iterations: usize,
    /// The iterations since the last start, of which the first is not damped.
    age: usize,
    step: f64,
    pace: Pace,
    ending: Option<Status>,
}

/// Divides by the factors, and gives 0 for a line of zeros.
fn unscaled(values: &[f64], factors: &[f64]) -> Vec<f64> {
    let parts = values.iter().zip(factors);
    parts
        .map(|(value, &factor)| if factor > 0.0 { value / factor } else { 0.0 })
        .collect()
}

impl<'a> Vamp<'a> {
    pub fn new(
        survey: &'a Survey<'a>,
        inverse: &'a Inverse<'a>,
        model: &Model,
        y: &'a [f64],
        options: &Options,
    ) -> Result<Self> {
        let problem = Problem::new(survey, model, y, options)?;
        let belief = Belief {
            estimate: problem.start(0),
            variances: vec![problem.variance; problem.layout.n()],
            mse: problem.variance,
        };
        let mut vamp = Self {
            rows: [Row::new(&problem, 0)],
            messages: Messages {
                mean: Vec::new(),
                variance: 0.0,
                pull: Vec::new(),
                precision: 0.0,
            },
            tau: 0.0,
            guess: Vec::new(),
            best: (f64::INFINITY, belief.clone()),
            belief,
            problem,
            inverse,
            iterations: 0,
            age: 0,
            step: FIRST_STEP,
            pace: Pace::default(),
            ending: None,
        };
        vamp.restart()?;
        Ok(vamp)
    }

    fn restart(&mut self) -> Result<()> {
        let ([rows, columns], [m, n]) = (self.inverse.scaled.factors(), self.inverse.sides);
        let mean = unscaled(&self.problem.start(0), columns);
        let variance = self.in_scaled_units(self.problem.variance);
        self.rows[0].p = unscaled(&self.inverse.scaled.multiply(Storage::Rows, &mean)?, rows);
        self.messages = Messages {
            mean,
            variance,
            pull: vec![0.0; rows.len()],
            precision: 0.0,
        };
        (self.tau, self.age, self.pace) = (variance * n / m, 0, Pace::default());
        self.guess.clear();
        Ok(())
    }

    /// The mean variance of the scaled unknowns, from a mean that is weighted by the gains.
    fn in_scaled_units(&self, variance: f64) -> f64 {
        let columns = self.inverse.scaled.factors()[1].len() as f64;
        variance * self.problem.block_gains[0] * columns / self.inverse.sides[1]
    }

    /// Applies g_out, and moves `step` of the way to its message. Returns how far s moved, squared
    /// and in units of its noise.
    fn hear_output(&mut self, step: f64) -> Result<f64> {
        let (problem, row, factors) = (
            &self.problem,
            &mut self.rows[0],
            &self.inverse.scaled.factors()[0],
        );
        let before = row.s.clone();
        row.score(problem, self.tau.max(problem.tau(0, |_| 0.0)))?;
        // A channel that is Gaussian noise sends the same message at any τ.
        if problem.widens() && problem.is_sign_blind() {
            row.widen(problem)?;
        }
        let slope = row.slope.max(0.0) * factors.len() as f64 / self.inverse.sides[0];
        let left = (1.0 - row.tau * slope).max(1e-13);
        let s = unscaled(&row.s, factors);
        let pulls = s
            .iter()
            .zip(&row.p)
            .zip(factors)
            .map(|((s, p), factor)| (s + slope * p * factor) / left);
        let Messages {
            pull, precision, ..
        } = &mut self.messages;
        blend(pull, 1.0 - step, &pulls.collect::<Vec<_>>(), step);
        *precision += step * (slope / left - *precision);
        Ok(row.mean_square(problem, &row.s, Some(&before)) / row.noise())
    }

    /// The linear step, taken again with a wider variance of x if y shows that it is too narrow.
    fn reply(&mut self) -> Result<Reply> {
        let mut reply = self.messages.reply(self.inverse, &mut self.guess)?;
        let excess = reply.inflation - 1.0 - 3.0 * self.chance();
        if self.problem.widens() && excess.is_finite() && excess * reply.resolved > 0.02 {
            self.messages.variance *= 1.0 + excess * reply.resolved;
            reply = self.messages.reply(self.inverse, &mut self.guess)?;
        }
        Ok(reply)
    }

    /// The standard error of a reply's inflation.
    fn chance(&self) -> f64 {
        let [m, n] = self.inverse.sides;
        (2.0 / m + 2.0 / n).sqrt()
    }

    /// Fits the prior, applies g_in and moves `step` of the way to its message. Tells whether the
    /// prior changed.
    fn hear_input(&mut self, reply: &Reply, step: f64) -> Result<bool> {
        let factors = &self.inverse.scaled.factors()[1];
        let mut r = unscaled(&reply.r, factors);
        let gains = self.problem.column_gains(0).unwrap_or_default().iter();
        let least = self.problem.estimator.input.least_precision();
        let f: Vec<f64> = gains.map(|gain| (gain * reply.f).max(least)).collect();
        let f = Level::PerEntry(&f);
        let has_learned = self.problem.learn_priors([(&r[..], f)].into_iter())?;
        let (
            problem,
            Belief {
                estimate,
                variances,
                ..
            },
        ) = (&self.problem, &mut self.belief);
        Tile::new(problem.field, &mut r, estimate, variances).update(&|tile| {
            let f = f.slice(tile.range());
            Ok(problem.denoise(0, tile, f)?)
        })?;
        self.belief.mse = problem.mse((&r, f), (estimate, variances), reply.inflation);
        let floor = problem.operator.precision().resolution().powi(2) * problem.power();
        let variance =
            self.in_scaled_units(problem.weighted_mean(0, &self.belief.variances) + floor);
        // A posterior wider than its evidence would send a negative variance.
        let variance = variance.min(0.95 / reply.f);
        let (left, mut mean) = (
            1.0 - variance * reply.f,
            unscaled(&self.belief.estimate, factors),
        );
        blend(&mut mean, left.recip(), &reply.r, -variance / left);
        blend(&mut self.messages.mean, 1.0 - step, &mean, step);
        let deviation =
            (1.0 - step) * self.messages.variance.sqrt() + step * (variance / left).sqrt();
        self.messages.variance = deviation * deviation;
        Ok(has_learned)
    }

    fn iterate(&mut self) -> Result<()> {
        let step = if self.age == 0 { 1.0 } else { self.step };
        self.age += 1;
        let movement = self.hear_output(step)?;
        let learned_noise = self.problem.learn_noise(&self.rows)?;
        let reply = self.reply()?;
        let learned_prior = self.hear_input(&reply, step)?;
        (self.rows[0].p, self.tau) = (
            unscaled(&reply.p, &self.inverse.scaled.factors()[0]),
            reply.tau,
        );
        let (mse, size) = (self.belief.mse, self.problem.layout.n() as f64);
        let energy = energy(&self.belief.estimate) / size;
        if !(energy + mse + self.tau).is_finite()
            || energy > BLOW_UP * self.problem.power() && self.problem.widens()
        {
            self.step *= DAMPING * DAMPING;
            self.problem.unlearn();
            self.belief = self.best.1.clone();
            self.ending = (self.step < LEAST_STEP * DAMPING).then_some(Status::Diverged);
            return self.restart();
        }
        let misfit = mse * reply.inflation.max(1.0);
        if misfit < self.best.0 {
            self.best = (misfit, self.belief.clone());
        }
        let drift = drift(
            movement,
            reply.f * self.in_scaled_units(self.problem.variance),
        );
        let tolerance = self.problem.options.tolerance;
        let is_settled = self.age > 2
            && drift < self.step * tolerance.sqrt()
            && !(learned_noise || learned_prior);
        let is_stalled = self.pace.is_stalled(Reading { mse, energy, drift }, 1);
        if self
            .problem
            .stop_waiting(mse, energy, is_settled || is_stalled)
        {
            return Ok(());
        }
        if is_stalled && self.step * DAMPING >= LEAST_STEP {
            self.step *= DAMPING;
        } else if is_settled || is_stalled && tolerance > 0.0 && drift < self.step {
            self.ending = Some(Status::Converged);
        }
        Ok(())
    }

    /// Whether y is as close to its predictions, and to those of x's message, as a generous
    /// reading of the estimated error says.
    fn fits(&self) -> Result<bool> {
        let (problem, mut row, mut messages) =
            (&self.problem, self.rows[0].clone(), self.messages.clone());
        let unit = self.in_scaled_units(1.0);
        let is_bayes = problem.estimator.input.prior().is_some();
        let error = if is_bayes {
            messages.variance / unit
        } else {
            self.belief.mse.max(messages.variance / unit)
        };
        messages.variance = unit * problem.allowed_error(error);
        let reply = messages.reply(self.inverse, &mut self.guess.clone())?;
        row.score(
            problem,
            self.tau * messages.variance / self.messages.variance,
        )?;
        let is_inflated =
            reply.resolved > 1e-3 && reply.inflation > 1.0 + SIGNIFICANCE * self.chance();
        Ok(row.objection(problem) < SIGNIFICANCE && !(is_inflated && is_bayes))
    }
}

impl Run for Vamp<'_> {
    fn step_together(runs: &mut [&mut Self]) -> Result<()> {
        runs.par_iter_mut().try_for_each(|run| {
            run.iterate()?;
            run.problem.count(&mut run.iterations, &mut run.ending);
            Ok(())
        })
    }

    fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    fn state(&self) -> (&Problem<'_>, &[Row]) {
        (&self.problem, &self.rows)
    }
}

impl Solver for Vamp<'_> {
    fn step(&mut self) -> Result<ControlFlow<()>> {
        self.step_alone()
    }

    fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimate(&self) -> Vec<f64> {
        self.belief.estimate.clone()
    }

    fn block_mse(&self) -> Vec<f64> {
        vec![self.belief.mse]
    }

    fn estimated_mse(&self) -> f64 {
        self.belief.mse
    }

    fn solution(&self) -> Result<Solution> {
        let status = match self.ending.unwrap_or(Status::IterationLimit) {
            Status::Converged if !self.fits()? => Status::ModelMismatch,
            status => status,
        };
        let Belief {
            estimate,
            variances,
            mse,
        } = self.belief.clone();
        Ok(self.problem.solution(
            (estimate, variances),
            mse,
            (status, self.iterations, self.inverse.method()),
        ))
    }
}
