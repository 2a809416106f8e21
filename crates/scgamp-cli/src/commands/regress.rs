use std::path::PathBuf;
use std::time::Instant;

use scgamp::files::{self, Outputs};
use scgamp::ndarray::{Array2, ArrayD, Axis, s};
use scgamp::{Error, Fit, Regression, Result, Snapshot, array_of, matrix_of};
use serde_json::json;

use super::solve::report;
use crate::arguments::{Iteration, read_column};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Regress {
    /// The targets, with a column for each, such as table.csv:price
    y: PathBuf,
    /// The features, with a row for each sample, such as table.csv:2-
    #[arg(long)]
    matrix: PathBuf,
    /// y holds the number of each row's class
    #[arg(long)]
    classes: bool,
    /// The law of a coefficient [default: spike-slab]
    #[arg(long)]
    prior: Option<String>,
    /// The variance of the noise [default: learned]
    #[arg(long, allow_negative_numbers = true)]
    noise_var: Option<f64>,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// How much each row counts
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// A file for the coefficients, with a column for each target or class
    #[arg(long)]
    out: Option<PathBuf>,
    /// A file for their variances
    #[arg(long, value_name = "FILE")]
    variances: Option<PathBuf>,
    /// A file for each feature's chance of an effect of its own
    #[arg(long, value_name = "FILE")]
    probabilities: Option<PathBuf>,
    /// New rows of features
    #[arg(long, value_name = "FILE", requires = "predictions")]
    predict: Option<PathBuf>,
    /// A file for their targets, or for the chance of each class
    #[arg(long, value_name = "FILE", requires = "predict")]
    predictions: Option<PathBuf>,
    /// A file for the standard deviations of those targets
    #[arg(
        long,
        value_name = "FILE",
        requires = "predict",
        conflicts_with = "classes"
    )]
    deviations: Option<PathBuf>,
    #[command(flatten)]
    iteration: Iteration,
}

/// A table, or a vector if it has one column.
fn narrowed(table: Array2<f64>) -> ArrayD<f64> {
    match table.ncols() {
        1 => table.remove_axis(Axis(1)).into_dyn(),
        _ => table.into_dyn(),
    }
}

impl Regress {
    /// The fit, and the labels of its classes in order.
    fn fit(&self, regression: &Regression<'_>) -> Result<(Fit, Vec<f64>)> {
        let _spinner = Bar::new("fitting");
        let observer = &mut |_: &dyn Snapshot| std::ops::ControlFlow::Continue(());
        if self.classes {
            let labels = read_column(&self.y)? + 0.0;
            let mut classes = labels.to_vec();
            classes.sort_by(f64::total_cmp);
            classes.dedup();
            let codes = labels.map(|label| classes.partition_point(|class| class < label));
            return Ok((regression.classify(codes.view(), observer)?, classes));
        }
        let (y, m) = (
            scgamp::read_values(&self.y)?,
            regression.features.shape()[0],
        );
        let y = y
            .real()
            .map_err(|_| Error::Invalid("the targets must be real".into()))?;
        let rows = if y.len() == m || y.ndim() < 2 {
            y.len()
        } else {
            y.shape()[0]
        };
        let table = y
            .to_shape((rows, y.len() / rows))
            .map_err(|cause| Error::Invalid(cause.to_string()))?;
        Ok((regression.fit(table.view(), observer)?, Vec::new()))
    }

    pub fn run(self, seed: u64) -> Result<Report> {
        let inputs = [&self.weights, &self.predict]
            .into_iter()
            .flatten()
            .chain([&self.y, &self.matrix]);
        let paths = [
            &self.out,
            &self.variances,
            &self.probabilities,
            &self.predictions,
            &self.deviations,
        ];
        let given = || paths.into_iter().flatten().map(PathBuf::as_path);
        files::check_distinct(inputs.map(PathBuf::as_path), given())?;
        given().try_for_each(scgamp::check_exact_output)?;
        let (features, weights) = (
            files::read(&self.matrix)?,
            self.weights.as_deref().map(read_column).transpose()?,
        );
        let new_rows = self.predict.as_deref().map(files::read).transpose()?;
        let new_rows = new_rows.as_ref().map(matrix_of).transpose()?;
        let regression = Regression {
            features: matrix_of(&features)?,
            prior: self.prior.as_deref().map(str::parse).transpose()?,
            noise: self.noise_var,
            intercept: !self.no_intercept,
            weights: weights.as_ref().map(|own| own.view()),
            options: self.iteration.options(seed)?,
        };
        let start = Instant::now();
        let (fit, classes) = self.fit(&regression)?;
        let mut fields = scgamp::fit_report(&fit, start.elapsed().as_secs_f64());
        fields["classes"] = json!(self.classes.then_some(classes));

        let (mut outputs, model) = (Outputs::new(), &fit.model);
        let mut write = |path: &Option<PathBuf>,
                         table: &dyn Fn() -> Result<Array2<f64>>|
         -> Result<()> {
            path.iter()
                .try_for_each(|path| Ok(outputs.write_array(path, &array_of(narrowed(table()?)))?))
        };
        write(&self.out, &|| {
            Ok(model.coefficients.slice(s![.., ..-1]).t().to_owned())
        })?;
        write(&self.variances, &|| Ok(fit.variances().reversed_axes()))?;
        write(&self.probabilities, &|| {
            let chances = fit.inclusion_probabilities().map(Array2::reversed_axes);
            chances.ok_or_else(|| {
                Error::Invalid("--probabilities needs a prior with an atom or a spike at 0".into())
            })
        })?;
        if let Some(rows) = &new_rows {
            write(&self.predictions, &|| {
                if self.classes {
                    model.chances(rows)
                } else {
                    model.means(rows)
                }
            })?;
            write(&self.deviations, &|| Ok(model.variances(rows)?.sqrt()))?;
        }
        outputs.commit()?;
        Ok(report(fields, &fit.runs))
    }
}
