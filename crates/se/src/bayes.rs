//! State evolution of Bayes GAMP.

use std::ops::ControlFlow;

use ndarray::{Array1, ArrayView1};
use sc_design::Coupling;

use crate::error::require_delta;
use crate::recursion::{Graph, Observer, Rule, show};
use crate::theory::NEGLIGIBLE;
use crate::{Limits, Outcome, Result, Theory};

/// A column block holds its error ψ, and a row block its precision F.
impl Rule<1, 1> for Theory {
    #[inline]
    fn row(&self, [tau]: [f64; 1], gain: f64) -> Result<[f64; 1]> {
        let tau = tau.max(0.01 * NEGLIGIBLE * gain * self.variance());
        Ok([self.precision.at(tau, gain * self.mmse.power)?])
    }

    #[inline]
    fn column(&self, [snr]: [f64; 1]) -> Result<[f64; 1]> {
        let error = self.mmse.at(snr)?;
        Ok([if error < NEGLIGIBLE * self.variance() {
            0.0
        } else {
            error
        }])
    }

    /// A symmetric problem leaves Var X by steps that are large only beside what it has gained.
    #[inline]
    fn column_scale(&self, [error]: [f64; 1]) -> [f64; 1] {
        [error.min(self.mmse.power - error)]
    }
}

impl Theory {
    /// Runs the state evolution of Bayes GAMP on a design at the rate `delta`.
    pub fn evolve(&self, coupling: &Coupling, delta: f64, limits: &Limits) -> Result<Outcome> {
        self.run(coupling, delta, limits, None)
    }

    /// [`evolve`](Self::evolve), showing `observer` the error of each column block at the start
    /// and after each iteration. It may interrupt the run.
    pub fn trace(
        &self,
        coupling: &Coupling,
        delta: f64,
        limits: &Limits,
        mut observer: impl FnMut(ArrayView1<'_, f64>) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        show(
            &mut observer,
            Array1::from_elem(coupling.base().column_count(), self.variance()),
        )?;
        self.run(coupling, delta, limits, Some(&mut observer))
    }

    fn run(
        &self,
        coupling: &Coupling,
        delta: f64,
        limits: &Limits,
        observer: Observer<'_>,
    ) -> Result<Outcome> {
        require_delta(delta)?;
        Graph::new(coupling, delta)?.run(self, [self.start()], limits, &self.interrupt, observer)
    }
}
