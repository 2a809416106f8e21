use std::path::PathBuf;

use scgamp::{Part, Result};

use super::simulate::report;
use crate::bar::Bar;
use crate::plot_files::PlotFiles;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Merge {
    /// Every shard's checkpoint, or what its `simulate --json` printed, in any order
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
        let paths = self.shards.iter().map(PathBuf::as_path);
        self.files.check(paths.clone(), None)?;
        let parts: Vec<_> = paths.map(Part::read).collect::<Result<_>>()?;
        let merged = scgamp::merge(&parts, self.partial, &Bar::new("merging"))?;
        report(&merged, &self.files)
    }
}
