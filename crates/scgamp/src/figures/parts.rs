//! What the figures of errors share.

use sc_design::Coupling;
use scgamp_plot::{Axis, Panel, Series};
use se::Theory;

use crate::Curve;

/// The label of an axis of δ.
pub const DELTA_AXIS: &str = "Measurements per unknown, δ = m/n";

/// The MMSE as every figure draws it.
pub fn mmse_series(curve: Curve) -> Series {
    Series::line("MMSE", curve).black().dashed()
}

/// An axis for these errors: logarithmic if they span decades and none is as good as 0.
pub(super) fn mse_axis(errors: impl Iterator<Item = f64> + Clone) -> Axis {
    let errors = errors.filter(|error| error.is_finite());
    let ratio = errors.clone().fold(f64::MAX, f64::min) / errors.fold(0.0, f64::max);
    if (1e-9..1e-2).contains(&ratio) {
        Axis::log("MSE")
    } else {
        Axis::linear("MSE")
    }
}

/// Named curves of GAMP, which take the palette's colours in order, over the MMSE.
pub(super) fn error_panel(curves: Vec<(&str, Curve)>, mmse: Curve) -> Panel {
    let errors = curves
        .iter()
        .flat_map(|(_, curve)| &curve.mse)
        .chain(&mmse.mse);
    let panel = Panel::new(DELTA_AXIS, mse_axis(errors.copied()));
    let lines = (curves.into_iter().enumerate())
        .map(|(index, (name, curve))| Series::line(name, curve).colour(index));
    panel.all_series(lines).series(mmse_series(mmse))
}

/// GAMP on this kind of design.
pub(super) fn gamp_name(coupling: &Coupling) -> &'static str {
    if coupling.base().is_iid() {
        "iid GAMP"
    } else {
        "SC-GAMP"
    }
}

/// A sentence that names the model, and the floor if there is one.
pub fn model_caption(theory: &Theory, mse_floor: f64) -> String {
    let floor = if mse_floor > 0.0 {
        format!(" MSE floor {mse_floor}.")
    } else {
        String::new()
    };
    format!(
        "Prior {}, channel {}.{floor}",
        theory.prior().spec(),
        theory.channel().spec()
    )
}
