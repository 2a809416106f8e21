use std::path::PathBuf;

use scgamp::{Result, Simulation};

use super::simulate::report;
use crate::plot_files::PlotFiles;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Merge {
    /// What `simulate --shard I/K --json` printed, for every shard, in any order
    #[arg(required = true, value_name = "FILE")]
    shards: Vec<PathBuf>,
    /// Join the trials that are there, even if some shards are missing
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    files: PlotFiles,
}

impl Merge {
    pub fn run(self) -> Result<Report> {
        self.files.check()?;
        let read = |path: &PathBuf| Ok((path.display().to_string(), Simulation::read(path)?));
        let parts: Vec<_> = self.shards.iter().map(read).collect::<Result<_>>()?;
        report(&scgamp::merge(&parts, self.partial)?, &self.files)
    }
}
