//! Trials beside state evolution.

use std::ops::ControlFlow;

use amp::Gamp;
use rayon::prelude::*;
use sc_design::Coupling;
use scgamp_plot::{Figure, Series};
use se::Theory;

use super::{Point, Simulation};
use crate::curves::{Curves, error_panel, gamp_name, model_caption};
use crate::progress::poll;
use crate::{Error, Experiment, Instance, Predictor, Progress, Result};

impl Experiment {
    /// Runs `trials` trials at each δ, and predicts their error by state evolution.
    pub fn simulate(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        let mut simulation = self.run_trials(deltas, trials, progress)?;
        progress.begin("state evolution", deltas.len());
        let predicted = self.theory().and_then(|theory| {
            simulation
                .points
                .par_iter()
                .map(|point| self.predicted_mse(&theory, point.m, progress))
                .collect::<Result<Vec<_>>>()
        });
        match predicted {
            Ok(errors) => (simulation.points.iter_mut().zip(errors))
                .for_each(|(point, mse)| point.predicted_mse = Some(mse)),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // The trials stand without it.
            Err(error) => simulation.no_prediction = Some(error.to_string()),
        }
        Ok(simulation)
    }

    fn theory(&self) -> Result<Theory> {
        Ok(Theory::new(self.prior.clone(), self.channel.clone())?)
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
        let predictor = self.predictor(theory, &coupling);
        if !(self.options.plain || predictor.is_bayes()) {
            return Err(Error::Invalid(
                "a mismatched estimator follows state evolution only in plain mode".into(),
            ));
        }
        let outcome = predictor.evolve(layout.delta(), |_| poll(progress))?;
        progress.advance();
        Ok(outcome.mse)
    }

    /// The true error of each column block in trial `index`, at the start and after each iteration.
    pub fn block_trace(&self, delta: f64, index: usize) -> Result<Vec<Vec<f64>>> {
        let Instance {
            operator,
            x,
            y,
            options,
        } = self.draw(delta, index)?;
        let (field, blocks) = (self.prior.field(), operator.layout().columns());
        let (x, mut trace) = (operator.to_block_order(&x, field), Vec::new());
        amp::run(
            &mut Gamp::new(&*operator, &self.estimator, &y, &options)?,
            &mut |solver| {
                let estimate = solver.estimate();
                let estimate = operator.to_block_order(&estimate, field);
                let spans = (0..blocks.count()).map(|block| field.span(blocks.range(block)));
                trace.push(
                    spans
                        .map(|span| self.mse(&estimate[span.clone()], &x[span]))
                        .collect(),
                );
                ControlFlow::Continue(())
            },
        )?;
        Ok(trace)
    }

    /// The trials of a simulation, drawn over state evolution.
    pub fn figure(&self, simulation: &Simulation) -> Result<Figure> {
        let (theory, points) = (self.theory()?, &simulation.points);
        let deltas = || points.iter().map(|point| point.delta);
        let (low, high) = (
            deltas().fold(f64::MAX, f64::min),
            deltas().fold(0.0, f64::max),
        );
        let margin = if low < high {
            0.03 * (high - low)
        } else {
            0.3 * low
        };
        let curves = Curves {
            theory: &theory,
            range: ((low - margin).max(0.5 * low), high + margin),
            mse_floor: 0.0,
        };
        let name = format!("{}, state evolution", gamp_name(&self.coupling));
        let has_curve = self.predictor(&theory, &self.coupling).is_bayes()
            && self.options.max_iterations.is_none();
        let lines = if has_curve {
            vec![(&*name, curves.gamp(&self.coupling)?)]
        } else {
            Vec::new()
        };
        let mut panel = error_panel(lines, curves.mmse()?);
        if !has_curve && simulation.no_prediction.is_none() {
            let predicted = points
                .iter()
                .filter_map(|point| Some((point.delta, point.predicted_mse?)));
            panel = panel.series(Series::markers(name, predicted).solid().hollow().colour(0));
        }
        let each = points
            .iter()
            .flat_map(|point| point.trials.iter().map(|trial| (point.delta, trial.mse)));
        let panel = panel
            .series(Series::markers("Single trials", each).faint().colour(1))
            .series(simulation.series("Mean of trials").colour(1));
        Ok(Figure::new(panel).caption(format!(
            "{} n = {}, {} ensemble. Bars show one standard deviation, within the range of the trials.",
            model_caption(&theory, 0.0),
            self.n,
            self.ensemble
        )))
    }
}

impl Simulation {
    /// The mean MSE at each δ, with a bar of one standard deviation that ends where the trials do.
    pub fn series(&self, name: &str) -> Series {
        let bar = |point: &Point| {
            let errors = || point.trials.iter().map(|trial| trial.mse);
            let mean = point.mean(|trial| trial.mse);
            let deviation = point.mean(|trial| (trial.mse - mean).powi(2)).sqrt();
            let low = errors().fold(mean, f64::min).max(mean - deviation);
            let high = errors().fold(mean, f64::max).min(mean + deviation);
            (point.delta, mean, low, high)
        };
        Series::error_bars(name, self.points.iter().map(bar))
    }
}
