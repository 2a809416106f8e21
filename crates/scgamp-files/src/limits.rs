//! Sizes are checked here before anything is allocated for them.

use std::sync::LazyLock;

use crate::error::{Cause, Outcome};

/// The most memory that one array may take: 256 GiB.
pub const MAX_BYTES: u64 = 1 << 38;

/// Deflate cannot expand its input by more than this.
pub(crate) const DEFLATE_RATIO: u64 = 1032;

/// Asking the system for its memory takes longer than reading an array this small.
const ALWAYS_FITS: u64 = 1 << 26;

static MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let Ok(mut system) = sysinfo::System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    let known = container.into_iter().chain([system.total_memory()]);
    known.filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
});

/// The number of values in `shape`, provided that they fit in memory at `bytes_each`.
pub(crate) fn checked_count(shape: &[usize], bytes_each: usize) -> Outcome<usize> {
    let bytes = shape.iter().map(|&n| n as f64).product::<f64>() * bytes_each as f64;
    let bound = if bytes <= ALWAYS_FITS as f64 {
        None
    } else if bytes > MAX_BYTES.min(isize::MAX as u64) as f64 {
        Some(("the limit is", MAX_BYTES))
    } else {
        (bytes > *MEMORY as f64).then(|| ("this machine has", *MEMORY))
    };
    let Some((what, limit)) = bound else {
        return Ok(shape.iter().fold(1, |count, &n| n.saturating_mul(count)));
    };
    let gibibyte = f64::from(1 << 30);
    Err(Cause::TooLarge(format!(
        "{} values need {:.1} GiB of memory, and {what} {:.1} GiB",
        describe(shape),
        bytes / gibibyte,
        limit as f64 / gibibyte
    )))
}

/// A shape as it appears in messages.
pub(crate) fn describe(shape: &[usize]) -> String {
    let sides: Vec<String> = shape.iter().map(usize::to_string).collect();
    sides.join(" × ")
}
