//! Each method of message passing on an operator, with the checks that it needs.

use std::cell::OnceCell;

use glm_core::{Field, Role};
use sensing::{Operator, Spectrum, Survey};

use crate::control::attempts::{Engine, with_simpler_prior};
use crate::control::collinear;
use crate::control::driver::drive;
use crate::control::learner::Learner;
use crate::control::outcome::Outcome;
use crate::control::rehearsal::{calibrate, seek_rivals};
use crate::control::verdict::Fault;
use crate::control::watch::poll_before;
use crate::job::{Job, Settings};
use crate::method::Method;
use crate::methods::gamp::Gamp;
use crate::methods::propagation::{Graph, Propagation};
use crate::methods::sampler::obstacle;
use crate::methods::vamp::{Inverse, Vamp};
use crate::model::Model;
use crate::problem::Problem;
use crate::{Observer, Options, Result, Status};

/// With at most this many measurements or this many unknowns, message passing's sums are too short to
/// trust, and even an exact fit may have a rival.
pub(super) const TINY: [usize; 2] = [64, 128];

/// A rehearsal's error is needed only to a few percent.
const REHEARSAL_TOLERANCE: f64 = 1e-2;

pub(super) fn size(operator: &dyn Operator) -> [usize; 2] {
    [operator.layout().m(), operator.layout().n()]
}

pub(super) fn is_within(operator: &dyn Operator, [rows, columns]: [usize; 2]) -> bool {
    operator.layout().m() <= rows || operator.layout().n() <= columns
}

pub(super) struct ByGamp<'a> {
    pub operator: &'a dyn Operator,
    /// A user's matrix as one block, whose columns may be collinear.
    pub survey: Option<&'a Survey<'a>>,
    pub settings: Settings<'a>,
}

impl Engine for ByGamp<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let setting = (self.operator, model, self.settings);
        let is_suited = self
            .survey
            .is_none_or(|survey| survey.spectrum() == Spectrum::Gaussian);
        if !(is_suited || self.settings.options.plain) {
            return rehearsed(setting, jobs, Gamp::new, observer);
        }
        let solve = |jobs: &[Job<'_>], observer: &mut Observer<'_>| {
            drive(setting, jobs, Gamp::new, observer)
        };
        let mut outcomes = solve(jobs, observer)?;
        // Where the sampler cannot weigh the rivals of a tiny problem, they can still be looked for.
        if is_within(self.operator, TINY)
            && obstacle(model).is_some()
            && !(self.settings.options.plain || model.is_fallback)
        {
            seek_rivals(
                &mut outcomes,
                (self.operator, self.settings),
                jobs,
                solve,
                observer,
            )?;
        }
        if let Some(survey) = self.survey.filter(|_| !self.settings.options.plain) {
            for (outcome, job) in outcomes
                .iter_mut()
                .zip(jobs)
                .filter(|pair| pair.0.is_vouched_for())
            {
                collinear::examine(outcome, survey, job.seed)?;
            }
        }
        Ok(outcomes)
    }
}

/// Drives a method whose estimated error assumes more of the matrix than is known, and checks that
/// error by a rehearsal.
fn rehearsed<M: Method>(
    setting @ (operator, model, settings): (&dyn Operator, &Model, Settings<'_>),
    jobs: &[Job<'_>],
    start: impl Fn(&Problem<'_>) -> Result<M> + Sync + Copy,
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let solve =
        |jobs: &[Job<'_>], observer: &mut Observer<'_>| drive(setting, jobs, start, observer);
    let mut outcomes = solve(jobs, observer)?;
    if !model.is_fallback {
        if model.is_sign_blind() {
            seek_rivals(&mut outcomes, (operator, settings), jobs, solve, observer)?;
        }
        let tolerance = settings.options.tolerance.max(REHEARSAL_TOLERANCE);
        let options = &Options {
            tolerance,
            ..settings.options.clone()
        };
        let rough = (
            operator,
            model,
            Settings {
                options,
                ..settings
            },
        );
        let rehearse =
            |jobs: &[Job<'_>], observer: &mut Observer<'_>| drive(rough, jobs, start, observer);
        calibrate(&mut outcomes, (operator, settings), rehearse, observer)?;
    }
    Ok(outcomes)
}

pub(super) struct ByVamp<'a> {
    /// The matrix as one block.
    pub whole: &'a Survey<'a>,
    pub inverse: OnceCell<Inverse<'a>>,
    /// Whether a misfit may be the fault of a method that took the matrix for banded or sparse.
    pub follows_mismatch: bool,
    /// Whether it costs little enough to be tried on a misfit.
    pub is_cheap: bool,
    pub settings: Settings<'a>,
}

impl Engine for ByVamp<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let (whole, settings) = (self.whole, self.settings);
        let inverse = match self.inverse.get() {
            Some(inverse) => inverse,
            None => {
                // Bad input is refused before the factorisation is paid for.
                let mut problem = Problem::new(whole, model, jobs[0], settings)?;
                Learner::start(&mut problem)?;
                let inverse = Inverse::new(whole, settings, &mut poll_before(&problem, observer))?;
                self.inverse.get_or_init(|| inverse)
            }
        };
        let start = |problem: &Problem<'_>| Vamp::new(problem, inverse);
        let solve = |model: &Model, jobs: &[Job<'_>], observer: &mut Observer<'_>| {
            rehearsed((whole, model, settings), jobs, start, observer)
        };
        let is_mixture =
            model.is_general && model.priors.len() == 1 && whole.field() == Field::Real;
        let mut outcomes = match is_mixture && model.channel.learns(Role::Noise) {
            true => with_simpler_prior((model, whole.layout().m()), jobs, solve, observer)?,
            false => solve(model, jobs, observer)?,
        };
        for (outcome, job) in outcomes.iter_mut().zip(jobs) {
            if outcome.is_vouched_for()
                && !outcome.is_suspect
                && whole.spectrum() == Spectrum::Gaussian
            {
                collinear::examine(outcome, whole, job.seed)?;
            }
        }
        Ok(outcomes)
    }

    fn follows(&self, _: &Model, best: &Outcome) -> bool {
        // A run that has gone astray predicts y no better than chance, whatever y is.
        let may_be_astray = best.verdict.in_y == Some(Fault::Unrelated);
        match best.verdict.status {
            Status::Converged => false,
            Status::ModelMismatch => self.is_cheap && (self.follows_mismatch || may_be_astray),
            _ => true,
        }
    }
}

pub(super) struct ByPropagation<'a> {
    pub whole: &'a Survey<'a>,
    pub graph: OnceCell<Graph>,
    pub settings: Settings<'a>,
}

impl Engine for ByPropagation<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let graph = self.graph.get_or_init(|| Graph::new(self.whole.matrix()));
        let start = |problem: &Problem<'_>| Propagation::new(problem, graph);
        rehearsed((self.whole, model, self.settings), jobs, start, observer)
    }
}
