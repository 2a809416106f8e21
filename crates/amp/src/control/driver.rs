//! The one loop, which every method runs in.

use glm_core::Values;
use ndarray::Array1;
use rayon::prelude::*;
use sensing::Operator;

use super::diagnosis::diagnose;
use super::exact_fit::ExactFit;
use super::learner::Learner;
use super::outcome::{Outcome, Seen};
use super::pace::{Jitter, Pace};
use super::scale::Scale;
use super::verdict::{RELATED, Verdict};
use crate::job::{Job, Settings};
use crate::method::{Belief, Method, Reading, Stepping};
use crate::model::Model;
use crate::problem::Problem;
use crate::vector::energy;
use crate::{Error, Observer, Result, Snapshot, Status};

/// Each stall multiplies the step by this, until it would fall below `LEAST_STEP`. A blow-up
/// counts as two.
const DAMPING: f64 = 0.7;
const LEAST_STEP: f64 = 0.2;
/// An estimate with this many times the prior's power has blown up.
const BLOW_UP: f64 = 1e12;
/// One that predicts nothing is dropped for the prior's mean if it has this many times that power.
const WILD: f64 = 3.0;
/// More repairs than this are going round in a circle.
const MAX_REPAIRS: usize = 20;
/// Runs that share each reading of the matrix. More would gain little, and cost memory.
const BATCH: usize = 16;
/// The rows and columns of all the runs of a batch.
const BATCH_ENTRIES: usize = 1 << 22;

/// One method's work on one y.
struct Run<'a, M> {
    problem: Problem<'a>,
    method: M,
    learner: Learner,
    iterations: usize,
    /// The share of each new message that is taken.
    step: f64,
    pace: Pace,
    jitter: Jitter,
    repairs: usize,
    /// After a blow-up: the belief that has fitted y best since, with its misfit.
    fallback: Option<(f64, Belief)>,
    exact_fit: Option<ExactFit>,
    /// The signal that it has found.
    found: Option<Belief>,
    ending: Option<Status>,
}

/// Runs the method that `start` makes on each y, to its end and its diagnosis.
pub(crate) fn drive<M: Method>(
    (operator, model, settings): (&dyn Operator, &Model, Settings<'_>),
    jobs: &[Job<'_>],
    start: impl Fn(&Problem<'_>) -> Result<M> + Sync,
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let (layout, mut outcomes) = (operator.layout(), Vec::new());
    let batch = match M::JOINS_CLASSES && settings.table.are_classes {
        true => jobs.len().max(1),
        false => (BATCH_ENTRIES / (layout.m() + layout.n())).clamp(1, BATCH),
    };
    for jobs in jobs.chunks(batch) {
        let runs = jobs
            .par_iter()
            .map(|&job| Run::new(Problem::new(operator, model, job, settings)?, &start));
        let runs: Vec<_> = runs.collect();
        let mut runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
        loop {
            let shown = runs.iter().find(|run| run.ending.is_none());
            if observer(shown.unwrap_or(&runs[0])).is_break() {
                return Err(Error::Interrupted);
            }
            if shown.is_none() {
                break;
            }
            step_together(runs.iter_mut().filter(|run| run.ending.is_none()).collect())?;
        }
        outcomes.extend(
            runs.into_par_iter()
                .map(Run::finish)
                .collect::<Result<Vec<_>>>()?,
        );
    }
    Ok(outcomes)
}

fn step_together<M: Method>(mut runs: Vec<&mut Run<'_, M>>) -> Result<()> {
    runs.par_iter_mut().try_for_each(|run| {
        run.method.predict(&run.problem)?;
        run.learner.learn_channel(&mut run.problem, &mut run.method)
    })?;
    let steppings = runs.iter_mut().map(|run| Stepping {
        method: &mut run.method,
        problem: &run.problem,
        step: run.step,
    });
    let readings = M::step(steppings.collect())?;
    (runs.into_par_iter().zip(readings)).try_for_each(|(run, reading)| {
        run.react(reading)?;
        run.iterations += 1;
        if run.iterations >= run.problem.options.iteration_limit(run.problem.layout)
            || run.problem.settings.is_out_of_time()
        {
            run.ending.get_or_insert(Status::IterationLimit);
        }
        Ok(())
    })
}

impl<'a, M: Method> Run<'a, M> {
    fn new(mut problem: Problem<'a>, start: impl Fn(&Problem<'_>) -> Result<M>) -> Result<Self> {
        Ok(Self {
            learner: Learner::start(&mut problem)
                .map(|own| if M::IS_EXACT { Learner::default() } else { own })?,
            method: start(&problem)?,
            exact_fit: M::HAS_GAUSSIAN_COLUMNS
                .then(|| ExactFit::new(&problem))
                .flatten(),
            found: None,
            problem,
            iterations: 0,
            step: M::FIRST_STEP,
            pace: Pace::default(),
            jitter: Jitter::default(),
            repairs: 0,
            fallback: None,
            ending: None,
        })
    }

    /// Learns from a step, and then damps, repairs or ends the run as it needs.
    fn react(&mut self, reading: Reading) -> Result<()> {
        if self.has_blown_up(reading) {
            return self.restart();
        }
        if let Some(best) = (self.fallback.as_mut()).filter(|best| reading.misfit < best.0) {
            *best = (reading.misfit, self.method.belief(&self.problem));
        }
        let (options, blocks) = (self.problem.options, self.problem.layout.columns().count());
        let negligible = 1e-3 * options.tolerance * self.problem.least_variance;
        let may_stop = options.tolerance > 0.0 && !options.plain;
        let is_still = may_stop && self.jitter.is_all_that_is_left(reading, negligible)
            || reading.drift < self.step * options.tolerance.sqrt();
        let is_stalled = !options.plain && self.pace.is_stalled(reading, blocks);
        if (self.learner).stops_waiting(&self.problem, reading, is_still || is_stalled) {
            return Ok(());
        }
        let swept = if is_still { 1.0 } else { reading.swept };
        let has_learned = (self.learner).learn(&mut self.problem, &mut self.method, swept)?;
        let is_settled = is_still && !has_learned;
        if self.fits_exactly(reading, is_settled || is_stalled)? {
            self.ending = Some(Status::Converged);
            return Ok(());
        }
        if !(is_settled || is_stalled) || self.repair()? {
            return Ok(());
        }
        if is_stalled && self.step * DAMPING >= LEAST_STEP {
            self.step *= DAMPING;
        } else if is_settled || options.tolerance > 0.0 && reading.drift < self.step {
            // What still moves under full damping is jitter within the estimate's own error.
            self.ending = Some(Status::Converged);
        }
        Ok(())
    }

    fn fits_exactly(&mut self, reading: Reading, is_stuck: bool) -> Result<bool> {
        let problem = &self.problem;
        if let Some(fit) =
            (self.exact_fit.as_mut()).filter(|fit| fit.is_near(problem, reading.mse, is_stuck))
        {
            self.found = fit.search(problem, &self.method.belief(problem).estimate)?;
        }
        Ok(self.found.is_some())
    }

    fn has_blown_up(&self, reading: Reading) -> bool {
        // Only a prior says how large the signal is.
        let is_too_large =
            self.problem.model.prior().is_some() && reading.energy > BLOW_UP * self.problem.power();
        is_too_large || !(reading.energy + reading.mse).is_finite() || reading.drift.is_nan()
    }

    /// Starts again with a shorter step, or gives up.
    fn restart(&mut self) -> Result<()> {
        if self.problem.options.plain || self.step < LEAST_STEP {
            self.ending = Some(Status::Diverged);
        }
        (self.step, self.pace) = (self.step * DAMPING * DAMPING, Pace::default());
        self.learner.unlearn(&mut self.problem);
        self.method.restart(&self.problem)?;
        (self.fallback).get_or_insert_with(|| (f64::INFINITY, self.method.belief(&self.problem)));
        Ok(())
    }

    fn repair(&mut self) -> Result<bool> {
        let may_repair = !self.problem.options.plain && self.repairs < MAX_REPAIRS;
        let has_repaired = may_repair && self.method.repair(&self.problem)?;
        if has_repaired {
            (self.repairs, self.step, self.pace) =
                (self.repairs + 1, M::FIRST_STEP, Pace::default());
        }
        Ok(has_repaired)
    }

    fn finish(mut self) -> Result<Outcome> {
        self.method.adopt_parameters(&mut self.problem.model)?;
        let is_found = self.found.is_some();
        let (belief, verdict) = match self.found.take() {
            Some(belief) => (belief, Verdict::VOUCHED),
            None => self.judge()?,
        };
        let (problem, method) = (&self.problem, &self.method);
        let seen = || match is_found {
            true => Seen::of_atoms(&belief.estimate, problem.variance),
            false => Seen::of(problem, method.observations()),
        };
        Ok(Outcome {
            seen: (problem.settings.keeps_observations && !M::IS_EXACT).then(seen),
            held_out: (problem.settings.table.keeps_posterior).then(|| method.predictions(problem)),
            verdict,
            belief,
            kind: method.kind(),
            iterations: self.iterations,
            is_suspect: false,
            replaced: None,
            model: self.problem.model,
        })
    }

    /// The method's belief, with any doubt that y casts on it.
    fn judge(&mut self) -> Result<(Belief, Verdict)> {
        let ending = self.ending.unwrap_or(Status::IterationLimit);
        let (problem, method) = (&self.problem, &self.method);
        let mut belief = match self.fallback.take() {
            Some((_, best)) if ending == Status::Diverged => best,
            _ => method.belief(problem),
        };
        let check = (ending == Status::Converged)
            .then(|| method.check(problem))
            .transpose()?;
        let (inflation, added_mse) = check
            .as_ref()
            .map_or((1.0, 0.0), |check| (check.inflation, check.added_mse));
        let verdict = diagnose(problem, method.rows(), &belief, check.ok_or(ending))?;
        let has_blown_up =
            energy(&belief.estimate) > WILD * problem.power() * problem.layout.n() as f64;
        if verdict.evidence < RELATED && has_blown_up && !M::IS_EXACT {
            let variances = vec![problem.variance; problem.layout.n()];
            belief = Belief::new(
                problem.prior_mean(variances.len()),
                variances,
                problem.variance,
            );
        } else if !(M::IS_EXACT || problem.options.plain) {
            if inflation > 1.0 {
                belief
                    .variances
                    .iter_mut()
                    .for_each(|variance| *variance *= inflation);
                belief.mse *= inflation;
            }
            Scale::add_doubt(problem, method.rows(), &mut belief);
        }
        belief.mse += added_mse;
        Ok((belief, verdict))
    }
}

impl<M: Method> Snapshot for Run<'_, M> {
    fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimate(&self) -> Values<'static> {
        Values::vector(
            self.problem.field,
            (self.found.clone())
                .unwrap_or_else(|| self.method.belief(&self.problem))
                .estimate,
        )
    }

    fn block_mse(&self) -> Array1<f64> {
        let errors = self.method.block_mse().into_iter();
        errors
            .map(|own| self.found.as_ref().map_or(own, |found| found.mse))
            .collect()
    }

    fn estimated_mse(&self) -> f64 {
        let blocks = self.problem.layout.columns();
        let errors = self.block_mse().into_iter().zip(blocks.sizes());
        errors.map(|(mse, size)| mse * size as f64).sum::<f64>() / blocks.total() as f64
    }
}
