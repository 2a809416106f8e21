//! Complex phase retrieval on Fourier designs, and group testing on pools.

use scgamp::figures::DELTA_AXIS;
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{
    Coupling, Curves, Ensemble, Experiment, Predictor, Result, Theory, parse_channel, parse_prior,
};

use super::Settings;
use super::models::band;

const IID: &str = "iid";
const BAND: &str = "(ω, Λ) = (6, 40)";
/// A trial has as many unknowns as this many blocks.
const BLOCKS: usize = 40;

fn theory(prior: &str, channel: &str) -> Result<Theory> {
    Ok(Theory::new(parse_prior(prior)?, parse_channel(channel)?)?)
}

/// State evolution over `range`, and trials at the given values of δ for each design.
fn error_panel(
    settings: &Settings,
    (theory, ensemble): (&Theory, Ensemble),
    range: (f64, f64),
    designs: &[(&str, Coupling, &[f64])],
) -> Result<Panel> {
    let curves = Curves {
        theory,
        range,
        mse_floor: 0.0,
    };
    let mut panel = Panel::new(Axis::linear(DELTA_AXIS).range(range.0, range.1), "MSE");
    for (name, coupling, deltas) in designs {
        let experiment = Experiment {
            ensemble,
            ..settings.experiment(theory, coupling, BLOCKS * settings.block_size())
        };
        let trials = experiment.run_trials(&settings.thinned(deltas), settings.trials, settings)?;
        panel = panel
            .series(Series::line(*name, curves.gamp(coupling)?))
            .series(trials.series(name));
    }
    Ok(panel)
}

fn trials_caption(settings: &Settings, ensemble: Ensemble) -> String {
    let (trials, n) = (settings.trials, BLOCKS * settings.block_size());
    format!(
        "Lines: state evolution. Markers: mean and standard deviation of {trials} trials on the {ensemble} ensemble, with n = {n}."
    )
}

pub fn complex_phase_retrieval(settings: &Settings) -> Result<Figure> {
    let dense = error_panel(
        settings,
        (
            &theory("complex-gaussian", "phase-retrieval")?,
            Ensemble::Fourier,
        ),
        (0.5, 2.5),
        &[(
            IID,
            Coupling::iid(),
            &[0.7, 1.2, 1.4, 1.6, 1.8, 1.95, 2.2, 2.4],
        )],
    )?;
    let sparse = error_panel(
        settings,
        (
            &theory("complex-bernoulli-gaussian:p=0.2,var=5", "phase-retrieval")?,
            Ensemble::Fourier,
        ),
        (0.4, 1.4),
        &[
            (IID, Coupling::iid(), &[0.6, 0.8, 0.95, 1.15, 1.3]),
            (BAND, band(6, 40)?, &[0.5, 0.6, 0.75, 0.85, 1.0]),
        ],
    )?;
    let panels = [
        dense.title("Gaussian signal"),
        sparse.title("20% of the entries not 0"),
    ];
    Ok(Figure::grid(2, panels)
        .title("Complex phase retrieval")
        .caption(format!(
            "y = |Ax|^{{2}} with E|X|^{{2}} = 1. Errors are up to the global phase. {}",
            trials_caption(settings, Ensemble::Fourier)
        )))
}

pub fn group_testing(settings: &Settings) -> Result<Figure> {
    let (theory, range) = (theory("bernoulli:p=0.3", "linear")?, (0.05, 0.5));
    let designs: [(_, _, &[f64]); 2] = [
        (
            IID,
            Coupling::iid(),
            &[0.1, 0.2, 0.3, 0.36, 0.4, 0.45, 0.48],
        ),
        (BAND, band(6, 40)?, &[0.15, 0.22, 0.28, 0.32, 0.36, 0.42]),
    ];
    let errors = error_panel(settings, (&theory, Ensemble::Pooling), range, &designs)?;
    let deltas: Vec<_> = (0..=180)
        .map(|k| range.0 + (range.1 - range.0) * f64::from(k) / 180.0)
        .collect();
    let mut rates = Panel::new(
        Axis::linear(DELTA_AXIS).range(range.0, range.1),
        "Predicted rate",
    );
    for (colour, (name, coupling, _)) in designs.iter().enumerate() {
        let predictor = Predictor {
            keep_blocks: false,
            ..Predictor::new(&theory, coupling)
        };
        let points = predictor.predict(&deltas, settings)?.points;
        let missed = points
            .iter()
            .filter_map(|point| Some((point.delta, point.false_negative_rate?)));
        let accused = points
            .iter()
            .filter_map(|point| Some((point.delta, point.false_positive_rate?)));
        rates = rates
            .series(Series::line(format!("False negatives, {name}"), missed).colour(colour))
            .series(
                Series::line(format!("False positives, {name}"), accused)
                    .colour(colour)
                    .dashed(),
            );
    }
    Ok(
        Figure::grid(2, [errors.legend_below(), rates.legend_below()])
            .title("Quantitative group testing")
            .caption(format!(
                "30% of the items are defective, and each test counts those in its pool. {}",
                trials_caption(settings, Ensemble::Pooling)
            )),
    )
}
