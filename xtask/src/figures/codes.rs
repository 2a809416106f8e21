//! The section error rate of a sparse regression code.

use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{Coupling, Optimizer, Result, Theory, parse_channel, parse_prior};

use super::Settings;
use super::models::band;

const SNR: f64 = 15.0;
const RATES: [f64; 12] = [
    1.2, 1.3, 1.35, 1.4, 1.5, 1.6, 1.65, 1.7, 1.75, 1.8, 1.85, 1.95,
];

pub fn figure(settings: &Settings) -> Result<Figure> {
    let (size, sections): (usize, usize) = if settings.quick {
        (16, 256)
    } else {
        (512, 2048)
    };
    let (prior, channel) = (
        parse_prior(&format!("sections:size={size}"))?,
        parse_channel(&format!("linear:snr={SNR}"))?,
    );
    let (theory, n) = (
        Theory::new(prior.clone(), channel.clone())?,
        size * sections,
    );
    let optimizer = Optimizer {
        ensemble: settings.ensemble,
        success: settings.quick.then_some(0.6),
        // Two wrong sections.
        target_mse: Some(4.1 / sections as f64),
        ..Optimizer::new(prior, channel, n)
    };
    let searched = (&optimizer.optimize(settings)?.design.layout).into();
    let (rates, bits) = (
        settings.thinned(&RATES),
        f64::from(size.ilog2()) / size as f64,
    );
    let deltas = Vec::from_iter(rates.iter().map(|rate| bits / rate));
    let mut panel = Panel::new(
        Axis::linear("Rate, in bits a measurement").range(1.15, 2.2),
        "Section error rate",
    );
    for (name, coupling) in [
        ("iid", Coupling::iid()),
        ("The (6, 32) band", band(6, 32)?),
        ("design --optimize", searched),
    ] {
        let points = settings
            .experiment(&theory, &coupling, n)
            .run_trials(&deltas, settings.trials, settings)?
            .points;
        let errors = points.iter().map(|point| {
            (
                bits / point.delta,
                point.mean(|trial| trial.errors.unwrap_or(0) as f64) / sections as f64,
            )
        });
        panel = panel.series(Series::markers(name, errors).solid());
    }
    Ok(Figure::new(panel.vertical(0.5 * (1.0 + SNR).log2(), "Capacity").legend_below()).caption(format!(
        "{sections} sections of {size}, at an SNR of {SNR}. Each point is the mean of {} trials on the {} ensemble.",
        settings.trials, settings.ensemble
    )))
}
