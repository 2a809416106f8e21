//! What a run is given, besides its operator and its model.

use std::time::Instant;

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
}

impl Settings<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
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
