//! The parallel with coding theory.

use rayon::prelude::*;
use scgamp::Result;
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::sc_design::BaseMatrix;
use scgamp::se::Limits;
use scgamp::se::ldpc::Code;

use super::Settings;

const RATES: (f64, f64) = (0.38, 0.58);
const STEPS: u32 = 200;

/// The share of bits left erased at each erasure rate, with a point on each side of the jump.
fn curve(code: Code, base: &BaseMatrix) -> Result<Vec<(f64, f64)>> {
    let threshold = code.coupled_threshold(base)?;
    let grid = (0..=STEPS).map(|k| RATES.0 + (RATES.1 - RATES.0) * f64::from(k) / f64::from(STEPS));
    let mut rates: Vec<f64> = grid
        .chain([-5e-5, 1e-4, 3e-4].map(|step| threshold + step))
        .collect();
    rates.sort_by(f64::total_cmp);
    rates
        .into_par_iter()
        .map(|rate| Ok((rate, code.decode(base, rate, &Limits::default())?.mse)))
        .collect()
}

pub fn figure(_: &Settings) -> Result<Figure> {
    let code = Code::new(3, 6)?;
    let (bp, ml) = (code.bp_threshold()?, code.ml_threshold()?);
    let x = Axis::linear("Channel erasure probability, ε").range(RATES.0, RATES.1);
    let mut panel = Panel::new(x, "Bit erasure rate after decoding")
        .series(Series::line("Regular", curve(code, &BaseMatrix::iid())?));
    for lambda in [8, 16, 64] {
        let base = BaseMatrix::band(3, lambda, 1.0)?;
        panel = panel.series(Series::line(
            format!("Coupled, Λ = {lambda}"),
            curve(code, &base)?,
        ));
    }
    let panel = panel
        .vertical(bp, format!("ε_{{BP}} = {bp:.5}"))
        .vertical(ml, format!("ε_{{ML}} = {ml:.5}"));
    Ok(Figure::new(panel).title("LDPC codes on the erasure channel").caption(
        "Density evolution of belief propagation for the (3, 6) ensemble, coupled over ω = 3 positions. \
         Coupling moves the threshold from ε_{BP} to ε_{ML}. A short chain goes past it at the cost of a lower rate.",
    ))
}
