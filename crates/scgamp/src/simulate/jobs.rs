use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::Result;

/// Runs jobs 0..`count`, at most `at_once` at a time, and returns their results in order.
pub(crate) fn run_jobs<T: Send>(
    count: usize,
    at_once: usize,
    run: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // Workers that pull from a queue, since a parallel loop over the jobs could start any number
    // of them while one waits for its own inner loops.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let jobs =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&job| job < count);
        let done: Result<Vec<_>> = jobs.map(|job| Ok((job, run(job)?))).collect();
        done.inspect_err(|_| next.store(count, Relaxed))
    };
    let shares: Vec<_> = (0..at_once)
        .into_par_iter()
        .with_max_len(1)
        .map(work)
        .collect::<Result<_>>()?;
    let mut done: Vec<_> = shares.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(job, _)| job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
