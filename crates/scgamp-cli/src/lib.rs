//! The `scgamp` command line: it parses, calls the `scgamp` library, and prints.

mod arguments;
mod bar;
mod commands;
mod plot_files;
mod report;
mod theory_arguments;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;

use clap::Parser;
use scgamp::{Error, Result};

pub use crate::bar::Bar;
use crate::commands::Command;
use crate::report::Report;

const BAD_INPUT: u8 = 2;
const NOT_VOUCHED_FOR: u8 = 3;
/// More threads than this are never started.
pub const MAX_THREADS: usize = 1024;

/// Design measurements and recover signals with spatially coupled GAMP.
#[derive(Parser)]
#[command(name = "scgamp", bin_name = "scgamp", version, after_help = arguments::models())]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
    /// The seed of every random choice [default: 0]
    #[arg(long, global = true, help_heading = "Common options")]
    seed: Option<u64>,
    /// Threads to use, which never changes a result [default: all cores]
    #[arg(long, global = true, help_heading = "Common options")]
    threads: Option<NonZeroUsize>,
}

impl Cli {
    fn run(self) -> Result<Report> {
        let threads = self
            .threads
            .map_or(0, |threads| threads.get().min(MAX_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool =
            pool.map_err(|error| Error::Invalid(format!("cannot start the threads: {error}")))?;
        pool.install(|| self.command.run(self.seed))
    }
}

/// Runs the command with these arguments, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    scgamp_memory::exit_when_exhausted(BAD_INPUT);
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { BAD_INPUT } else { 0 };
        }
    };
    let json = cli.json;
    let (status, message) = match cli.run() {
        Ok(report) => match writeln!(std::io::stdout(), "{}", report.render(json)) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => (
                BAD_INPUT,
                format!("error: cannot print the result: {error}"),
            ),
            _ => match report.doubt {
                Some(doubt) => (NOT_VOUCHED_FOR, doubt),
                None => return 0,
            },
        },
        Err(error) => (BAD_INPUT, format!("error: {error}")),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    status
}
