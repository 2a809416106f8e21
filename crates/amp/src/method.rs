//! What the driver needs of an algorithm.

use glm_core::{Field, Level};

use crate::problem::Problem;
use crate::row::Row;
use crate::{MethodKind, Result};

/// The mathematics of one algorithm on one y. Damping, learning, stopping and the diagnosis are the
/// driver's.
pub(crate) trait Method: Sized + Send + Sync {
    /// The share of each new message that is taken at first; 1 is no damping.
    const FIRST_STEP: f64;

    fn kind(&self) -> MethodKind;

    /// Runs one iteration of each of several runs on the same operator.
    fn step(runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>>;

    /// Goes back to the start.
    fn restart(&mut self, problem: &Problem<'_>) -> Result<()>;

    fn belief(&self, problem: &Problem<'_>) -> Belief;

    /// The estimated MSE of each column block.
    fn block_mse(&self) -> Vec<f64>;

    /// Each measurement's prediction from the others.
    fn rows(&self) -> &[Row];

    /// What the measurements say of each column block.
    fn observations(&self) -> Vec<Observed<'_>>;

    /// Hears that learning has changed the model.
    fn note_change(&mut self, _problem: &Problem<'_>, _part: Part) {}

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
}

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
}

/// A column block's entries, each under the weight exp(rx − fx²/2).
pub(crate) struct Observed<'a> {
    pub r: &'a [f64],
    pub f: Level<'a>,
    /// The block's mean of |x̂|².
    pub energy: f64,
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
    /// What a doubt that the variances leave out adds to the MSE.
    pub added_mse: f64,
    /// Why the state is no true fixed point, if it is none.
    pub flaw: Option<&'static str>,
}

impl Belief {
    pub fn field(&self) -> Field {
        match self.estimate.len() > self.variances.len() {
            true => Field::Complex,
            false => Field::Real,
        }
    }
}
