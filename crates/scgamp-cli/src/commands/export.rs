use std::path::PathBuf;

use scgamp::Result;
use serde_json::json;

use crate::arguments::read_design;
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Export {
    /// The design file
    design: PathBuf,
    /// The file for the m × n matrix, such as A.npy; for pools, a .csv gets the pooling plan
    #[arg(long)]
    out: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<Report> {
        scgamp::files::check_distinct([&*self.design], [&*self.out])?;
        let design = read_design(&self.design)?;
        let _bar = Bar::new("exporting");
        scgamp::write_export(&self.out, &design)?;
        Ok(Report::fields(
            json!({ "n": design.layout.n(), "m": design.layout.m() }),
        ))
    }
}
