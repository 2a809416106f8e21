//! Success rate against δ for the iid design, the paper's band and the one that the search finds.

use scgamp::figures::DELTA_AXIS;
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::se::{Limits, Target};
use scgamp::{Coupling, Optimizer, Result, Theory, parse_channel, parse_prior};

use super::Settings;
use super::models::{PHASE_RETRIEVAL, band};

const NOISE: f64 = 0.01;
/// The trials of a design lie at these multiples of its threshold, and at the ends of the axis.
const AROUND: [f64; 9] = [0.9, 0.96, 1.0, 1.03, 1.06, 1.1, 1.15, 1.22, 1.32];
const RANGE: [f64; 2] = [0.05, 1.1];

pub fn figure(settings: &Settings) -> Result<Figure> {
    let n = if settings.quick { 2000 } else { 20_000 };
    let panels = [
        panel(settings, n, 0.0)?.title("No noise"),
        panel(settings, n, NOISE)?.title(format!("Noise of variance {NOISE}")),
    ];
    Ok(Figure::grid(2, panels).title("Measurements needed for phase retrieval").caption(format!(
        "y = |Ax + ε|, with P(X = a) = 0.6, P(X = −a) = 0.4, Var X = 1 and n = {n}. A success gets every entry right. \
         {} trials a point on the {} ensemble. The dashed line is the δ that the search returned.",
        settings.trials, settings.ensemble
    )))
}

fn panel(settings: &Settings, n: usize, noise: f64) -> Result<Panel> {
    let (prior, channel) = (
        parse_prior(PHASE_RETRIEVAL.prior)?,
        parse_channel(&format!("magnitude:noise-var={noise}"))?,
    );
    let theory = Theory::new(prior.clone(), channel.clone())?;
    let default = Optimizer::new(prior, channel, n);
    let optimizer = Optimizer {
        ensemble: settings.ensemble,
        success: settings.quick.then_some(0.6),
        ..default
    };
    let optimum = optimizer.optimize(settings)?;
    let limits = Limits::reaching(Target::Mean(optimum.target_mse), 5000);
    let with_threshold = |coupling: Coupling| -> Result<_> {
        let threshold = theory.least_delta(&coupling, &limits, 0.5, 1e-3)?;
        Ok((coupling, threshold.unwrap_or(RANGE[1])))
    };
    let designs = [
        ("iid", with_threshold(Coupling::iid())?),
        ("The paper's (6, 40) band", with_threshold(band(6, 40)?)?),
        // Its small blocks need far more than their threshold, so the trials lie about its own δ.
        (
            "design --optimize",
            ((&optimum.design.layout).into(), optimum.delta / 1.1),
        ),
    ];
    let mut panel = Panel::new(
        Axis::linear(DELTA_AXIS).range(0.0, RANGE[1]),
        "Success rate",
    );
    for (name, (coupling, threshold)) in designs {
        let around = settings
            .thinned(&AROUND)
            .into_iter()
            .map(|factor| factor * threshold);
        let inside = around.filter(|delta| (RANGE[0]..RANGE[1]).contains(delta));
        let deltas: Vec<_> = [RANGE[0]]
            .into_iter()
            .chain(inside)
            .chain([RANGE[1]])
            .collect();
        let simulation = settings.experiment(&theory, &coupling, n).run_trials(
            &deltas,
            settings.trials,
            settings,
        )?;
        let rates = simulation.points.iter().map(|point| {
            (
                point.delta,
                point.mean(|trial| f64::from(trial.mse <= optimum.target_mse)),
            )
        });
        panel = panel.series(Series::markers(name, rates).solid());
    }
    Ok(panel
        .vertical(optimum.delta, format!("{:.2}", optimum.delta))
        .legend_below())
}
