//! When the sampler is worth its cost.

use glm_core::{Role, Values};
use ndarray::ShapeBuilder;
use sensing::{Matrix, Operator, Survey, require_memory};

use super::engines::{TINY, is_within, size};
use super::symbols::by_detection;
use crate::control::attempts::{Engine, best_of};
use crate::control::driver::drive;
use crate::control::outcome::Outcome;
use crate::control::verdict::PLAINLY_RELATED;
use crate::job::{Job, Settings};
use crate::methods::chains::Columns;
use crate::methods::sampler::{Sampler, least_effort, obstacle};
use crate::model::Model;
use crate::problem::Problem;
use crate::{Error, MethodChoice, Observer, Result, Status};

/// Up to this many measurements or unknowns, it is tried wherever message passing has had any trouble.
pub(super) const SMALL: [usize; 2] = [128, 400];
/// The most effort that `auto` spends on sampling, and the least that a user who asks for it gets.
const MOST_EFFORT: f64 = 8.0;
const ASKED_EFFORT: f64 = 4.0;
/// The most entries of a matrix that is sampled, or of its Gram matrix.
const MOST_SAMPLED: f64 = 1e8;
/// On a coherent matrix, an error above this share of Var X may be the method's and not the problem's.
const POOR: f64 = 1e-2;

pub(super) struct BySampler<'a> {
    pub operator: &'a dyn Operator,
    /// Whether the matrix is unlike a Gaussian one, in a way that message passing may suffer from.
    pub is_coherent: bool,
    /// Whether y holds counts, which show their noise by not being whole.
    pub takes_counts: bool,
    pub settings: Settings<'a>,
}

impl BySampler<'_> {
    fn is_asked_for(&self) -> bool {
        self.settings.options.method == MethodChoice::Sampler
    }

    /// Refuses a problem that the user has asked to sample, and that cannot be.
    pub fn check(&self, model: &Model) -> Result<()> {
        match self.is_asked_for().then(|| self.obstacle(model)).flatten() {
            Some(cause) => Err(Error::Invalid(format!("the sampler {cause}"))),
            None => Ok(()),
        }
    }

    fn obstacle(&self, model: &Model) -> Option<&'static str> {
        let [m, n] = size(self.operator).map(|side| (side * self.operator.field().width()) as f64);
        // The matrix is held three times over, and the Gram matrix twice.
        let fits = || require_memory(8.0 * n * (3.0 * m + 2.0 * n), String::new, "").is_ok();
        let weighted = self
            .settings
            .table
            .weights
            .map(|_| "takes weights only under the `spike-slab` prior");
        obstacle(model)
            .or(weighted)
            .or_else(|| match n * n.max(m) > MOST_SAMPLED {
                true => Some("takes at most 10⁸ numbers in the matrix, or in its Gram matrix"),
                false => (!fits()).then_some("needs more memory than there is for this matrix"),
            })
    }

    /// The effort that the problem needs, if its active entries are as many as under this model.
    fn effort(&self, model: &Model) -> f64 {
        let parts = model
            .prior()
            .map(|prior| prior.components())
            .unwrap_or_default();
        let atoms = parts.iter().filter(|part| part.variance == 0.0);
        let share = 1.0 - atoms.map(|part| part.weight).fold(0.0, f64::max);
        let size @ [m, n] = size(self.operator);
        // A learned prior that is dense may only be a sign of failure.
        let most = if model.priors[0].learns_weights() {
            m / 4
        } else {
            n
        };
        least_effort(model, size, ((share * n as f64) as usize).min(most))
    }
}

impl Engine for BySampler<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let ([m, n], field) = (size(self.operator), self.operator.field());
        let (numbers, width) = (self.operator.to_columns()?, field.width());
        let listed = numbers.chunks(width).enumerate().map(|(index, parts)| {
            (
                index % m,
                index / m,
                [parts[0], parts.get(1).copied().unwrap_or(0.0)],
            )
        });
        let columns = Columns::from_entries((m, n), field, listed);
        let entries = Values::from_numbers(field, (m, n).f(), numbers);
        let matrix = match &entries {
            Values::Real(entries) => Matrix::from(entries.view()),
            Values::Complex(entries) => Matrix::from(entries.view()),
        };
        let whole = Survey::new(&matrix)?.as_one_block(false);
        let start = |problem: &Problem<'_>| {
            let effort = self.effort(&problem.model).max(1.0);
            let effort = if self.is_asked_for() {
                ASKED_EFFORT * effort
            } else {
                effort.min(MOST_EFFORT)
            };
            Sampler::new(problem, &columns, effort)
        };
        // One at a time, as each holds its own Gram matrix and has chains for every thread.
        let mut outcomes = Vec::new();
        for job in jobs.chunks(1) {
            outcomes.extend(drive((&whole, model, self.settings), job, start, observer)?);
        }
        Ok(outcomes)
    }

    fn follows(&self, model: &Model, best: &Outcome) -> bool {
        let [is_tiny, is_small] = [TINY, SMALL].map(|limits| is_within(self.operator, limits));
        let is_poor = best.belief.mse > POOR * best.model.input.start().1;
        let is_learned = model.priors[0].is_open();
        let is_needed = match best.verdict.status {
            Status::Converged if best.is_suspect || is_tiny => true,
            Status::Converged if self.is_coherent => is_small || is_poor,
            Status::Converged => {
                is_learned && (is_small && is_poor || best.verdict.evidence < PLAINLY_RELATED)
            }
            _ if is_small => true,
            // With the noise learned, a misfit is more likely the method's than the model's.
            _ => {
                (self.is_coherent || model.channel.learns(Role::Noise)) && !best.verdict.blames_y()
            }
        };
        let is_affordable = || is_needed && self.effort(&best.model) <= MOST_EFFORT;
        (self.is_asked_for() || is_affordable()) && self.obstacle(model).is_none()
    }

    fn takes_start(&self) -> bool {
        true
    }

    fn looks_noiseless(&self, _: &Model, _: &Model, y: &[f64]) -> bool {
        self.takes_counts && y.iter().all(|count| count.fract() == 0.0)
    }
}

/// Solves by the `passing` engines, and then by the sampler as the user's choice of method allows.
pub(super) fn pass_then_sample(
    (passing, linear): (&[&dyn Engine], Option<&dyn Engine>),
    sampler: &BySampler<'_>,
    model: &Model,
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    if let Some(outcomes) = by_detection(sampler.operator, model, sampler.settings, jobs, observer)?
    {
        return Ok(outcomes);
    }
    sampler.check(model)?;
    let (settings, mut engines) = (sampler.settings, passing.to_vec());
    let (method, plain) = (settings.options.method, settings.options.plain);
    if !plain && matches!(method, MethodChoice::Auto | MethodChoice::Sampler) {
        engines.push(sampler);
    }
    let linear = linear.filter(|_| method != MethodChoice::Sampler && !model.is_sign_blind());
    best_of((&engines, linear), (model, settings), jobs, observer)
}
