//! Sizes are checked here before anything is allocated for them.

use crate::error::{Cause, Outcome};

/// The most memory that one array may take: 256 GiB.
pub const MAX_BYTES: u64 = 1 << 38;

/// Deflate cannot expand its input by more than this.
pub(crate) const DEFLATE_RATIO: u64 = 1032;

/// Asking the system for its memory takes longer than reading an array this small.
const ALWAYS_FITS: u64 = 1 << 20;

/// The number of values in `shape`, provided that they fit in memory at `bytes_each`.
pub(crate) fn checked_count(shape: &[usize], bytes_each: usize) -> Outcome<usize> {
    let bytes = shape.iter().map(|&n| n as f64).product::<f64>() * bytes_each as f64;
    let bound = if bytes <= ALWAYS_FITS as f64 {
        None
    } else if bytes > MAX_BYTES.min(isize::MAX as u64) as f64 {
        Some(("the limit is", MAX_BYTES as f64))
    } else {
        let usable = scgamp_memory::jobs_that_fit(bytes).err();
        usable.map(|usable| ("this process can use", usable))
    };
    let Some((what, limit)) = bound else {
        return Ok(shape.iter().fold(1, |count, &n| n.saturating_mul(count)));
    };
    let gibibyte = f64::from(1 << 30);
    Err(Cause::TooLarge(format!(
        "{} values need {:.1} GiB of memory, and {what} {:.1} GiB",
        describe(shape),
        bytes / gibibyte,
        limit / gibibyte
    )))
}

/// A shape as it appears in messages.
pub(crate) fn describe(shape: &[usize]) -> String {
    let sides: Vec<String> = shape.iter().map(usize::to_string).collect();
    sides.join(" × ")
}
