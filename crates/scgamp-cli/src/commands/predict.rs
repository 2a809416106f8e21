use scgamp::{PlanModel, Predictor, Result};

use crate::arguments::{Assumed, Deltas, DesignChoice, models};
use crate::bar::Bar;
use crate::report::{Report, number, table};
use crate::theory_arguments::TheoryArguments;

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Predict {
    #[command(flatten)]
    common: TheoryArguments,
    #[command(flatten)]
    design: DesignChoice,
    #[command(flatten)]
    deltas: Deltas,
    /// Stop after this many iterations [default: 20000, or 1000 with an assumed model]
    #[arg(long)]
    max_iterations: Option<usize>,
    #[command(flatten)]
    assumed: Assumed,
    #[arg(from_global)]
    json: bool,
}

impl Predict {
    pub fn run(self) -> Result<Report> {
        self.common.files.check(self.design.file(), None)?;
        let (common, source) = (&self.common, self.design.open()?);
        let (prior, channel) = common.model.parse()?;
        let deltas = self.deltas.of(&source, &*prior)?;
        if let Some(model) = PlanModel::of(
            &*prior,
            &*channel,
            source.ensemble(common.ensemble, prior.field()),
        )? {
            model.require_own(&self.assumed.estimator(&common.model)?)?;
            let prediction = model.predict(
                &source.coupling(),
                &deltas,
                self.max_iterations,
                &Bar::new("predicting"),
            )?;
            common.files.write(|| Ok(model.figure(&prediction)))?;
            let rows = prediction.points.iter().map(|point| {
                [
                    Some(point.delta),
                    Some(point.mse),
                    point.false_positive_rate,
                    point.false_negative_rate,
                    point.counting_bound,
                ]
                .map(|value| value.map_or_else(String::new, number))
            });
            return Ok(Report::new(
                &prediction,
                table(
                    [
                        "delta",
                        "mse",
                        "false positives",
                        "false negatives",
                        "counting bound",
                    ],
                    rows,
                ),
            ));
        }
        let (theory, coupling) = (common.theory(&source)?, source.coupling());
        let predictor = Predictor {
            theory: &theory,
            coupling: &coupling,
            estimator: source.estimator(self.assumed.estimator(&common.model)?, common.ensemble)?,
            mse_floor: common.mse_floor,
            max_iterations: self.max_iterations,
            keep_blocks: self.json || common.files.is_wanted() && deltas.len() == 1,
        };
        let prediction = predictor.predict(&deltas, &Bar::new("predicting"))?;
        common.files.write(|| Ok(predictor.figure(&prediction)))?;
        let rows = prediction.points.iter().map(|point| {
            let unfinished = if point.converged || point.mse.is_infinite() {
                ""
            } else {
                "+"
            };
            [
                number(point.delta),
                number(point.mse),
                number(point.mmse),
                number(point.mutual_information),
                format!("{}{unfinished}", point.trace.len() - 1),
            ]
        });
        let mut text = table(
            ["delta", "mse", "mmse", "mutual information", "iterations"],
            rows,
        );
        let rates = prediction.points.iter().filter_map(|point| {
            Some(
                [
                    point.delta,
                    point.false_positive_rate?,
                    point.false_negative_rate?,
                ]
                .map(number),
            )
        });
        if rates.clone().next().is_some() {
            text += "\n\n";
            text += &table(["delta", "false positives", "false negatives"], rates);
        }
        Ok(Report::new(&prediction, text))
    }
}
