//! The first thing to run: one picture, measured without phase through two designs.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use amp::Recovery;
use glm_core::{Estimator, parse_channel, parse_prior};
use scgamp_plot::{Axis, Figure, Heatmap, Panel};
use sensing::Ensemble;
use serde::Serialize;

use crate::{Progress, Result, design, measure};

const SIDE: usize = 360;
const DELTA: f64 = 0.3;
const COUPLED: &str = "band:omega=6,lambda=40,taper=0.3";

/// How one design did.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The design's spec.
    pub design: &'static str,
    /// Pixels that round to the wrong level.
    pub wrong_pixels: usize,
    /// The true MSE.
    pub mse: f64,
    /// The solver's own estimate of it.
    pub estimated_mse: f64,
    /// The iterations run.
    pub iterations: usize,
}

/// The demo's results.
#[derive(Serialize)]
pub struct Demo {
    /// The number of pixels.
    pub n: usize,
    /// Measurements for each pixel.
    pub delta: f64,
    /// The iid design, then the coupled one.
    pub designs: [Outcome; 2],
    /// The truth, the two results and the decoding wave.
    #[serde(skip)]
    pub figure: Figure,
}

/// Five spiral arms, which cover a third of every circle.
fn spiral() -> Vec<f64> {
    let centred = |index: usize| (index as f64 + 0.5) / SIDE as f64 - 0.5;
    let level = |pixel: usize| {
        let (x, y) = (centred(pixel % SIDE), centred(pixel / SIDE));
        let turns = 5.0 * y.atan2(x) / TAU + 7.0 * x.hypot(y).sqrt();
        f64::from(turns.rem_euclid(1.0) < 1.0 / 3.0)
    };
    (0..SIDE * SIDE).map(level).collect()
}

/// Measures and recovers `x`, and returns each iteration's estimated MSE by block as well.
fn recover(spec: &'static str, x: &[f64], seed: u64) -> Result<(Outcome, Vec<f64>, Vec<f64>)> {
    let design = design(&spec.parse()?, Ensemble::default(), x.len(), DELTA, seed)?;
    let channel = parse_channel("phase-retrieval")?;
    let y = measure(&design, &*channel, ndarray::aview1(x), seed)?;
    let estimator = Estimator::bayes(parse_prior("bernoulli:p=0.333")?, channel);
    let mut wave = Vec::new();
    let recovery = Recovery::with_design(&design).estimator(&estimator);
    let solutions = recovery.solve_all(y, &mut |run| {
        wave.extend(run.block_mse());
        ControlFlow::Continue(())
    });
    let solution = solutions?.runs.remove(0);
    let estimate = solution.estimate.real()?.to_vec();
    let errors = estimate.iter().zip(x).map(|(estimate, x)| estimate - x);
    let outcome = Outcome {
        design: spec,
        wrong_pixels: errors.clone().filter(|error| error.abs() >= 0.5).count(),
        mse: errors.map(|error| error * error).sum::<f64>() / x.len() as f64,
        estimated_mse: solution.estimated_mse,
        iterations: solution.iterations,
    };
    Ok((outcome, estimate, wave))
}

/// Makes a picture, measures it through an iid and a coupled design at the same δ, and recovers both.
pub fn demo(seed: u64, progress: &dyn Progress) -> Result<Demo> {
    let x = spiral();
    progress.begin("designs", 2);
    let run = |spec| recover(spec, &x, seed).inspect(|_| progress.advance());
    let ((iid, iid_estimate, _), (coupled, coupled_estimate, wave)) = (run("iid")?, run(COUPLED)?);

    let result = |name: &str, outcome: &Outcome, estimate: Vec<f64>| {
        Panel::picture(SIDE, SIDE, estimate)
            .title(format!("{name}: {} wrong pixels", outcome.wrong_pixels))
    };
    let (steps, blocks) = (
        coupled.iterations + 1,
        wave.len() / (coupled.iterations + 1),
    );
    let by_block = (0..wave.len())
        .map(|cell| wave[cell % steps * blocks + cell / steps])
        .collect();
    let wave = Heatmap::new(blocks, steps, by_block, Axis::linear("estimated MSE"));
    let panels = [
        Panel::picture(SIDE, SIDE, x.clone()).title("The signal"),
        result("iid", &iid, iid_estimate),
        result("Coupled", &coupled, coupled_estimate),
        Panel::heatmap("iteration", "column block", wave)
            .title("The decoding wave of the coupled design")
            .span(3),
    ];
    let figure = Figure::grid(3, panels)
        .panel_size(260, 260)
        .title(format!(
            "{} pixels from {DELTA} phaseless measurements a pixel, y = (Ax)^{{2}}",
            x.len()
        ))
        .caption(format!(
            "Both designs take the same number of measurements. The coupled one is {COUPLED}."
        ));
    Ok(Demo {
        n: x.len(),
        delta: DELTA,
        designs: [iid, coupled],
        figure,
    })
}
