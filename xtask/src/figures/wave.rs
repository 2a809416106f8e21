//! The decoding wave, predicted and observed.

use rayon::prelude::*;
use scgamp::ndarray::Array2;
use scgamp::plot::{Axis, Figure, Heatmap, Marker, Panel, Series};
use scgamp::{Predictor, Progress, Result, Silent};

use super::Settings;
use super::models::{PHASE_RETRIEVAL as MODEL, band};

const OMEGA: usize = 6;
const BLOCKS: usize = 40;
const DELTA: f64 = 0.6;
const ITERATIONS: usize = 70;
const SNAPSHOTS: [usize; 5] = [1, 10, 25, 40, 50];

/// The error of each block at each iteration. A run that has ended stays as it is.
fn padded(trace: &Array2<f64>) -> Vec<f64> {
    (0..=ITERATIONS)
        .flat_map(|t| trace.row(t.min(trace.nrows() - 1)).to_vec())
        .collect()
}

fn map(title: &str, errors: Vec<f64>) -> Panel {
    let bar = Axis::linear("MSE").range(0.0, 1.0);
    let heatmap =
        Heatmap::new(ITERATIONS + 1, BLOCKS, errors, bar).y_centres(0.0, ITERATIONS as f64);
    Panel::heatmap("Column block, c", "Iteration, t", heatmap).title(title)
}

pub fn figure(settings: &Settings) -> Result<Figure> {
    let (theory, coupling) = (MODEL.theory()?, band(OMEGA, BLOCKS)?);
    let prediction = Predictor::new(&theory, &coupling).predict(&[DELTA], &Silent)?;
    let predicted = padded(&prediction.points[0].block_trace);

    let mut experiment = settings.experiment(&theory, &coupling, BLOCKS * settings.block_size());
    experiment.options.max_iterations = Some(ITERATIONS);
    settings.begin("trials", settings.trials);
    let trial =
        |index| Ok(padded(&experiment.block_trace(DELTA, index)?)).inspect(|_| settings.advance());
    let trials: Vec<_> = (0..settings.trials)
        .into_par_iter()
        .map(trial)
        .collect::<Result<_>>()?;
    // The front's place differs between trials, so a mean would smear it.
    let median = |index: usize| {
        let mut errors: Vec<f64> = trials.iter().map(|trial| trial[index]).collect();
        errors.sort_by(f64::total_cmp);
        errors[(errors.len() - 1) / 2].midpoint(errors[errors.len() / 2])
    };
    let observed: Vec<f64> = (0..predicted.len()).map(median).collect();

    let mut profiles =
        Panel::new("Column block, c", "MSE").title("State evolution (lines) and trials (dots)");
    for (index, t) in SNAPSHOTS.into_iter().enumerate() {
        let profile = |errors: &[f64]| {
            (1..)
                .map(f64::from)
                .zip(errors[t * BLOCKS..][..BLOCKS].to_vec())
        };
        let (name, shade) = (
            format!("t = {t}"),
            index as f64 / (SNAPSHOTS.len() - 1) as f64,
        );
        profiles = profiles
            .series(Series::line(&name, profile(&predicted)).shade(shade))
            .series(
                Series::markers(&name, profile(&observed))
                    .marker(Marker::Circle)
                    .shade(shade),
            );
    }
    let panels = [
        profiles.span(2).legend_below(),
        map("State evolution", predicted),
        map("Trials", observed),
    ];
    Ok(Figure::grid(2, panels).title("The decoding wave").caption(format!(
        "{}. ω = {OMEGA}, C = {BLOCKS}, δ = {DELTA}, no MSE floor. Median of {} trials on the {} ensemble, with {} unknowns a block.",
        MODEL.words,
        settings.trials,
        settings.ensemble,
        settings.block_size()
    )))
}
