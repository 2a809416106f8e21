//! The most noise that a design tolerates.

use glm_core::parse_channel;
use sc_design::Coupling;
use se::{Limits, Stop, Target, Theory};
use sensing::Design;

use super::{Choice, Optimizer};
use crate::{Error, Progress, Result};

/// Unless the user set a target, an error below this share of Var X is tolerable.
const TOLERABLE: f64 = 1e-3;
/// Noise may use up this share of the distance between a design's δ and its threshold. The rest
/// is still needed against chance.
const SPENT: f64 = 0.25;
/// Halvings of the range of ln `noise-var`, which is about 50 wide.
const HALVINGS: usize = 9;

/// The largest `noise-var` at which state evolution still ends at a tolerable error. It is `None`
/// if the channel has no such parameter, or if state evolution cannot tell.
pub(super) fn tolerated(
    optimizer: &Optimizer,
    design: &Design,
    predicted_mse: f64,
    choice: &Choice,
    progress: &dyn Progress,
) -> Result<Option<f64>> {
    let spec = optimizer.channel.spec();
    let (Some(&[stated]), Ok(_)) = (spec.get("noise-var"), parse_channel(&spec.to_string())) else {
        return Ok(None);
    };
    let variance = optimizer.prior.variance();
    let tolerable = match optimizer.target_mse {
        Some(mse) if mse > 0.0 => mse,
        _ => (choice.target_mse.max(TOLERABLE * variance)).min(0.5 * (predicted_mse + variance)),
    };
    let theory = |noise: f64| -> Result<Theory> {
        let channel = parse_channel(&spec.clone().with("noise-var", noise).to_string())?;
        optimizer.theory(&channel, Some(design))
    };
    let (coupling, delta) = (Coupling::from(&design.layout), design.layout.delta());
    let limits = Limits::reaching(Target::Mean(tolerable), Limits::default().max_iterations);
    let search = || -> Result<Option<f64>> {
        let threshold = theory(stated)?.least_delta(&coupling, &limits, delta, 1e-3)?;
        let Some(threshold) = threshold.filter(|&threshold| threshold <= delta) else {
            return Ok(None);
        };
        let lean = threshold + SPENT * (delta - threshold);
        // Noise is added to z, to its square, or to counts, which are up to 48 times as strong.
        let power = optimizer.prior.power() / delta;
        let mut low = stated.max(1e-16 * power.min(power * power));
        let (mut high, mut best) = (low.max(1e3 * power.max(power * power)), stated);
        for _ in 0..HALVINGS {
            if progress.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let noise = low.sqrt() * high.sqrt();
            match theory(noise)?.evolve(&coupling, lean, &limits)?.stop {
                Stop::Reached => (low, best) = (noise, noise),
                _ => high = noise,
            }
            progress.advance();
        }
        Ok(Some(best))
    };
    progress.begin("noise tolerance", HALVINGS);
    match search() {
        // The design stands without it.
        Err(Error::Theory(se::Error::Inaccurate { .. })) => Ok(None),
        other => other,
    }
}
