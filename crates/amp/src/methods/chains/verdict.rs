//! Which draws count, and whether the chains agree.

use ndarray::Array1;

use super::chain::{Chain, Model};
use super::state::Tally;

/// A batch lags if its mean log density is below the best by this many nats, which leaves its mode
/// no weight, and by this many deviations more, which allows for a mode's greater volume.
const LAG_NATS: f64 = 5.0;
const LAG_DEVIATIONS: f64 = 2.0;
/// A mode that was found only once may be the luckiest of many, so it must lead by more.
const LONE_LEAD: f64 = 3.0;
/// Batches grow, so the last few hold most of the draws, and the earlier ones are the burn-in.
const KEPT_BATCHES: usize = 6;
/// Draws fit y if fewer than this share misfit. Under a true model under 1% do.
const MOST_MISFITS: f64 = 0.15;
/// Above this share, the variance between the chains is the bulk of the error.
const BULK: f64 = 0.5;
/// A variance that changes by this factor between the halves of the draws has not settled.
const DRIFT: f64 = 3.0;
/// A variance below this share of the signal's power is that of an exact answer.
const NEGLIGIBLE: f64 = 1e-9;

pub(super) struct Verdict {
    /// The average of the draws that count.
    pub pooled: Tally,
    /// What `pooled` lacks of each mean's expected error, because the chains are few.
    pub extra_variance: Array1<f64>,
    /// Whether every chain has reached the best density, and fits y there.
    pub is_level: bool,
    /// Whether they have all been there throughout, at a density that rivals are unlikely to match.
    pub is_unrivalled: bool,
    /// The variance between the chains as a share of the whole, or ∞ until the draws have settled.
    pub disagreement: f64,
    /// Whether the mean variance can be vouched for.
    pub is_honest: bool,
}

/// A batch's mean log density and its deviation, if it fits y.
fn height(batch: &Tally) -> Option<(f64, f64)> {
    let [mean, square] =
        [&batch.log_density.sum, &batch.log_density.squares].map(|sum| sum[0] / batch.sweeps);
    let fits = batch.misfits < MOST_MISFITS * batch.sweeps && square.is_finite();
    fits.then(|| (mean, (square - mean * mean).max(0.0).sqrt()))
}

/// For each chain, the first batch of `first..end` that counts, or `end` if none does. `None` if
/// no mode is known to outweigh those of the lagging chains.
fn arrivals(model: &Model, chains: &[Chain], first: usize, end: usize) -> Option<Vec<usize>> {
    let latest = chains
        .iter()
        .filter_map(|chain| height(&chain.batches[end - 1]));
    let (best, best_deviation) = latest.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let within = |lead: f64| -> Vec<usize> {
        let is_close = |(mean, deviation): (f64, f64)| {
            best - mean <= lead * (LAG_NATS + LAG_DEVIATIONS * deviation.max(best_deviation))
        };
        let arrival = |chain: &Chain| {
            (first..end).find(|&batch| height(&chain.batches[batch]).is_some_and(is_close))
        };
        chains
            .iter()
            .map(|chain| arrival(chain).unwrap_or(end))
            .collect()
    };
    let close = within(1.0);
    let leaders = || {
        chains
            .iter()
            .zip(&close)
            .filter(|pair| *pair.1 < end)
            .map(|pair| pair.0)
    };
    let discoveries = leaders().filter(|chain| !chain.was_started).count()
        + usize::from(leaders().any(|chain| chain.was_started));
    if discoveries > 1 {
        return Some(close);
    }
    (best > model.log_chance + LONE_LEAD * LAG_NATS).then(|| within(LONE_LEAD))
}

impl Verdict {
    /// Judges each chain's first `end` batches.
    pub fn new(model: &Model, chains: &[Chain], end: usize) -> Self {
        let first = (end / 2).max(end.saturating_sub(KEPT_BATCHES));
        let arrivals = arrivals(model, chains, first, end);
        let is_level = arrivals
            .as_ref()
            .is_some_and(|arrivals| !arrivals.contains(&end));
        let arrivals = arrivals.unwrap_or(vec![first; chains.len()]);
        let counted: Vec<_> = chains
            .iter()
            .zip(arrivals)
            .filter(|pair| pair.1 < end)
            .collect();
        let average = |counted: &[(&Chain, usize)], from: usize, to: usize| {
            let parts = counted
                .iter()
                .flat_map(|&(chain, arrival)| &chain.batches[arrival.clamp(from, to)..to]);
            Tally::average(&chains[0].state, parts)
        };
        let middle = counted
            .iter()
            .fold(end, |least, pair| least.min(pair.1))
            .midpoint(end);
        let pooled = average(&counted, first, end);
        let mut between = Array1::zeros(pooled.x.sum.len());
        for chain in counted.chunks(1) {
            between += &(average(chain, first, end).x.sum - &pooled.x.sum).pow2();
        }
        between /= (counted.len() - 1).max(1) as f64;

        let negligible = NEGLIGIBLE * pooled.x.squares.sum().max(chains[0].state.prior_energy());
        let total = |tally: &Tally| tally.x.variance().sum() + negligible;
        let (early, late) = (
            average(&counted, first, middle),
            average(&counted, middle, end),
        );
        let is_steady =
            early.sweeps > 0.0 && (total(&early) / total(&late)).ln().abs() < DRIFT.ln();
        let is_settled = is_steady && pooled.misfits < MOST_MISFITS;
        let spread = between.sum() / total(&pooled);
        // Chains that are stuck apart miss y each in its own way. Under a false model they miss alike.
        let z_spread = pooled.z.variance().mean().unwrap_or(0.0);
        let is_scattered =
            spread > BULK && !model.misfits(&pooled.z.sum.to_vec(), pooled.noise + z_spread);
        // Only a discrete signal's density is its mode's weight.
        let is_likely = !chains[0].state.is_discrete()
            || pooled.log_density.sum[0] > model.log_chance + LAG_NATS;
        Self {
            is_level,
            is_unrivalled: is_level && is_likely && counted.iter().all(|pair| pair.1 == first),
            disagreement: if is_settled { spread } else { f64::INFINITY },
            is_honest: is_settled || (end - first > 1 && is_scattered),
            // The pooled variance is short by one variance of the mean, and the mean errs by another.
            extra_variance: between * (2.0 / counted.len() as f64),
            pooled,
        }
    }
}
