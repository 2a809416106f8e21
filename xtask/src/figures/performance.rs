//! Error against δ for iid and coupled designs, by state evolution and in trials.

use scgamp::figures::{DELTA_AXIS, mmse_series};
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{Coupling, Curves, Result};

use super::Settings;
use super::models::{Model, PHASE_RETRIEVAL, RELU, band};

/// An iid trial has as many unknowns as this many blocks.
const IID_BLOCKS: usize = 40;

pub fn phase_retrieval(settings: &Settings) -> Result<Figure> {
    let deltas: [&[f64]; 3] = [
        &[0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.76, 0.8, 0.85, 0.9, 0.95],
        &[0.15, 0.25, 0.35, 0.45, 0.49, 0.56, 0.62, 0.7],
        &[0.22, 0.32, 0.38, 0.44, 0.5],
    ];
    figure(settings, &PHASE_RETRIEVAL, "Phase retrieval", 1.0, deltas)
}

pub fn relu(settings: &Settings) -> Result<Figure> {
    let deltas: [&[f64]; 3] = [
        &[
            0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.05, 1.1, 1.15,
        ],
        &[0.15, 0.25, 0.35, 0.45, 0.55, 0.64, 0.74, 0.82, 0.9],
        &[0.32, 0.42, 0.51, 0.6, 0.66],
    ];
    figure(settings, &RELU, "ReLU", 1.2, deltas)
}

/// `deltas` are those of the trials on the iid, the (6, 40) and the (20, 200) design.
fn figure(
    settings: &Settings,
    model: &Model,
    title: &str,
    last_delta: f64,
    deltas: [&[f64]; 3],
) -> Result<Figure> {
    let theory = model.theory()?;
    let curves = Curves {
        theory: &theory,
        range: (0.1, last_delta),
        mse_floor: model.mse_floor,
    };
    let designs = [
        ("iid", Coupling::iid(), IID_BLOCKS),
        ("(ω, Λ) = (6, 40)", band(6, 40)?, 40),
        ("(ω, Λ) = (20, 200)", band(20, 200)?, 200),
    ];
    let mut panel = Panel::new(Axis::linear(DELTA_AXIS).range(0.1, last_delta), "MSE");
    for ((name, coupling, blocks), deltas) in designs.into_iter().zip(deltas) {
        let experiment = settings.experiment(&theory, &coupling, blocks * settings.block_size());
        let deltas = settings.thinned(deltas);
        panel = panel
            .series(Series::line(name, curves.gamp(&coupling)?))
            .series(
                experiment
                    .run_trials(&deltas, settings.trials, settings)?
                    .series(name),
            );
    }
    let caption = format!(
        "{} Lines: state evolution of Bayes GAMP. Markers: mean of {} trials on the {} ensemble, with {} unknowns a block \
         (n = {} for iid). Bars show one standard deviation, within the range of the trials.",
        model.caption(),
        settings.trials,
        settings.ensemble,
        settings.block_size(),
        IID_BLOCKS * settings.block_size()
    );
    Ok(Figure::new(panel.series(mmse_series(curves.mmse()?)))
        .title(title)
        .caption(caption))
}
