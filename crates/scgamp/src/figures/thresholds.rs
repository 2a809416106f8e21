use sc_design::Coupling;
use scgamp_plot::{Figure, Panel, Series};
use se::Theory;

use super::parts::{DELTA_AXIS, error_panel, gamp_name, model_caption};
use crate::{Curves, Diagram, DiagramPoint, Result, Thresholds};

impl Thresholds {
    /// The curves of error against δ on which these thresholds lie.
    pub fn figure(&self, theory: &Theory, coupling: &Coupling, mse_floor: f64) -> Result<Figure> {
        let is_coupled = !coupling.base().is_iid();
        let marks = [
            (self.delta_mmse, "δ_{mmse}"),
            (self.delta_design.filter(|_| is_coupled), "δ_{design}"),
            (self.delta_amp, "δ_{amp}"),
        ];
        let marks = marks
            .into_iter()
            .filter_map(|(delta, name)| Some((delta?, name)));
        let highest = marks.clone().map(|mark| mark.0).fold(0.0, f64::max);
        let end = if highest > 0.0 { 1.25 * highest } else { 2.0 };
        let curves = Curves {
            theory,
            range: (0.02 * end, end),
            mse_floor,
        };
        let iid = Coupling::iid();
        let designs = [&iid].into_iter().chain(is_coupled.then_some(coupling));
        let gamp = designs.map(|design| Ok((gamp_name(design), curves.gamp(design)?)));
        let panel = error_panel(gamp.collect::<Result<_>>()?, curves.mmse()?);
        let panel = marks.fold(panel, |panel, (delta, name)| panel.vertical(delta, name));
        Ok(Figure::new(panel).caption(model_caption(theory, mse_floor)))
    }
}

impl Diagram {
    /// Each threshold against the parameter.
    pub fn figure(&self) -> Figure {
        let curve = |name: &str, delta: fn(&DiagramPoint) -> Option<f64>| {
            let points = Vec::from_iter(
                self.points
                    .iter()
                    .filter_map(|point| Some((point.value, delta(point)?))),
            );
            (!points.is_empty()).then(|| Series::line(name, points))
        };
        let curves = [
            curve("Least ℓ1 norm", |point| point.delta_l1),
            curve("iid GAMP", |point| point.thresholds.delta_amp),
            curve("SC-GAMP", |point| point.thresholds.delta_design).filter(|_| self.is_coupled),
            curve("The best estimator", |point| point.thresholds.delta_mmse)
                .map(|own| own.black().dashed()),
        ];
        Figure::new(
            Panel::new(&*self.parameter, DELTA_AXIS).all_series(curves.into_iter().flatten()),
        )
    }
}
