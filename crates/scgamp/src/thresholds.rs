use sc_design::Coupling;
use scgamp_plot::Figure;
use se::Theory;
use serde::Serialize;

use crate::Result;
use crate::curves::{Curves, error_panel, gamp_name, model_caption};

/// How many measurements each unknown needs. A threshold that does not exist is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Thresholds {
    /// The δ above which iid GAMP reaches the low-error branch.
    pub delta_amp: Option<f64>,
    /// The last δ at which the MMSE jumps or reaches 0.
    pub delta_mmse: Option<f64>,
    /// The least δ at which the design takes every block to the low-error branch.
    pub delta_design: Option<f64>,
}

/// The thresholds of a model and a design. An `mse_floor` of 0 gives the true limit.
pub fn thresholds(theory: &Theory, coupling: &Coupling, mse_floor: f64) -> Result<Thresholds> {
    let se::Thresholds {
        delta_amp,
        delta_mmse,
        delta_design,
    } = theory.thresholds(coupling, mse_floor)?;
    Ok(Thresholds {
        delta_amp,
        delta_mmse,
        delta_design,
    })
}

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
