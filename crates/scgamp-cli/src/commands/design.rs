mod optimize;

use std::path::PathBuf;

use scgamp::{Ensemble, Result};
use serde_json::json;

use crate::arguments::{DesignChoice, MODELS};
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = MODELS)]
pub struct Design {
    #[command(flatten)]
    design: DesignChoice,
    /// The law of the entries, from the list below [default: hadamard]
    #[arg(long)]
    ensemble: Option<Ensemble>,
    /// The number of unknowns
    #[arg(long)]
    n: Option<usize>,
    /// Measurements for each unknown
    #[arg(long, allow_negative_numbers = true)]
    delta: Option<f64>,
    /// The design file to write, such as design.json
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    search: optimize::Optimize,
}

impl Design {
    pub fn run(self, seed: u64) -> Result<Report> {
        if let Some(optimizer) = self
            .search
            .optimizer(self.n, self.delta, self.ensemble, seed)?
        {
            return optimize::run(&optimizer, &self.out);
        }
        let source = self.design.open()?;
        let (n, delta) = (
            source.n(self.n)?,
            source.deltas(self.delta.map(|delta| vec![delta]))?[0],
        );
        let design = scgamp::design(
            &source.coupling(),
            source.ensemble(self.ensemble, scgamp::glm_core::Field::Real),
            n,
            delta,
            seed,
        )?;
        scgamp::design_file::write(&self.out, &design)?;
        let layout = &design.layout;
        Ok(Report::fields(json!({
            "n": layout.n(),
            "m": layout.m(),
            "delta": layout.delta(),
            "ensemble": design.ensemble.name(),
            "row_blocks": layout.rows().count(),
            "column_blocks": layout.columns().count(),
        })))
    }
}
