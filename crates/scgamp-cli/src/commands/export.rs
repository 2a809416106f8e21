use std::path::PathBuf;

use scgamp::{Result, files};
use serde_json::json;

use crate::arguments::read_design;
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Export {
    /// The design file
    design: PathBuf,
    /// The file for the m × n matrix, such as A.npy
    #[arg(long)]
    out: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<Report> {
        let design = read_design(&self.design)?;
        scgamp::check_exact_output(&self.out)?;
        let _bar = Bar::new("exporting");
        files::write_array(&self.out, &scgamp::export(&design)?)?;
        Ok(Report::fields(
            json!({ "n": design.layout.n(), "m": design.layout.m() }),
        ))
    }
}
