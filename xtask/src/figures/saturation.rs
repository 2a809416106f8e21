//! Threshold saturation as the band widens.

use rayon::prelude::*;
use scgamp::plot::{Axis, Figure, Marker, Panel, Series};
use scgamp::{Coupling, Progress, Result};

use super::Settings;
use super::models::{ONE_BIT as MODEL, band};

const WIDTHS: [usize; 9] = [1, 2, 3, 4, 6, 8, 12, 16, 24];
/// Λ/ω for each curve.
const LENGTHS: [usize; 2] = [10, 30];

pub fn figure(settings: &Settings) -> Result<Figure> {
    let theory = MODEL.theory()?;
    let widths = if settings.quick {
        &WIDTHS[..5]
    } else {
        &WIDTHS[..]
    };
    settings.begin("thresholds", widths.len() * LENGTHS.len());
    let mut panel = Panel::new(Axis::log("Coupling width, ω"), "Threshold, δ");
    for (index, length) in LENGTHS.into_iter().enumerate() {
        let threshold = |&omega: &usize| {
            let coupling = band(omega, length * omega)?;
            let delta = scgamp::thresholds(&theory, &coupling, MODEL.mse_floor)?
                .delta_design
                .unwrap_or(f64::NAN);
            let inner =
                delta * coupling.base().column_count() as f64 / coupling.base().row_count() as f64;
            settings.advance();
            Ok(((omega as f64, delta), (omega as f64, inner)))
        };
        let (overall, inner): (Vec<_>, Vec<_>) =
            widths.par_iter().map(threshold).collect::<Result<_>>()?;
        panel = panel.series(
            Series::markers(format!("δ_{{design}}, Λ = {length}ω"), overall)
                .solid()
                .colour(index),
        );
        if length == LENGTHS[LENGTHS.len() - 1] {
            let inner = Series::markers(format!("δ_{{design}}·C/R, Λ = {length}ω"), inner);
            panel = panel.series(inner.marker(Marker::Triangle).solid().colour(LENGTHS.len()));
        }
    }
    let iid = scgamp::thresholds(&theory, &Coupling::iid(), MODEL.mse_floor)?;
    for (name, delta) in [("mmse", iid.delta_mmse), ("amp", iid.delta_amp)] {
        if let Some(delta) = delta {
            panel = panel.horizontal(delta, format!("δ_{{{name}}} = {delta:.3}"));
        }
    }
    Ok(Figure::new(panel).title("Threshold saturation").caption(format!(
        "{}. State evolution on the flat band, with no MSE floor. The rate within a block, δ·C/R, falls to δ_{{mmse}} as ω grows; \
         the rest is the cost of the ω − 1 extra row blocks, which a longer chain spreads more thinly.",
        MODEL.words
    )))
}
