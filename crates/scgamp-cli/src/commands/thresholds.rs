use scgamp::Result;

use crate::arguments::{DesignChoice, models};
use crate::bar::Bar;
use crate::report::{Report, number, table};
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
        let (common, bar) = (&self.common, Bar::new("searching"));
        let source = self.design.open()?;
        if let Some(ranged) = common.model.ranged()? {
            let diagram = ranged.diagram(
                (&source, common.ensemble),
                common.mse_floor,
                |theory| theory,
                &bar,
            )?;
            common.files.write(|| Ok(diagram.figure()))?;
            let rows = diagram.points.iter().map(|point| {
                let own = point.thresholds;
                [
                    Some(point.value),
                    own.delta_amp,
                    own.delta_mmse,
                    own.delta_design,
                    point.delta_l1,
                ]
                .map(|value| value.map_or("none".into(), number))
            });
            return Ok(Report::new(
                &diagram,
                table(
                    [
                        &diagram.parameter,
                        "delta_amp",
                        "delta_mmse",
                        "delta_design",
                        "delta_l1",
                    ],
                    rows,
                ),
            ));
        }
        let (coupling, theory) = (source.coupling(), common.theory(&source)?);
        let thresholds = scgamp::thresholds(&theory, &coupling, common.mse_floor)?;
        common
            .files
            .write(|| thresholds.figure(&theory, &coupling, common.mse_floor))?;
        Ok(Report::fields(thresholds))
    }
}
