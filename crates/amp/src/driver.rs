use std::ops::ControlFlow;

use glm_core::Estimator;
use sensing::Operator;

use crate::problem::Problem;
use crate::row::Row;
use crate::{Error, Gamp, Options, Result, Solution};

/// An iteration that can be stepped and looked at.
pub trait Solver {
    /// Runs one iteration, and tells whether the run is over.
    fn step(&mut self) -> Result<ControlFlow<()>>;

    /// The iterations run so far.
    fn iterations(&self) -> usize;

    /// The current x̂, in the user's order.
    fn estimate(&self) -> Vec<f64>;

    /// The estimated MSE of each column block.
    fn block_mse(&self) -> Vec<f64>;

    /// The estimated MSE of the whole signal.
    fn estimated_mse(&self) -> f64;

    /// The result so far, with a verdict on it.
    fn solution(&self) -> Result<Solution>;
}

/// A solver whose runs on one matrix can be stepped together.
pub(crate) trait Run: Solver + Send + Sync + Sized {
    /// Runs one iteration of each, none of which is over.
    fn step_together(runs: &mut [&mut Self]) -> Result<()>;

    fn is_over(&self) -> bool;

    /// The model as it stands, and the latest predictions of y.
    fn state(&self) -> (&Problem<'_>, &[Row]);

    fn step_alone(&mut self) -> Result<ControlFlow<()>> {
        if !self.is_over() {
            Self::step_together(&mut [&mut *self])?;
        }
        Ok(if self.is_over() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }
}

/// Sees the solver before the first iteration and after each one, and may interrupt it.
pub type Observer<'a> = dyn FnMut(&dyn Solver) -> ControlFlow<()> + 'a;

/// Steps `solver` to its end.
pub fn run(solver: &mut dyn Solver, observer: &mut Observer<'_>) -> Result<Solution> {
    let mut over = false;
    loop {
        if observer(solver).is_break() {
            return Err(Error::Interrupted);
        }
        if over {
            return solver.solution();
        }
        over = solver.step()?.is_break();
    }
}

/// Recovers x from `y` in one call.
pub fn solve(
    operator: &dyn Operator,
    estimator: &Estimator,
    y: &[f64],
    options: &Options,
) -> Result<Solution> {
    run(
        &mut Gamp::new(operator, estimator, y, options)?,
        &mut |_| ControlFlow::Continue(()),
    )
}
