mod optimize;

use std::path::PathBuf;

use scgamp::{BasisKind, Ensemble, Result};
use serde_json::json;

use crate::arguments::{DesignChoice, MODELS, parse_shape};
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
    /// dct or wavelet: measure the signal's coefficients in this basis
    #[arg(long)]
    basis: Option<BasisKind>,
    /// The signal is a picture of this shape, such as 512x512, which also gives n
    #[arg(long, value_parser = parse_shape, requires = "basis")]
    shape: Option<[usize; 2]>,
    /// The design file to write, such as design.json
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    search: optimize::Optimize,
}

impl Design {
    /// The design in the basis that is asked for, or else in that of the file it was made from.
    fn in_basis(
        &self,
        design: scgamp::Design,
        inherited: Option<scgamp::Basis>,
    ) -> Result<scgamp::Design> {
        match (self.basis, inherited) {
            (Some(kind), _) => scgamp::in_basis(design, kind, self.shape),
            (None, Some(basis)) => scgamp::in_basis(design, basis.kind, Some(basis.shape)),
            (None, None) => Ok(design),
        }
    }

    pub fn run(self, seed: u64) -> Result<Report> {
        let n = self.n.or(self
            .shape
            .map(|[rows, columns]| rows.saturating_mul(columns)));
        if let Some(optimizer) = self.search.optimizer(n, self.delta, self.ensemble, seed)? {
            return optimize::run(&optimizer, &self.out, |design| self.in_basis(design, None));
        }
        let source = self.design.open()?;
        let (n, delta) = (
            source.n(n)?,
            source.deltas(self.delta.map(|delta| vec![delta]))?[0],
        );
        let design = scgamp::design(
            &source.coupling(),
            source.ensemble(self.ensemble, scgamp::glm_core::Field::Real),
            n,
            delta,
            seed,
        )?;
        let design = self.in_basis(design, source.stored().and_then(|stored| stored.basis))?;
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
