//! What a run is given, besides its operator and its model.

use std::time::Instant;

use crate::weights::Weights;
use crate::{Options, Status};

/// One y.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub y: &'a [f64],
    /// A guess at x, in the user's order.
    pub start: Option<&'a [f64]>,
    pub seed: u64,
}

/// What all the runs of one call share.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub options: &'a Options,
    pub deadline: Option<Instant>,
    /// Whether an outcome keeps what the measurements say of each entry.
    pub keeps_observations: bool,
    pub table: Table<'a>,
}

/// What sets a regression apart from other problems.
#[derive(Clone, Copy, Default)]
pub(crate) struct Table<'a> {
    pub has_intercept: bool,
    pub weights: Option<&'a Weights>,
    /// Whether each y marks the rows of one class, with every row in exactly one.
    pub are_classes: bool,
    /// Whether an outcome keeps what a [`Posterior`](crate::Posterior) is made of.
    pub keeps_posterior: bool,
}

impl Table<'_> {
    /// How many times each of `m` measurements counts.
    pub fn counts(&self, m: usize) -> Vec<f64> {
        self.weights
            .map_or_else(|| vec![1.0; m], |weights| weights.counts.clone())
    }
}

impl Settings<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether work of this many seconds, which cannot be stopped, would end in time.
    pub fn has_time_for(&self, seconds: f64) -> bool {
        self.deadline
            .is_none_or(|end| end.duration_since(Instant::now()).as_secs_f64() > seconds)
    }

    /// Whether a run that ended so was stopped by the user's own limit.
    pub fn has_cut_short(&self, status: Status) -> bool {
        let Options {
            max_iterations,
            tolerance,
            ..
        } = *self.options;
        status == Status::IterationLimit
            && (max_iterations.is_some() || tolerance == 0.0 || self.is_out_of_time())
    }
}
