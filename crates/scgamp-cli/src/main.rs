//! The `scgamp` command.

/// Reuses freed blocks and maps huge pages, where page faults would be a quarter of a large run.
#[global_allocator]
static ALLOCATOR: scgamp_memory::Guarded<mimalloc::MiMalloc> =
    scgamp_memory::Guarded(mimalloc::MiMalloc);

fn main() -> std::process::ExitCode {
    scgamp_cli::run(std::env::args_os()).into()
}
