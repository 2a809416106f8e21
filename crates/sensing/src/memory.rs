use memmap2::MmapMut;

use crate::{Error, Result};

/// Refuses a job of `needed` bytes that cannot fit in memory, and otherwise tells how many such
/// jobs fit at once.
pub fn require_memory(
    needed: f64,
    what: impl FnOnce() -> String,
    advice: &'static str,
) -> Result<usize> {
    scgamp_memory::jobs_that_fit(needed).map_err(|limit| Error::TooLarge {
        what: what(),
        needed,
        limit,
        advice,
    })
}

/// Zeroed bytes on huge pages where the system has them, which speeds up filling and reading.
pub(crate) fn huge_buffer(bytes: usize) -> Result<MmapMut> {
    let buffer = MmapMut::map_anon(bytes).map_err(Error::Allocation)?;
    // Only a hint: ordinary pages work too.
    #[cfg(target_os = "linux")]
    let _ = buffer.advise(memmap2::Advice::HugePage);
    Ok(buffer)
}
