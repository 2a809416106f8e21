//! What the system says of this process's limits, in bytes.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// A system that will not tell is held to what 64-bit processors can address.
const ADDRESSABLE: u64 = 1 << 47;

/// The most that may be resident: the machine's memory, or less in a container or a batch job.
pub(crate) fn resident() -> f64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let machine = System::new_with_specifics(ram).map(|system| system.total_memory());
        let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = [machine.ok(), cgroup(&groups, Path::new("/sys/fs/cgroup"))];
        let known = limits.into_iter().flatten().filter(|&bytes| bytes > 0);
        known.fold(ADDRESSABLE, u64::min)
    });
    *BYTES as f64
}

/// The least limit of the `groups` and their ancestors.
///
/// sysinfo reports none unless every level has the memory controller, and under version 2 a job's
/// inner groups need not.
fn cgroup(groups: &str, mount: &Path) -> Option<u64> {
    let least = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => return None,
        };
        let limit = |group| read_to_string(mount.join(controllers).join(group).join(file)).ok();
        let texts = Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(limit);
        texts.filter_map(|text| text.trim().parse().ok()).min()
    };
    groups.lines().filter_map(least).min()
}

/// What `ulimit -v` and `ulimit -d` still allow to be mapped.
#[cfg(target_os = "linux")]
pub(crate) fn unmapped() -> f64 {
    use rlimit::{INFINITY, Resource};

    let used = |key: &str| {
        let status = read_to_string("/proc/self/status").ok()?;
        let kibibytes = status.split_once(key)?.1.split_whitespace().next()?;
        Some(1024 * kibibytes.parse::<u64>().ok()?)
    };
    let left = |(resource, key): (Resource, &str)| {
        let limit = resource.get_soft().ok().filter(|&soft| soft != INFINITY)?;
        Some(limit.saturating_sub(used(key).unwrap_or(0)))
    };
    let limits = [(Resource::AS, "VmSize:"), (Resource::DATA, "VmData:")];
    limits
        .into_iter()
        .filter_map(left)
        .fold(ADDRESSABLE, u64::min) as f64
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn unmapped() -> f64 {
    ADDRESSABLE as f64
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_jobs_limit_is_the_least_among_its_ancestors() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "7000\n"),
            ("memory/job/memory.limit_in_bytes", "3000\n"),
        ] {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        for (groups, limit) in [
            ("0::/slurm/job/step/task\n", Some(4000)),
            ("5:cpu:/slurm/other\n4:memory:/job/step\n0::/\n", Some(3000)),
            // A container sees its own group at the top, whatever its path is called.
            ("4:memory:/docker/abc\n", Some(7000)),
            ("0::/\n", None),
        ] {
            assert_eq!(super::cgroup(groups, mount.path()), limit, "{groups}");
        }
    }
}
