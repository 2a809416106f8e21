use sc_design::Coupling;
use se::Theory;
use serde::Serialize;

use crate::Result;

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
