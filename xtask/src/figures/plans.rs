//! Yes-or-no tests on plain and coupled plans.

use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{Coupling, Ensemble, Experiment, PlanModel, Result, parse_channel, parse_prior};

use super::Settings;

const PREVALENCE: f64 = 0.01;
const SPLITS: u8 = 7;
const DELTAS: [f64; 7] = [0.08, 0.09, 0.1, 0.11, 0.12, 0.13, 0.14];

pub fn figure(settings: &Settings) -> Result<Figure> {
    let (prior, channel) = (
        parse_prior(&format!("bernoulli:p={PREVALENCE}"))?,
        parse_channel("any-positive")?,
    );
    let (n, deltas) = (200 * settings.block_size(), settings.thinned(&DELTAS));
    let model = PlanModel {
        prevalence: PREVALENCE,
        channel: &*channel,
        splits: Some(SPLITS.into()),
    };
    let bound = model.at(&Coupling::iid(), DELTAS[0]).counting_bound();
    let mut panel =
        Panel::new("Tests", Axis::log("Wrong calls")).vertical(bound * n as f64, "Counting bound");
    for (name, spec) in [
        ("Plain", "iid"),
        ("Coupled, (ω, Λ) = (2, 10)", "band:omega=2,lambda=10"),
    ] {
        let coupling: Coupling = spec.parse()?;
        let predicted = model
            .predict(&coupling, &deltas, None, settings)?
            .points
            .into_iter()
            .filter_map(|point| {
                let rate = (1.0 - PREVALENCE) * point.false_positive_rate?
                    + PREVALENCE * point.false_negative_rate?;
                Some((point.delta * n as f64, rate * n as f64))
            });
        let experiment = Experiment {
            ensemble: Ensemble::Plan { splits: SPLITS },
            ..Experiment::new(prior.clone(), channel.clone(), coupling, n)
        };
        let points = experiment
            .run_trials(&deltas, settings.trials, settings)?
            .points;
        let means = points.iter().map(|point| {
            (
                point.m as f64,
                point.mean(|trial| trial.errors.unwrap_or(0) as f64),
            )
        });
        panel = panel
            .series(Series::line(name, predicted))
            .series(Series::markers(name, means));
    }
    Ok(Figure::new(panel).caption(format!(
        "{n} samples at a prevalence of 1%, each in {SPLITS} pools, with tests that never err. Lines: density evolution. Markers: the mean of {} trials.",
        settings.trials
    )))
}
