//! One trial: what it draws, and how far the solver ends from the truth.

use std::sync::Arc;

use amp::{Observer, Options, Recovery, Solution, Status, precision_for};
use glm_core::{Channel, Complex64, Estimator, Prior, Structure, Values, at_power, channel_in};
use sc_design::Coupling;
use sensing::{DesignMap, Ensemble, derive_seed};
use serde::{Deserialize, Serialize};

use crate::design::{observe, observe_each};
use crate::progress::poll;
use crate::seeds::Draw;
use crate::{PlanModel, Progress, Result, design, json};

/// Trials of one model on one design: each draws a matrix, a signal and noise, and solves.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The law of the signal.
    pub prior: Arc<dyn Prior>,
    /// The law of the measurements.
    pub channel: Arc<dyn Channel>,
    /// What the solver assumes, which need not be the truth.
    pub estimator: Estimator,
    /// The design.
    pub coupling: Coupling,
    /// The law of its blocks.
    pub ensemble: Ensemble,
    /// The number of unknowns.
    pub n: usize,
    /// The solver's options. Its seed is set for each trial.
    pub options: Options,
    /// With a trial's index and m, this fixes everything that the trial draws.
    pub seed: u64,
}

/// What one trial draws.
pub struct Instance {
    /// The trial's index.
    pub index: usize,
    /// The matrix.
    pub map: DesignMap,
    /// The true signal.
    pub x: Values<'static>,
    /// Its measurements.
    pub y: Values<'static>,
    /// The solver's options for this trial.
    pub options: Options,
}

/// The outcome of one trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Its place among the trials at one δ, from 0.
    pub index: usize,
    /// The true ‖x̂ − x‖²/n, up to the global sign or phase if the prior and the channel are both symmetric.
    #[serde(deserialize_with = "json::null_as_infinity")]
    pub mse: f64,
    /// For a discrete prior, the entries or the sections that are wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errors: Option<usize>,
    /// The solver's own estimate of it.
    pub estimated_mse: f64,
    /// How the run ended.
    #[serde(with = "json::status")]
    pub status: Status,
    /// The iterations run.
    pub iterations: usize,
}

/// The design that keeps a prior's sections whole.
pub(crate) fn coupling_for(prior: &dyn Prior, coupling: &Coupling) -> Coupling {
    match prior.structure() {
        Structure::Sections(size) => coupling.clone().in_sections(size),
        _ => coupling.clone(),
    }
}

impl Experiment {
    /// The Bayes estimator on the default ensemble, with seed 0.
    pub fn new(
        prior: Arc<dyn Prior>,
        channel: Arc<dyn Channel>,
        coupling: Coupling,
        n: usize,
    ) -> Self {
        Self {
            estimator: Estimator::bayes(Arc::clone(&prior), Arc::clone(&channel)),
            ensemble: Ensemble::default_for(prior.field()),
            prior,
            channel,
            coupling,
            n,
            options: Options::default(),
            seed: 0,
        }
    }

    /// Draws trial `index` at `delta`.
    pub fn draw(&self, delta: f64, index: usize) -> Result<Instance> {
        let field = self.prior.field();
        let channel = channel_in(Arc::clone(&self.channel), field)?;
        let plan = PlanModel::of(&*self.prior, &*channel, self.ensemble)?
            .map(|model| Ensemble::plan(model.at(&self.coupling, delta).splits as f64));
        let mut design = design(
            &coupling_for(&*self.prior, &self.coupling),
            plan.unwrap_or(self.ensemble.in_field(field))?,
            self.n,
            delta,
            0,
        )?;
        let seed = derive_seed(
            derive_seed(self.seed, design.layout.m() as u64),
            index as u64,
        );
        design.seed = Draw::Matrix.seed(seed);
        let precision = precision_for(&design.layout, &*self.estimator.input, &self.options);
        let (map, x) = rayon::join(
            || DesignMap::new(design, precision),
            || (self.prior).draw(&mut Draw::Signal.rng(seed), self.n * self.columns()),
        );
        let map = map?;
        let channel = at_power(&channel, self.prior.power() / map.design().layout.delta())?;
        let y = match self.columns() {
            1 => observe(&map, &*channel, &x, seed)?,
            count => observe_each(&map, &*channel, (&x, count), seed)?,
        };
        let options = Options {
            seed: Draw::Start.seed(seed),
            ..self.options.clone()
        };
        Ok(Instance {
            index,
            map,
            x,
            y,
            options,
        })
    }

    /// ‖`estimate` − `x`‖² for each entry, up to the global sign or phase where the model cannot
    /// tell it.
    pub fn mse<'a>(&self, estimate: impl Into<Values<'a>>, x: impl Into<Values<'a>>) -> f64 {
        let is_blind = self.prior.is_symmetric() && self.channel.is_symmetric();
        let (estimate, x, count) = (estimate.into(), x.into(), self.columns());
        if count == 1 {
            return amp::mean_squared_error(estimate, x, is_blind);
        }
        let column = |all: &Values<'_>, index: usize| {
            let numbers = all.numbers();
            let own = numbers
                .chunks(all.field().width())
                .skip(index)
                .step_by(count);
            Values::vector(all.field(), own.flatten().copied().collect())
        };
        let errors = (0..count).map(|index| {
            amp::mean_squared_error(column(&estimate, index), column(&x, index), is_blind)
        });
        errors.sum::<f64>() / count as f64
    }

    /// The wrong entries or sections, up to the global sign or phase where the model cannot tell it.
    fn errors(&self, estimate: &Values<'_>, x: &Values<'_>) -> Option<usize> {
        if !(self.prior.is_symmetric() && self.channel.is_symmetric()) {
            return self.prior.errors(estimate, x);
        }
        let (values, truth) = (estimate.complex(), x.complex());
        let turn = Complex64::cis(
            values
                .iter()
                .zip(&truth)
                .map(|(own, x)| own.conj() * x)
                .sum::<Complex64>()
                .arg(),
        );
        let turned = values.iter().flat_map(|own| {
            [(own * turn).re, (own * turn).im]
                .into_iter()
                .take(x.field().width())
        });
        self.prior
            .errors(&Values::vector(x.field(), turned.collect()), x)
    }

    /// The signals that a trial draws, which share one support.
    fn columns(&self) -> usize {
        if let Structure::Joint(count) = self.prior.structure() {
            count
        } else {
            1
        }
    }

    /// Runs trial `index` at `delta`.
    pub fn trial(&self, delta: f64, index: usize, progress: &dyn Progress) -> Result<Trial> {
        self.solve(self.draw(delta, index)?, progress)
    }

    /// The solver's result on what a trial has drawn, while `observer` watches.
    pub fn recover(&self, instance: &Instance, observer: &mut Observer<'_>) -> Result<Solution> {
        let (layout, y) = (&instance.map.design().layout, &instance.y);
        let recovery = Recovery::with_map(&instance.map).estimator(
            &self
                .estimator
                .at_power(self.prior.power() / layout.delta())?,
        );
        let recovery = recovery.options(instance.options.clone());
        if self.columns() == 1 {
            return Ok(recovery.solve_all(y, observer)?.runs.remove(0));
        }
        let table = Values::from_numbers(
            y.field(),
            (layout.m(), self.columns()),
            y.numbers().into_owned(),
        );
        let mut solutions = recovery.solve_all(table, observer)?;
        let (estimate, variances) = (solutions.estimates().into_vector(), solutions.variances());
        Ok(Solution {
            estimate,
            estimated_mse: variances.mean().unwrap_or(0.0),
            variances: variances.into_iter().collect(),
            ..solutions.runs.remove(0)
        })
    }

    /// Solves what a trial has drawn.
    pub fn solve(&self, instance: Instance, progress: &dyn Progress) -> Result<Trial> {
        let solution = self.recover(&instance, &mut |_| poll(progress))?;
        progress.advance();
        let (mse, errors) = rayon::join(
            || self.mse(&solution.estimate, &instance.x),
            || self.errors(&solution.estimate, &instance.x),
        );
        Ok(Trial {
            index: instance.index,
            mse,
            errors,
            estimated_mse: solution.estimated_mse,
            status: solution.status,
            iterations: solution.iterations,
        })
    }
}
