use scgamp_plot::{Axis, Figure, Marker, Panel, Series};
use se::Theory;

use super::parts::model_caption;
use crate::PotentialCurve;

impl PotentialCurve {
    /// The points (x, U), ascending.
    pub fn points(&self) -> Vec<(f64, f64)> {
        let mut points: Vec<_> = self.x.iter().copied().zip(self.u.iter().copied()).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points
    }

    /// Marks on the global minimum and on the largest stationary point, where they exist.
    pub fn marks(&self) -> Vec<Series> {
        let values = self.stationary_values.iter().copied();
        let largest = self
            .stationary_points
            .iter()
            .copied()
            .zip(values)
            .next_back();
        let minimum = self
            .minimum
            .is_finite()
            .then_some((self.minimizer, self.minimum));
        if largest.is_some() && largest == minimum {
            let both = Series::markers("Both points (GAMP = MMSE)", minimum);
            return vec![both.marker(Marker::Square).colour(1)];
        }
        let largest = largest.map(|point| {
            let mark = Series::markers("Largest stationary point (GAMP)", [point]);
            mark.marker(Marker::Square).hollow().black()
        });
        let minimum = minimum.map(|point| {
            let mark = Series::markers("Global minimum (MMSE)", [point]);
            mark.marker(Marker::Circle).colour(1)
        });
        largest.into_iter().chain(minimum).collect()
    }

    /// The potential on a linear and on a logarithmic axis of x.
    pub fn figure(&self, theory: &Theory, mse_floor: f64) -> Figure {
        let panel = |axis| {
            let curve = Series::line("U", self.points()).unlisted();
            Panel::new(axis, "U(x) − U(Var X)")
                .series(curve)
                .all_series(self.marks())
        };
        let mut caption = format!("{} δ = {}.", model_caption(theory, mse_floor), self.delta);
        if self.minimum.is_infinite() {
            caption += " U falls without bound as x → 0, so the MMSE is 0.";
        }
        Figure::grid(2, [Axis::linear("MSE, x"), Axis::log("MSE, x")].map(panel)).caption(caption)
    }
}
