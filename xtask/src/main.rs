//! Development tasks, run as `cargo xtask`.

mod bench;
mod figures;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compute the gallery's figures, as SVG, PNG, PDF and CSV
    Figures(figures::Arguments),
    /// Time scgamp beside the NumPy baseline
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Figures(arguments) => arguments.run().map_err(Into::into),
        Task::Bench(arguments) => arguments.run(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
