use std::sync::LazyLock;

use memmap2::MmapMut;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

static MACHINE_BYTES: LazyLock<f64> = LazyLock::new(|| {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    // A system that will not tell is held to what 64-bit processors can address.
    let Ok(system) = System::new_with_specifics(wanted) else {
        return 2f64.powi(47);
    };
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    container.unwrap_or(system.total_memory()) as f64
});

/// Refuses a job of `needed` bytes that cannot fit in memory, and otherwise tells how many such
/// jobs fit at once.
pub fn require_memory(
    needed: f64,
    what: impl FnOnce() -> String,
    advice: &'static str,
) -> Result<usize> {
    // The system and the job's smaller vectors need room too.
    let limit = 0.9 * *MACHINE_BYTES;
    if needed > limit {
        return Err(Error::TooLarge {
            what: what(),
            needed,
            limit,
            advice,
        });
    }
    Ok((limit / needed) as usize)
}

/// Zeroed bytes on huge pages where the system has them, which speeds up filling and reading.
pub(crate) fn huge_buffer(bytes: usize) -> Result<MmapMut> {
    let buffer = MmapMut::map_anon(bytes).map_err(Error::Allocation)?;
    // Only a hint: ordinary pages work too.
    #[cfg(target_os = "linux")]
    let _ = buffer.advise(memmap2::Advice::HugePage);
    Ok(buffer)
}
