//! The error of the posterior mean at small n, beside the limit that the potential gives.

use scgamp::figures::{DELTA_AXIS, mmse_series};
use scgamp::plot::{Figure, Panel, Series};
use scgamp::{Coupling, Curves, Ensemble, Experiment, Result};

use super::Settings;
use super::models::Model;

const MODEL: Model = Model {
    prior: "two-point:p=0.5",
    channel: "linear:noise-var=0.1",
    mse_floor: 0.0,
    words: "y = Ax + N(0, 0.1), where X is +1 or −1",
};
/// So small that the solver samples them, and that its chains mix at every δ.
const SIZES: [usize; 3] = [8, 16, 32];
/// Each point has this many unknowns for each trial that was asked for, so that all are as accurate.
const UNKNOWNS: usize = 64;

pub fn figure(settings: &Settings) -> Result<Figure> {
    let theory = MODEL.theory()?;
    let curves = Curves {
        theory: &theory,
        range: (0.1, 1.3),
        mse_floor: 0.0,
    };
    let mut panel = Panel::new(DELTA_AXIS, "MSE").series(mmse_series(curves.mmse()?));
    let deltas = settings.thinned(&[0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1.0, 1.25]);
    for n in SIZES {
        let experiment = Experiment {
            ensemble: Ensemble::Gaussian,
            ..settings.experiment(&theory, &Coupling::iid(), n)
        };
        let points = experiment
            .run_trials(&deltas, settings.trials * UNKNOWNS / n, settings)?
            .points;
        let errors = points
            .iter()
            .map(|point| (point.delta, point.mean(|trial| trial.mse)));
        panel =
            panel.series(Series::markers(format!("n = {n}"), errors.collect::<Vec<_>>()).solid());
    }
    let caption = format!(
        "{}. Markers: the mean error of the sampled posterior mean on Gaussian matrices, over {} unknowns at each point. Line: the global minimum of the potential.",
        MODEL.words,
        settings.trials * UNKNOWNS
    );
    Ok(Figure::new(panel)
        .title("The MMSE approaches its limit as n grows")
        .caption(caption))
}
