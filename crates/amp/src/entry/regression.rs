//! Regression: an intercept, and the choice of the `spike-slab` prior's own sampler.

use std::cell::OnceCell;

use glm_core::simd::dot;
use glm_core::{Field, Role};
use ndarray::{ArrayView1, Axis, s};
use sensing::{Matrix, Operator, Spectrum, Survey};

use super::engines::{ByGamp, is_within};
use super::sampling::SMALL;
use crate::control::attempts::{Engine, best_of, hides_noise};
use crate::control::driver::drive;
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::methods::spike_slab::{Features, SpikeSlab, errors_from_variances};
use crate::model::Model;
use crate::problem::Problem;
use crate::vector::sum;
use crate::{MethodChoice, Observer, Result, Solution};

/// The seconds of one core that the sampler may take.
const AFFORDABLE: f64 = 120.0;
/// Above this share of Var X as its error, an estimate rests on parameters that are poorly known.
const POOR: f64 = 0.3;

/// What was taken out of the matrix and of each y, so that the intercept is nearly independent of x.
#[derive(Default)]
pub(super) struct Centring {
    pub means: Vec<f64>,
    pub levels: Vec<f64>,
}

impl Centring {
    /// Takes the weighted mean out of `y`.
    pub fn centre(&mut self, y: &mut [f64], counts: &[f64]) {
        let is_constant = y.iter().all(|&value| value == y[0]);
        let level = if is_constant {
            y[0]
        } else {
            dot(y, counts) / sum(counts)
        };
        y.iter_mut().for_each(|value| *value -= level);
        self.levels.push(level);
    }

    /// Puts it back into the solution of one y.
    pub fn restore(&self, index: usize, solution: &mut Solution) {
        let level = self.levels.get(index).copied().unwrap_or(0.0);
        let offset = match &self.means[..] {
            [] => 0.0,
            means => dot(means, &solution.estimate.numbers()),
        };
        solution
            .intercept
            .iter_mut()
            .for_each(|intercept| *intercept += level - offset);
        if let Some(posterior) = &mut solution.posterior {
            let (x, mut intercept) = posterior
                .errors
                .view_mut()
                .split_at(Axis(0), self.means.len());
            intercept
                .slice_mut(s![-1, ..])
                .scaled_add(-1.0, &ArrayView1::from(&self.means).dot(&x));
            posterior.held_out_means += level;
        }
    }
}

struct BySpikeSlab<'a> {
    survey: &'a Survey<'a>,
    features: OnceCell<Features<'a>>,
    settings: Settings<'a>,
}

impl Engine for BySpikeSlab<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let mut channel = model.channel.clone();
        // Signs cannot tell the noise from the signal's size, so the noise is the unit.
        if model.gives_signs() && channel.learns(Role::Noise) {
            channel = channel.with_noise(1.0)?.holding(Role::Noise);
        }
        let model = Model::new("spike-slab".parse()?, channel);
        let features = match self.features.get() {
            Some(features) => features,
            None => {
                let features = Features::new(
                    self.survey.matrix(),
                    self.settings.table,
                    model.is_additive(),
                )?;
                self.features.get_or_init(|| features)
            }
        };
        let start = |problem: &Problem<'_>| SpikeSlab::new(problem, features);
        drive((self.survey, &model, self.settings), jobs, start, observer)
    }

    fn follows(&self, _: &Model, best: &Outcome) -> bool {
        let is_poor = best.belief.mse > POOR * best.model.input.start().1;
        !best.is_vouched_for() || best.is_suspect || is_poor
    }

    fn supersedes(&self) -> bool {
        true
    }
}

/// Whether the prior is `spike-slab` with all of it learned, or may be taken for that.
fn is_spike_slab(model: &Model, settings: Settings<'_>) -> bool {
    let spike = model
        .prior()
        .and_then(|prior| Some(prior.components()[prior.null_component()?]));
    let family = &model.priors[0];
    let is_own = spike.is_some_and(|spike| !spike.is_zero()) && family.learned().len() == 3;
    model.priors.len() == 1 && (is_own || model.is_general && settings.table.has_intercept)
}

/// Solves by the sampler of the `spike-slab` prior, if that suits the model and is affordable. On a
/// large matrix that looks Gaussian, GAMP has the first turn.
pub(super) fn by_spike_slab(
    matrix: &Matrix<'_>,
    (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Option<Vec<Outcome>>> {
    let (method, table) = (settings.options.method, settings.table);
    let suits_channel = model
        .channel()
        .is_some_and(|own| own.is_additive() || own.exact_share() == 0.0 && !own.is_symmetric());
    if settings.options.plain
        || matrix.field() == Field::Complex
        || !suits_channel
        || !is_spike_slab(model, settings)
    {
        return Ok(None);
    }
    // Stand-ins cannot keep to a y that is exact.
    if model.channel.learns(Role::Noise) {
        let noiseless = model.with_channel(model.channel.noiseless()?);
        if jobs.iter().any(|job| hides_noise(&noiseless, model, job.y)) {
            return Ok(None);
        }
    }
    let seconds = Features::seconds(matrix.shape(), model.is_additive());
    let is_chosen = match method {
        MethodChoice::Auto => seconds < AFFORDABLE && settings.has_time_for(seconds),
        MethodChoice::Sampler => seconds.is_finite(),
        _ => false,
    };
    if !is_chosen {
        return Ok(None);
    }
    let norms = Survey::of_norms(matrix)?;
    let may_pass = method == MethodChoice::Auto
        && table.weights.is_none()
        && !table.are_classes
        && !is_within(&norms, SMALL);
    let survey = may_pass.then(|| Survey::new(matrix)).transpose()?;
    let survey = survey.filter(|own| own.spectrum() == Spectrum::Gaussian);
    let whole = survey
        .as_ref()
        .filter(|own| own.layout().columns().count() == 1);
    let gamp = survey.as_ref().map(|operator| ByGamp {
        operator,
        survey: whole,
        settings,
    });
    let sampler = BySpikeSlab {
        survey: &norms,
        features: OnceCell::new(),
        settings,
    };
    let engines = Vec::from_iter(
        gamp.iter()
            .map(|gamp| gamp as &dyn Engine)
            .chain([&sampler as &dyn Engine]),
    );
    let mut outcomes = best_of((&engines, None), (model, settings), jobs, observer)?;
    add_errors(&mut outcomes, None, settings)?;
    Ok(Some(outcomes))
}

/// Gives the outcomes the errors of a posterior, if one is wanted. They are correlated as a `coherent`
/// matrix makes them, where that is affordable.
pub(super) fn add_errors(
    outcomes: &mut [Outcome],
    coherent: Option<&Matrix<'_>>,
    settings: Settings<'_>,
) -> Result<()> {
    for Outcome {
        belief,
        model,
        held_out,
        ..
    } in outcomes
    {
        if let Some(made) = held_out.as_ref().filter(|_| belief.errors.is_none()) {
            let matrix =
                coherent.filter(|matrix| Features::seconds(matrix.shape(), true) < AFFORDABLE);
            belief.errors = Some(errors_from_variances(
                matrix,
                (belief, model, made),
                settings.table,
                settings.options.seed,
            )?);
        }
    }
    Ok(())
}
