//! What a test says about the number of positive items in its pool.
//!
//! Laws and likelihoods are listed by that number. The last entry stands for its own number and any more.

use crate::Channel;

/// A channel is asked about a count that has this little doubt.
const CERTAIN: f64 = 1e-12;
/// A log-likelihood this far below the greatest is as good as impossible.
const IMPOSSIBLE: f64 = 200.0;

/// ln P(`y` | `count`).
pub fn log_chance(channel: &dyn Channel, y: f64, count: usize) -> f64 {
    channel.score(count as f64, y, CERTAIN).log_evidence
}

/// The likelihood of each count in a pool of this size, with the greatest as 1. It has at least two
/// entries, and is all 0 if no count could give `y`.
pub fn likelihoods(channel: &dyn Channel, y: f64, size: usize) -> Vec<f64> {
    let (mut logs, mut top) = (Vec::new(), f64::NEG_INFINITY);
    for count in 0..=if channel.is_yes_or_no() {
        1
    } else {
        size.max(1)
    } {
        logs.push(log_chance(channel, y, count));
        top = top.max(logs[count]);
        if logs[count] < top - IMPOSSIBLE {
            break;
        }
    }
    let is_possible = |log: f64| log >= top - IMPOSSIBLE && top > -1e-3 / CERTAIN;
    logs.into_iter()
        .map(|log| {
            if is_possible(log) {
                (log - top).exp()
            } else {
                0.0
            }
        })
        .collect()
}

/// The law of an empty pool, with `length` entries.
pub fn none(length: usize) -> Vec<f64> {
    (0..length).map(|count| f64::from(count == 0)).collect()
}

/// Adds an item to a pool whose count has this `law`. It is negative and positive with these chances.
#[inline]
pub fn add_item(law: &mut [f64], [negative, positive]: [f64; 2]) {
    let last = law.len() - 1;
    law[last] += positive * law[last - 1];
    for count in (1..last).rev() {
        law[count] = negative * law[count] + positive * law[count - 1];
    }
    law[0] *= negative;
}

/// The likelihoods that one more item is negative and positive, when the others' count has this `law`.
#[inline]
pub fn weigh(law: &[f64], likelihoods: &[f64]) -> [f64; 2] {
    let next = likelihoods[1..].iter().chain(likelihoods.last());
    let terms = law.iter().zip(likelihoods.iter().zip(next));
    terms.fold([0.0; 2], |[negative, positive], (chance, (own, next))| {
        [negative + chance * own, positive + chance * next]
    })
}

/// The chances of negative and positive, for these odds.
#[inline]
pub fn chances(odds: f64) -> [f64; 2] {
    let negative = (1.0 + odds).recip();
    [negative, odds * negative]
}
