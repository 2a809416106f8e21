use serde::{Deserialize, Serialize};

use super::Shard;

/// Which trials a sweep was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Plan {
    /// Each δ with its m.
    pub points: Vec<(f64, usize)>,
    /// The trials at each δ, in all shards together.
    pub trials: usize,
    pub shard: Option<Shard>,
}

impl Plan {
    /// The most trials in one simulation, at all values of δ together.
    pub const MAX_TRIALS: usize = 10_000_000;

    pub fn has_valid_size(&self) -> bool {
        (1..=Self::MAX_TRIALS).contains(&self.trials.saturating_mul(self.points.len()))
    }
}
