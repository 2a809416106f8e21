//! Trials drawn over state evolution.

use std::sync::Arc;

use glm_core::{Channel, Prior, parse_channel, parse_prior};
use sc_design::Coupling;
use scgamp_plot::{Figure, Panel, Series};

use super::parts::{DELTA_AXIS, error_panel, gamp_name};
use crate::{Curves, Experiment, Point, Result, Simulation, theory_for};

impl Experiment {
    /// [`Simulation::figure`] for any model, a user's own included.
    pub fn figure(&self, simulation: &Simulation) -> Result<Figure> {
        simulation.draw(
            Ok((Arc::clone(&self.prior), Arc::clone(&self.channel))),
            &self.coupling,
        )
    }
}

impl Simulation {
    /// The trials, over state evolution if the prior and the channel have specs.
    pub fn figure(&self) -> Result<Figure> {
        let model = || {
            Ok((
                parse_prior(&self.setup.prior)?,
                parse_channel(&self.setup.channel)?,
            ))
        };
        self.draw(
            model().map_err(|_: glm_core::Error| {
                crate::Error::Invalid("the model is a user's own".into())
            }),
            &self.setup.coupling()?,
        )
    }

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

    /// The values of δ, with a margin.
    fn range(&self) -> (f64, f64) {
        let deltas = || self.points.iter().map(|point| point.delta);
        let (low, high) = (
            deltas().fold(f64::MAX, f64::min),
            deltas().fold(0.0, f64::max),
        );
        let margin = if low < high {
            0.03 * (high - low)
        } else {
            0.3 * low
        };
        ((low - margin).max(0.5 * low), high + margin)
    }

    fn draw(
        &self,
        model: Result<(Arc<dyn Prior>, Arc<dyn Channel>)>,
        coupling: &Coupling,
    ) -> Result<Figure> {
        let (setup, points) = (&self.setup, &self.points);
        let name = format!("{}, state evolution", gamp_name(coupling));
        let has_curve = setup.runs_bayes_to_its_end();
        let middle = points
            .get(points.len() / 2)
            .map(|point| coupling.layout(point.m, setup.n));
        let (ensemble, layout) = (setup.ensemble.parse()?, middle.transpose()?);
        let theory = model
            .and_then(|(prior, channel)| theory_for(&prior, &channel, ensemble, layout.as_ref()));
        let over_theory = theory.and_then(|theory| {
            let curves = Curves {
                theory: &theory,
                range: self.range(),
                mse_floor: 0.0,
            };
            let line = has_curve.then(|| curves.gamp(coupling)).transpose()?;
            let lines = line.map(|line| (&*name, line)).into_iter().collect();
            Ok(error_panel(lines, curves.mmse()?))
        });
        // The trials stand without the curves.
        let (mut panel, remark) = match over_theory {
            Ok(panel) => (panel, String::new()),
            Err(cause) => (
                Panel::new(DELTA_AXIS, "MSE"),
                format!(" No curves: {cause}."),
            ),
        };
        if !has_curve && self.no_prediction.is_none() {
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
            .series(self.series("Mean of trials").colour(1));
        Ok(Figure::new(panel).caption(format!(
            "Prior {}, channel {}. n = {}, {} ensemble. Bars show one standard deviation, within the range of the trials.{remark}",
            setup.prior, setup.channel, setup.n, setup.ensemble
        )))
    }
}
