//! The `scgamp` command.

fn main() -> std::process::ExitCode {
    scgamp_cli::run(std::env::args_os()).into()
}
