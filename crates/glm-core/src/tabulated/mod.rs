//! Models that are given by a log-density, which may be slow to call, as one in Python is.

mod batched;
mod channel;
mod pieces;
mod prior;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use batched::{Batched, Sampler, Scorer};
pub use channel::{Likelihood, tabulate_channel};
pub use pieces::LogDensity;
pub use prior::tabulate_prior;

use crate::Spec;

/// A name that tells models apart by their values.
fn spec_of(values: impl Iterator<Item = f64>) -> Spec {
    let mut hasher = DefaultHasher::new();
    values.for_each(|value| (value as f32).to_bits().hash(&mut hasher));
    Spec::named("own").with("id", (hasher.finish() % 1_000_000_000) as f64)
}
