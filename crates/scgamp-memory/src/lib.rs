//! How much memory this process may use: the least that the machine, its cgroups and its resource
//! limits allow.

mod allocator;
mod limits;

pub use allocator::{Guarded, exit_when_exhausted};

/// The system and a job's smaller vectors need room too.
const USABLE_SHARE: f64 = 0.9;

/// How many jobs of `bytes` fit at once. If none does, the error is the bytes that can be used.
pub fn jobs_that_fit(bytes: f64) -> Result<usize, f64> {
    let (resident, padded) = (limits::resident(), bytes / USABLE_SHARE);
    let room = resident.min(limits::unmapped());
    if padded <= room {
        Ok((room / padded) as usize)
    } else if padded <= resident && allocator::can_allocate(padded as usize) {
        // What the allocator has mapped and is not using counts as used, but is ours to take.
        Ok(1)
    } else {
        Err(USABLE_SHARE * room)
    }
}
