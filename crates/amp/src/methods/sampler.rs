//! The posterior sampler as a method. A step is one round of its chains.

use std::sync::Arc;

use glm_core::{Channel, Field, Role};

use super::chains::{Chains, Columns, Learned, Likelihood, Progress, Size, Summary, Target};
use crate::method::{Belief, Check, Method, Observed, Reading, Stepping};
use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::{Error, MethodKind, Result};

/// A measurement's leverage is taken to be at most this, since its Monte Carlo error hides the rest.
const MOST_LEVERAGE: f64 = 0.99;
/// A random walk cannot keep to a y that is exact, so it gets noise of this share of z's power.
pub(crate) const SOFTENING: f64 = 1e-4;
/// The model is false if more than this share of the draws lie too far from y.
const MOST_MISFITS: f64 = 0.5;

pub(crate) const UNMIXED: &str =
    "the sampler's chains had not mixed; `--method sampler` runs them for longer";

pub(crate) struct Sampler {
    chains: Chains,
    summary: Summary,
    rows: [Row; 1],
}

/// Why the sampler cannot serve a model, if it cannot.
pub(crate) fn obstacle(model: &Model) -> Option<&'static str> {
    let Some((_, channel)) = model.bayes().filter(|own| own.0.is_mixture()) else {
        return Some("needs a prior that is a mixture of Gaussians and atoms");
    };
    let learned = model.channel.learned();
    if model.is_on_real_axis {
        Some("takes a real signal with a complex matrix only under `linear`, and with no coupling")
    } else if model.priors.len() > 1 {
        Some("cannot learn a prior for each scale of a basis")
    } else if !model.priors[0]
        .learned()
        .iter()
        .all(|own| own.1.role.is_of_component())
    {
        Some("needs this prior's parameters to be stated")
    } else if learned.iter().any(|own| own.1.role != Role::Noise) {
        Some("needs this channel's parameters to be stated")
    } else if !(channel.is_additive() || channel.is_sampled_quickly()) {
        Some("serves the `linear`, `sign`, `logistic` and `relu` channels")
    } else if !(channel.is_additive() || model.gives_signs() || learned.is_empty()) {
        Some("needs this channel's noise to be stated")
    } else {
        None
    }
}

/// The effort that sampling an m × n problem needs, if about `active` entries differ from the
/// commonest value. An effort of 1 is about a second of one core.
pub(crate) fn least_effort(model: &Model, [rows, columns]: [usize; 2], active: usize) -> f64 {
    Chains::least_effort(Size {
        rows,
        columns,
        active,
        is_discrete: (model.prior()).is_some_and(|prior| prior.continuous_weight() == 0.0),
        is_gaussian: model.is_additive(),
        field: model.input.field().unwrap_or_default(),
    })
}

fn likelihood(problem: &Problem<'_>) -> Result<Likelihood> {
    let family = &problem.model.channel;
    let learns_noise = family.learns(Role::Noise);
    if problem.model.is_additive() {
        let noise = family.noise().filter(|_| !learns_noise);
        return Ok(Likelihood::Gaussian { noise });
    }
    let z_power = problem.tau(0, |_| problem.power());
    let known = match problem
        .model
        .channel()
        .is_some_and(|own| own.exact_share() > 0.0)
    {
        true => family.with_noise(SOFTENING * z_power)?,
        false if learns_noise => family.noiseless()?,
        false => family.clone(),
    };
    let channel: Option<Arc<dyn Channel>> = known.function().shared_channel();
    Ok(Likelihood::Channel {
        channel: channel.ok_or_else(|| Error::Invalid("the sampler needs a channel".into()))?,
        learns_noise,
        z_power,
    })
}

impl Sampler {
    /// Starts on a problem of one block, whose matrix is `columns`.
    pub fn new(problem: &Problem<'_>, columns: &Columns, effort: f64) -> Result<Self> {
        let (model, family) = (&problem.model, &problem.model.priors[0]);
        let parts = model
            .prior()
            .map(|prior| prior.components())
            .unwrap_or_default();
        let learned = Learned {
            weights: family.learns_weights(),
            means: (0..parts.len()).any(|part| family.learns(Role::Mean(part))),
            variances: family.learns_scale(),
        };
        let is_free = model.is_general && problem.field == Field::Real;
        let target = Target {
            columns: columns.clone(),
            y: problem.y.to_vec(),
            prior: (!is_free).then_some((parts, learned)),
            likelihood: likelihood(problem)?,
            effort,
        };
        let chains = Chains::new(target, problem.job.start, problem.job.seed);
        Ok(Self {
            summary: chains.summary(),
            chains,
            rows: [Row::new(problem, 0)],
        })
    }

    fn mse(&self) -> f64 {
        self.summary.variance.mean().unwrap_or_default()
    }

    /// Under additive noise, takes each measurement's own pull out of its prediction.
    fn predict(&mut self, problem: &Problem<'_>) -> Result<()> {
        let (
            Summary {
                z_mean,
                z_variance,
                noise,
                ..
            },
            [row],
        ) = (&self.summary, &mut self.rows);
        let mut taus = z_variance.to_vec();
        row.p = z_mean.to_vec();
        for (index, tau) in taus
            .iter_mut()
            .enumerate()
            .filter(|_| problem.model.is_additive())
        {
            let left = 1.0 - (*tau / noise).min(MOST_LEVERAGE);
            for place in problem.field.span(index..index + 1) {
                row.p[place] += (row.p[place] - problem.y[place]) * (left.recip() - 1.0);
            }
            *tau /= left;
        }
        row.score_each(problem, taus)
    }

    fn advance(&mut self, problem: &Problem<'_>) -> Result<Reading> {
        let is_running = self.chains.advance() == Progress::Running;
        self.summary = self.chains.summary();
        self.predict(problem)?;
        Ok(Reading {
            drift: if is_running { f64::INFINITY } else { 0.0 },
            ..Reading::of_block(self.mse(), 0.0)
        })
    }
}

impl Method for Sampler {
    const FIRST_STEP: f64 = 1.0;
    const IS_EXACT: bool = true;

    fn kind(&self) -> MethodKind {
        MethodKind::Sampler
    }

    fn step(runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>> {
        use rayon::prelude::*;
        runs.into_par_iter()
            .map(|run| run.method.advance(run.problem))
            .collect()
    }

    /// Chains cannot blow up.
    fn restart(&mut self, _: &Problem<'_>) -> Result<()> {
        Ok(())
    }

    fn belief(&self, _: &Problem<'_>) -> Belief {
        Belief {
            chances: Some(self.summary.probabilities.clone()),
            ..Belief::new(
                self.summary.mean.to_vec(),
                self.summary.variance.to_vec(),
                self.mse(),
            )
        }
    }

    fn block_mse(&self) -> Vec<f64> {
        vec![self.mse()]
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        Vec::new()
    }

    fn adopt_parameters(&self, model: &mut Model) -> Result<()> {
        if model.channel.learns(Role::Noise) {
            model.channel = model.channel.with_noise(self.summary.noise)?;
        }
        if model.priors[0].is_open() {
            model.priors[0] = model.priors[0].with_parts(&self.summary.components)?;
        }
        model.adopt_priors()
    }

    fn check(&self, _: &Problem<'_>) -> Result<Check> {
        let misfits = self.summary.misfit_share > MOST_MISFITS;
        Ok(Check {
            objection: if misfits { f64::INFINITY } else { 0.0 },
            inflation: 1.0,
            added_mse: 0.0,
            flaw: (!misfits && self.chains.progress() == Progress::GaveUp).then_some(UNMIXED),
        })
    }
}
