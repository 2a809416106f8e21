use scgamp::Result;

use crate::arguments::{DesignChoice, models};
use crate::bar::Bar;
use crate::report::Report;
use crate::theory_arguments::TheoryArguments;

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Thresholds {
    #[command(flatten)]
    common: TheoryArguments,
    #[command(flatten)]
    design: DesignChoice,
}

impl Thresholds {
    pub fn run(self) -> Result<Report> {
        self.common.files.check(self.design.file(), None)?;
        let (common, _bar) = (&self.common, Bar::new("searching"));
        let source = self.design.open()?;
        let (coupling, theory) = (source.coupling(), common.theory(&source)?);
        let thresholds = scgamp::thresholds(&theory, &coupling, common.mse_floor)?;
        common
            .files
            .write(|| thresholds.figure(&theory, &coupling, common.mse_floor))?;
        Ok(Report::fields(thresholds))
    }
}
