//! The most noise that a design tolerates.
//!
//! Trials find it, unless they are slower than the new tables that state evolution needs for each level.

use glm_core::parse_channel;

use super::Optimizer;
use super::trials::{Bench, Choice, Series};
use crate::Result;
use crate::seeds::Draw;

/// Unless the user set a target, an error below this share of Var X is tolerable.
const TOLERABLE: f64 = 1e-3;
/// The added noise is found to within this factor.
const STEP: f64 = 2.0;
/// State evolution stands for trials with this share of their measurements.
const FINITE_SIZE: f64 = 0.98;
const MOST_STEPS: usize = 12;

/// The largest `noise-var` at which trials end at a tolerable error, with at most about twice the
/// failures that the search allowed. It is `None` if the channel has no such parameter.
pub(super) fn tolerated(
    bench: &Bench<'_>,
    choice: &Choice,
    predicted_mse: f64,
) -> Result<Option<f64>> {
    let (optimizer, spec) = (bench.optimizer, bench.optimizer.channel.spec());
    let (Some(&[stated]), Ok(_)) = (spec.get("noise-var"), parse_channel(&spec.to_string())) else {
        return Ok(None);
    };
    let (variance, coupling) = (optimizer.prior.variance(), choice.shape.coupling()?);
    let target_mse = match optimizer.target_mse {
        Some(mse) if mse > 0.0 => mse,
        _ => (choice.target_mse.max(TOLERABLE * variance)).min(0.5 * (predicted_mse + variance)),
    };
    let passes = |added: f64, count: usize, failures: usize| -> Result<bool> {
        let noisy = spec.clone().with("noise-var", stated + added);
        // The channel refuses noise that is too small or too large to compute with.
        let Ok(channel) = parse_channel(&noisy.to_string()) else {
            return Ok(false);
        };
        if bench.is_large() {
            let design = optimizer.design(&coupling, (FINITE_SIZE * choice.m as f64) as usize)?;
            let noisy = Optimizer {
                channel,
                ..optimizer.clone()
            };
            return Ok(noisy.predicted_mse(&noisy.theory(None)?, &design)? <= target_mse);
        }
        let series = Series {
            stage: format!("trying noise-var = {:.2e}", stated + added),
            draw: Draw::Search,
            channel,
            coupling: &coupling,
            m: choice.m,
            count,
            target_mse,
            failures,
            // Failures are slow, and a trial that is cut short only makes the answer more cautious.
            max_iterations: Some(100 + 3 * choice.record.median_iterations() / 2),
        };
        Ok(bench.test(series)?.has_passed)
    };
    // Noise is added to z, to its square, or to counts, which have up to 48 times its power.
    let power = optimizer.prior.power() * optimizer.n as f64 / choice.m as f64;
    let mut low = (0.02 * stated).max(1e-18 * power.min(power * power));
    let mut high = low.max(1e2 * power.max(power * power)).min(1e100);
    // First where most trials fail, which one unlucky trial cannot misplace.
    while high > 1.5 * STEP * low {
        let added = low.sqrt() * high.sqrt();
        *(if passes(added, 2, 1)? {
            &mut low
        } else {
            &mut high
        }) = added;
    }
    let count = bench.short_run();
    let failures = (count as f64 * (1.0 - optimizer.success())).round() as usize;
    let levels = std::iter::successors(Some(low), |added| Some(added / STEP));
    for added in levels
        .take_while(|&added| added > 0.02 * stated)
        .take(MOST_STEPS)
    {
        if passes(added, count, failures.min(count / 2))? {
            // So few trials pass too easily at the edge, so stay a step inside it.
            return Ok(Some(stated + added / STEP));
        }
    }
    Ok(Some(stated))
}
