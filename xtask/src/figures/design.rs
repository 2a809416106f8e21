//! A base matrix, and a sensing matrix drawn from it.

use scgamp::plot::{Axis, Figure, Heatmap, Panel, Ramp};
use scgamp::sensing::Precision;
use scgamp::{Ensemble, Result};

use super::Settings;
use super::models::band;

pub fn figure(_: &Settings) -> Result<Figure> {
    let (omega, lambda, n, delta) = (3, 8, 80, 0.75);
    let design = scgamp::design(&band(omega, lambda)?, Ensemble::Gaussian, n, delta, 0)?;
    let (base, m) = (design.layout.base(), design.layout.m());
    let rows = base.row_count();
    let weights = Heatmap::new(
        rows,
        lambda,
        base.to_dense().into_iter().collect(),
        Axis::linear("W_{rc}").range(0.0, 0.5),
    );

    let operator = design.operator(Precision::Double)?;
    let columns = operator.to_columns()?;
    let column = |place: usize| {
        operator
            .order()
            .map_or(place, |order| order[place] as usize)
    };
    let entries = (0..m * n).map(|index| columns[column(index % n) * m + index / n]);
    let entries = Heatmap::new(m, n, entries.collect(), "A_{ij}");

    let down = |label| Axis::linear(label).reversed();
    let panels = [
        Panel::heatmap(
            "Column block, c",
            down("Row block, r"),
            weights.ramp(Ramp::Blues),
        )
        .title("Base matrix W"),
        Panel::heatmap(
            "Unknown, j",
            down("Measurement, i"),
            entries.ramp(Ramp::Diverging),
        )
        .title("Sensing matrix A"),
    ];
    Ok(Figure::grid(2, panels).title("A spatially coupled design").caption(format!(
        "The (ω, Λ) = ({omega}, {lambda}) band, with n = {n}, m = {m} and the gaussian ensemble. Entries of block (r, c) have \
         variance W_{{rc}}/M, where M = {}. The unknowns are shown in the order of their blocks.",
        m / rows
    )))
}
