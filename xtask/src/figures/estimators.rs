//! Bayes GAMP and SC-GAMP beside estimators that do not know the prior.

use rayon::prelude::*;
use scgamp::figures::DELTA_AXIS;
use scgamp::glm_core::simd::dot;
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{
    Coupling, Curves, Estimator, Experiment, Instance, Progress, Result, Theory, parse_denoiser,
};

use super::Settings;
use super::baselines::{alternating_minimisation, gradient_descent, spectral};
use super::models::{Model, PHASE_RETRIEVAL, band};

const SPARSE: Model = Model {
    prior: "bernoulli-gaussian:p=0.1",
    channel: "linear:noise-var=1e-4",
    mse_floor: 0.0,
    words: "y = Ax + N(0, 10^{−4}), where X is N(0, 1) with probability 0.1, else 0",
};
/// The penalties among which soft thresholding may choose at each δ.
const PENALTIES: [f64; 4] = [30.0, 100.0, 300.0, 1000.0];
/// A trial has as many unknowns as this many blocks.
const BLOCKS: usize = 8;

pub fn figure(settings: &Settings) -> Result<Figure> {
    let panels = [phase_retrieval(settings)?, linear(settings)?];
    Ok(Figure::grid(2, panels).title("Estimators compared").caption(format!(
        "Left: {}. Each of the three other estimates is given its best scale, and the two descents start from the spectral one. \
         Right: {}; soft thresholding gets the best of four penalties. Plain lines: state evolution. \
         Markers: mean of {} trials on iid {} designs with n = {}.",
        PHASE_RETRIEVAL.words, SPARSE.words, settings.trials, settings.ensemble, BLOCKS * settings.block_size()
    )))
}

fn iid_trials(settings: &Settings, theory: &Theory) -> Experiment {
    settings.experiment(theory, &Coupling::iid(), BLOCKS * settings.block_size())
}

fn with_gamp(panel: Panel, theory: &Theory, range: (f64, f64)) -> Result<Panel> {
    let curves = Curves {
        theory,
        range,
        mse_floor: 0.0,
    };
    Ok(panel
        .series(Series::line("Bayes GAMP", curves.gamp(&Coupling::iid())?))
        .series(Series::line(
            "SC-GAMP, (6, 40)",
            curves.gamp(&band(6, 40)?)?,
        ))
        .legend_below())
}

fn phase_retrieval(settings: &Settings) -> Result<Panel> {
    const NAMES: [&str; 3] = ["Spectral", "Gradient descent", "Alternating minimisation"];
    let theory = PHASE_RETRIEVAL.theory()?;
    let experiment = iid_trials(settings, &theory);
    let errors = |delta: f64, index: usize| -> Result<[f64; 3]> {
        let Instance { map, x, y, .. } = experiment.draw(delta, index)?;
        let (operator, x, y) = (map.operator(), x.numbers(), y.numbers());
        let start = spectral(operator, &y)?;
        let descended = gradient_descent(operator, &y, start.clone())?;
        let alternated = alternating_minimisation(operator, &y, start.clone())?;
        settings.advance();
        let error = |v: Vec<f64>| {
            (dot(&x, &x) - dot(&x, &v).powi(2) / dot(&v, &v)).max(0.0) / x.len() as f64
        };
        Ok([start, descended, alternated].map(error))
    };
    let deltas = settings.thinned(&[0.3, 0.6, 0.9, 1.2, 1.5, 1.8, 2.0, 2.2, 2.4, 2.6, 3.0]);
    settings.begin("baselines", deltas.len() * settings.trials);
    let mut curves = [const { Vec::new() }; 3];
    for delta in deltas {
        let trials = (0..settings.trials)
            .into_par_iter()
            .map(|index| errors(delta, index));
        let trials = trials.collect::<Result<Vec<_>>>()?;
        for (method, curve) in curves.iter_mut().enumerate() {
            let total: f64 = trials.iter().map(|errors| errors[method]).sum();
            curve.push((delta, total / trials.len() as f64));
        }
    }
    let panel = with_gamp(
        Panel::new(DELTA_AXIS, "MSE").title("Phase retrieval"),
        &theory,
        (0.1, 3.0),
    )?;
    let series = NAMES
        .into_iter()
        .zip(curves)
        .map(|(name, curve)| Series::markers(name, curve).solid());
    Ok(panel.all_series(series))
}

fn linear(settings: &Settings) -> Result<Panel> {
    let theory = SPARSE.theory()?;
    let mean_error = |penalty: f64, delta: f64, trials: usize, seed: u64| -> Result<f64> {
        let input = parse_denoiser(&format!("soft-threshold:lambda={penalty}"))?;
        let experiment = Experiment {
            estimator: Estimator::with_denoiser(input, theory.channel().clone()),
            seed,
            ..iid_trials(settings, &theory)
        };
        Ok(experiment.run_trials(&[delta], trials, settings)?.points[0].mean(|trial| trial.mse))
    };
    let mut curve = Vec::new();
    for delta in settings.thinned(&[0.1, 0.15, 0.2, 0.25, 0.3, 0.33, 0.36, 0.4, 0.45, 0.5, 0.6]) {
        let mut best = (f64::INFINITY, PENALTIES[0]);
        for penalty in PENALTIES {
            let error = mean_error(penalty, delta, 2, 1)?;
            if error < best.0 {
                best = (error, penalty);
            }
        }
        curve.push((delta, mean_error(best.1, delta, settings.trials, 0)?));
    }
    let panel = Panel::new(DELTA_AXIS, Axis::log("MSE")).title("Sparse linear model");
    Ok(with_gamp(panel, &theory, (0.1, 0.6))?.series(
        Series::markers("Soft-threshold AMP", curve)
            .solid()
            .colour(5),
    ))
}
