//! Trials beside state evolution.

use std::ops::ControlFlow;

use ndarray::Array2;
use rayon::prelude::*;
use sc_design::Coupling;
use se::Theory;
use sensing::Ensemble;

use super::Simulation;
use crate::progress::poll;
use crate::{Error, Experiment, PlanModel, Predictor, Progress, Result, estimator_for, theory_for};
use glm_core::Values;

impl Experiment {
    /// Fills in each point's prediction, or says why there is none.
    pub(super) fn add_prediction(
        &self,
        mut simulation: Simulation,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        progress.begin("state evolution", simulation.points.len());
        let predicted = match PlanModel::of(&*self.prior, &*self.channel, self.ensemble)? {
            Some(model) => {
                let deltas = Vec::from_iter(
                    simulation
                        .points
                        .iter()
                        .map(|point| point.m as f64 / self.n as f64),
                );
                let prediction = model
                    .require_own(&self.estimator)
                    .and_then(|()| model.predict(&self.coupling, &deltas, None, progress));
                prediction.map(|own| own.points.iter().map(|point| point.mse).collect())
            }
            None => {
                theory_for(&self.prior, &self.channel, self.ensemble, None).and_then(|theory| {
                    let points = simulation.points.par_iter();
                    points
                        .map(|point| self.predicted_mse(&theory, point.m, progress))
                        .collect::<Result<Vec<_>>>()
                })
            }
        };
        match predicted {
            Ok(errors) => (simulation.points.iter_mut().zip(errors))
                .for_each(|(point, mse)| point.predicted_mse = Some(mse)),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // The trials stand without it.
            Err(error) => simulation.no_prediction = Some(error.to_string()),
        }
        Ok(simulation)
    }

    /// State evolution of this experiment's estimator and iteration limit, on `coupling`.
    pub fn predictor<'a>(&self, theory: &'a Theory, coupling: &'a Coupling) -> Predictor<'a> {
        Predictor {
            estimator: self.estimator.clone(),
            max_iterations: self.options.max_iterations,
            ..Predictor::new(theory, coupling)
        }
    }

    /// The prediction for the very block sizes that `m` measurements give.
    fn predicted_mse(&self, theory: &Theory, m: usize, progress: &dyn Progress) -> Result<f64> {
        let layout = self.coupling.layout(m, self.n)?;
        let coupling = (&layout).into();
        // The noise that pools feel depends on those sizes; any other theory serves every m.
        let own = (self.ensemble == Ensemble::Pooling)
            .then(|| theory_for(&self.prior, &self.channel, self.ensemble, Some(&layout)))
            .transpose()?;
        let predictor = Predictor {
            estimator: estimator_for(self.estimator.clone(), self.ensemble, Some(&layout))?,
            ..self.predictor(own.as_ref().unwrap_or(theory), &coupling)
        };
        if !(self.options.plain || predictor.is_bayes()) {
            return Err(Error::Invalid(
                "a mismatched estimator follows state evolution only in plain mode".into(),
            ));
        }
        let outcome = predictor.evolve(layout.delta(), |_| poll(progress))?;
        progress.advance();
        Ok(outcome.mse)
    }

    /// The true error of each column block in trial `index`, with a row for the start and for each
    /// iteration.
    pub fn block_trace(&self, delta: f64, index: usize) -> Result<Array2<f64>> {
        let instance = self.draw(delta, index)?;
        let (operator, field, mut trace) =
            (instance.map.operator(), self.prior.field(), Vec::new());
        let in_blocks = |values: &Values<'_>| {
            let (numbers, blocks) = (values.numbers(), operator.layout().columns());
            let numbers = operator.to_block_order(&numbers, field);
            let block =
                |index| Values::vector(field, numbers[field.span(blocks.range(index))].to_vec());
            (0..blocks.count()).map(block).collect::<Vec<_>>()
        };
        let x = in_blocks(&instance.x);
        self.recover(&instance, &mut |run| {
            let blocks = in_blocks(&run.estimate()).into_iter().zip(&x);
            trace.extend(blocks.map(|(estimate, x)| self.mse(estimate, x)));
            ControlFlow::Continue(())
        })?;
        let shape = (trace.len() / x.len(), x.len());
        Ok(Array2::from_shape_vec(shape, trace).expect("every iteration has the same blocks"))
    }
}
