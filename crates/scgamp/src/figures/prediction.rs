use scgamp_plot::{Figure, Panel, Series};

use super::parts::{error_panel, gamp_name, model_caption, mse_axis};
use crate::{PlanModel, PredictedPoint, Prediction, Predictor};

impl PlanModel<'_> {
    /// The rates of error against δ; or for one δ, the error against the iteration.
    pub fn figure(&self, prediction: &Prediction) -> Figure {
        let curve = |name: &str, rate: fn(&PredictedPoint) -> Option<f64>| {
            Series::line(
                name,
                prediction
                    .points
                    .iter()
                    .filter_map(|point| Some((point.delta, rate(point)?))),
            )
        };
        let panel = match &prediction.points[..] {
            [point] => {
                Panel::new("Iteration", mse_axis(point.trace.iter().copied())).series(Series::line(
                    "Belief propagation",
                    (0..).map(f64::from).zip(point.trace.iter().copied()),
                ))
            }
            _ => Panel::new("Tests for each sample, δ", scgamp_plot::Axis::log("Rate"))
                .series(curve("False negatives", |point| point.false_negative_rate))
                .series(curve("False positives", |point| point.false_positive_rate)),
        };
        Figure::new(panel).caption(format!(
            "Density evolution, at a prevalence of {} and for {}.",
            self.prevalence,
            self.channel.spec()
        ))
    }
}

impl Predictor<'_> {
    /// Error against δ; or for one δ, against the iteration, beside the decoding wave.
    pub fn figure(&self, prediction: &Prediction) -> Figure {
        let caption = model_caption(self.theory, self.mse_floor);
        let name = gamp_name(self.coupling);
        let [point] = &prediction.points[..] else {
            let curve = |error: fn(&PredictedPoint) -> f64| {
                let points = prediction.points.iter();
                points.map(|point| (point.delta, error(point))).collect()
            };
            let panel = error_panel(
                vec![(name, curve(|point| point.mse))],
                curve(|point| point.mmse),
            );
            return Figure::new(panel).caption(caption);
        };
        let steps = (0..).map(f64::from).zip(point.trace.iter().copied());
        let descent = Panel::new("Iteration", mse_axis(point.trace.iter().copied()))
            .series(Series::line(name, steps))
            .horizontal(point.mmse, "MMSE");
        let has_wave = point.block_trace.nrows() > 0 && point.block_trace.ncols() > 1;
        let panels = [descent]
            .into_iter()
            .chain(has_wave.then(|| wave_panel(point)));
        Figure::grid(1 + usize::from(has_wave), panels)
            .caption(format!("{caption} δ = {}.", point.delta))
    }
}

/// The blocks' errors at a few iterations, spread over the part of the run that moves.
fn wave_panel(point: &PredictedPoint) -> Panel {
    const SNAPSHOTS: usize = 6;
    let (first, last) = (point.trace[0], point.trace[point.trace.len() - 1]);
    let is_moving = |error: &f64| (error - last).abs() > 1e-3 * (first - last).abs();
    let end = point
        .trace
        .iter()
        .rposition(is_moving)
        .map_or(0, |moving| moving + 1);
    let mut iterations: Vec<_> = (1..=SNAPSHOTS)
        .map(|k| (k * end).div_ceil(SNAPSHOTS))
        .collect();
    iterations.dedup();
    let profile = |iteration: usize| {
        let blocks = (1..)
            .map(f64::from)
            .zip(point.block_trace.row(iteration).into_iter().copied());
        Series::line(format!("t = {iteration}"), blocks).shade(iteration as f64 / end.max(1) as f64)
    };
    Panel::new("Column block", "MSE").all_series(iterations.into_iter().map(profile))
}
