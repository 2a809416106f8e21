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
    /// For a discrete prior, the same in bits a measurement.
    #[serde(flatten)]
    pub rates: Option<Rates>,
}

/// Thresholds as the most bits that each measurement can carry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rates {
    /// For iid GAMP.
    pub rate_amp: Option<f64>,
    /// For the best estimator.
    pub rate_mmse: Option<f64>,
    /// For the design.
    pub rate_design: Option<f64>,
    /// For any code at all, if the channel is `linear` and was stated by its `snr`.
    pub capacity: Option<f64>,
}

/// The thresholds of a model and a design. An `mse_floor` of 0 gives the true limit.
pub fn thresholds(theory: &Theory, coupling: &Coupling, mse_floor: f64) -> Result<Thresholds> {
    let se::Thresholds {
        delta_amp,
        delta_mmse,
        delta_design,
    } = theory.thresholds(coupling, mse_floor)?;
    let (prior, channel) = (theory.prior(), theory.channel());
    let rates = prior.entropy().map(|bits| {
        let [rate_amp, rate_mmse, rate_design] =
            [delta_amp, delta_mmse, delta_design].map(|delta| Some(bits / delta?));
        let capacity = channel
            .snr()
            .filter(|_| channel.is_additive())
            .map(|snr| 0.5 * prior.field().width() as f64 * (1.0 + snr).log2());
        Rates {
            rate_amp,
            rate_mmse,
            rate_design,
            capacity,
        }
    });
    Ok(Thresholds {
        rates,
        delta_amp,
        delta_mmse,
        delta_design,
    })
}
