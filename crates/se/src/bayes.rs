//! State evolution of Bayes GAMP.

use std::ops::ControlFlow;

use ndarray::{Array1, ArrayView1};
use sc_design::Coupling;

use crate::error::require_delta;
use crate::recursion::{Graph, Observer, Rule, show};
use crate::theory::NEGLIGIBLE;
use crate::{Limits, Outcome, Result, Theory};

/// A model with more noise on z than its channel has.
pub(crate) struct Bayes<'a> {
    pub theory: &'a Theory,
    pub noise: f64,
    /// The least τ, as a share of z's power.
    pub rounding: f64,
}

/// A column block holds its error ψ, and a row block its precision F.
impl Rule<1, 1> for Bayes<'_> {
    #[inline]
    fn row(&self, [tau]: [f64; 1], gain: f64) -> Result<[f64; 1]> {
        let Self {
            theory,
            noise,
            rounding,
        } = *self;
        let (power, least) = (
            gain * theory.mmse.power,
            0.01 * NEGLIGIBLE * gain * theory.variance(),
        );
        Ok([theory
            .precision
            .at(tau.max(least).max(rounding * power) + noise, power + noise)?])
    }

    #[inline]
    fn column(&self, [snr]: [f64; 1]) -> Result<[f64; 1]> {
        let error = self.theory.mmse.at(snr)?;
        Ok([if error < NEGLIGIBLE * self.theory.variance() {
            0.0
        } else {
            error
        }])
    }

    /// A symmetric problem leaves Var X by steps that are large only beside what it has gained.
    #[inline]
    fn column_scale(&self, [error]: [f64; 1]) -> [f64; 1] {
        [error.min(self.theory.mmse.power - error)]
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
        let rule = Bayes {
            theory: self,
            noise: self.excess_noise(delta)?,
            rounding: 0.0,
        };
        Graph::new(coupling, delta)?.run(&rule, [self.start()], limits, &self.interrupt, observer)
    }
}
