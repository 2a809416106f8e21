//! What the driver needs of an algorithm.

use glm_core::learning::Predictions;
use glm_core::{Field, Level};
use ndarray::Array2;

use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::{MethodKind, Result};

/// The mathematics of one algorithm on one y. Damping, learning, stopping and the diagnosis are the
/// driver's.
pub(crate) trait Method: Sized + Send + Sync {
    /// The share of each new message that is taken at first; 1 is no damping.
    const FIRST_STEP: f64;
    /// Whether it takes the matrix's columns for Gaussian vectors.
    const HAS_GAUSSIAN_COLUMNS: bool = false;

    /// Whether it gives the posterior itself, over the learned parameters too. The driver then
    /// learns nothing, and adds nothing to the error.
    const IS_EXACT: bool = false;

    /// Whether a step weighs the runs of all classes against each other.
    const JOINS_CLASSES: bool = false;

    fn kind(&self) -> MethodKind;

    /// Brings the predictions up to date before a step, if the last step has not.
    fn predict(&mut self, _problem: &Problem<'_>) -> Result<()> {
        Ok(())
    }

    /// Runs one iteration of each of several runs on the same operator.
    fn step(runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>>;

    /// Goes back to the start.
    fn restart(&mut self, problem: &Problem<'_>) -> Result<()>;

    fn belief(&self, problem: &Problem<'_>) -> Belief;

    /// The estimated MSE of each column block.
    fn block_mse(&self) -> Vec<f64>;

    /// Each measurement's prediction from the others.
    fn rows(&self) -> &[Row];

    /// The same as one list, for a real signal.
    fn predictions(&self, problem: &Problem<'_>) -> Predictions {
        let rows = self.rows();
        let taus = rows
            .iter()
            .flat_map(|row| (0..row.slopes.len()).map(|place| row.level().at(place)));
        Predictions {
            p: rows.iter().flat_map(|row| &row.p).copied().collect(),
            tau: taus.collect(),
            y: problem.y.to_vec(),
        }
    }

    /// What the measurements say of each column block.
    fn observations(&self) -> Vec<Observed<'_>>;

    /// The share that is taken of a step of a learned intercept, where the predictions magnify its error.
    fn intercept_step(&self) -> f64 {
        1.0
    }

    /// Hears that learning has changed the model.
    fn note_change(&mut self, _problem: &Problem<'_>, _part: Part) {}

    /// Puts any parameters that it has learned itself into the model.
    fn adopt_parameters(&self, _model: &mut Model) -> Result<()> {
        Ok(())
    }

    /// Leaves a state of rest for a likelier one, if it knows of any.
    fn repair(&mut self, _problem: &Problem<'_>) -> Result<bool> {
        Ok(false)
    }

    /// Examines a state of rest.
    fn check(&self, problem: &Problem<'_>) -> Result<Check>;
}

/// A run that is about to take a step.
pub(crate) struct Stepping<'a, M> {
    pub method: &'a mut M,
    pub problem: &'a Problem<'a>,
    /// The share of each new message that is taken.
    pub step: f64,
}

/// How a step went.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub mse: f64,
    /// That of the best column block.
    pub least_mse: f64,
    /// The largest mean of |x̂|² in a block; not finite after a blow-up.
    pub energy: f64,
    /// The largest [`drift`] of a block.
    pub drift: f64,
    /// The share of the blocks that were updated.
    pub swept: f64,
    /// Any measure of how far y lies from its predictions.
    pub misfit: f64,
    /// Whether the step was a mixture of earlier ones.
    pub is_mixed: bool,
}

impl Reading {
    /// That of a single block at rest.
    pub fn of_block(mse: f64, energy: f64) -> Self {
        Self {
            mse,
            least_mse: mse,
            energy,
            drift: 0.0,
            swept: 1.0,
            misfit: mse,
            is_mixed: false,
        }
    }
}

/// An estimate with more than this share of Var X as its error says next to nothing.
pub(crate) const LOST: f64 = 0.8;

/// How far r has drifted, from its squared `movement` in units of its noise and from f·Var X.
pub(crate) fn drift(movement: f64, clarity: f64) -> f64 {
    /// Errors below this share of Var X count for less, so that exact recovery settles.
    const NEGLIGIBLE: f64 = 1e-6;
    (movement / (1.0 + NEGLIGIBLE * clarity.abs())).sqrt()
}

/// What a method holds of the signal, in the user's order.
#[derive(Clone)]
pub(crate) struct Belief {
    pub estimate: Vec<f64>,
    pub variances: Vec<f64>,
    pub mse: f64,
    /// Each entry's chance of each of the prior's components, if the method has them.
    pub chances: Option<Array2<f64>>,
    /// An intercept of the method's own, beside any that the channel holds. Predictions include it.
    pub intercept: f64,
    /// See [`Posterior::errors`](crate::Posterior::errors).
    pub errors: Option<Array2<f64>>,
}

/// A column block's entries, each under the weight exp(rx − fx²/2).
pub(crate) struct Observed<'a> {
    pub r: &'a [f64],
    pub f: Level<'a>,
    /// The block's mean of |x̂|², and its estimated MSE.
    pub energy: f64,
    pub mse: f64,
}

/// A part of the model.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Prior,
    Channel,
}

/// What a method finds when it examines itself.
pub(crate) struct Check {
    /// The z-score by which y lies further from its predictions than a generous reading of the
    /// estimated error allows.
    pub objection: f64,
    /// The factor by which y shows the variances to be too small, within that allowance.
    pub inflation: f64,
    /// What a doubt that the variances leave out adds to the MSE.
    pub added_mse: f64,
    /// Why the state is no true fixed point, if it is none.
    pub flaw: Option<&'static str>,
}

impl Belief {
    pub fn new(estimate: Vec<f64>, variances: Vec<f64>, mse: f64) -> Self {
        Self {
            estimate,
            variances,
            mse,
            chances: None,
            intercept: 0.0,
            errors: None,
        }
    }

    pub fn field(&self) -> Field {
        match self.estimate.len() > self.variances.len() {
            true => Field::Complex,
            false => Field::Real,
        }
    }
}
