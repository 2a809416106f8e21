//! `cargo xtask bench`: scgamp beside the NumPy baseline, as Markdown tables.

mod data;
mod dense;
mod jobs;
mod programs;
mod table;
mod theory;
mod timing;
mod trials;

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use self::programs::Programs;
use self::timing::Result;

type Section = fn(&Programs) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    // First, because a child's peak memory starts from its parent's.
    ("scaling", trials::scaling),
    ("trials", trials::the_talks_model),
    ("sizes", trials::other_models),
    ("models", trials::every_model),
    ("dense", dense::iterations),
    ("theory", theory::commands),
    ("data", data::solvers),
    ("jobs", jobs::all),
    ("files", data::readers),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline's script, numpy_gamp.py. Without it, scgamp is timed alone
    baseline: Option<PathBuf>,
    /// The sections to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|section| section.0)))]
    only: Vec<String>,
    /// The Python that runs the baseline. If it has the scgamp package, that is timed too
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let programs = Programs::find(self.baseline, self.python)?;
        println!(
            "{} threads. Each time is the best of several runs.",
            rayon::current_num_threads()
        );
        for (name, section) in SECTIONS {
            if self.only.is_empty() || self.only.iter().any(|chosen| chosen == name) {
                println!("\n## {name}\n");
                section(&programs)?;
            }
        }
        Ok(())
    }
}
