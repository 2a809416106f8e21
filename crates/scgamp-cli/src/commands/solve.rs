use std::path::PathBuf;
use std::time::Instant;

use scgamp::files::{self, Array, Outputs};
use scgamp::{Error, Result, Status};
use serde_json::json;

use crate::arguments::{Iteration, MODELS, parse_shape, read_design};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = MODELS)]
pub struct Solve {
    /// The measurements, as one row or one column
    y: PathBuf,
    /// The design file that they were taken with
    #[arg(long)]
    design: PathBuf,
    /// The law of the signal, or soft-threshold:lambda=L
    #[arg(long)]
    prior: Option<String>,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long)]
    channel: String,
    /// The file for the estimate, such as x.npy or x.png
    #[arg(long)]
    out: PathBuf,
    /// A file for the variance of each entry
    #[arg(long, value_name = "FILE")]
    variances: Option<PathBuf>,
    /// Write the estimate as a table or a picture of this shape, such as 328x400
    #[arg(long, value_parser = parse_shape)]
    shape: Option<[usize; 2]>,
    #[command(flatten)]
    iteration: Iteration,
}

impl Solve {
    /// Checks the outputs before any work is done, and returns their shape.
    fn output_shape(&self, n: usize) -> Result<Vec<usize>> {
        if self.variances.as_ref() == Some(&self.out) {
            return Err(Error::Invalid(
                "--out and --variances name the same file".into(),
            ));
        }
        for path in [&self.out].into_iter().chain(&self.variances) {
            files::check_array_output(path)?;
            if files::is_picture(path) && self.shape.is_none() {
                return Err(Error::Invalid(format!(
                    "{} is a picture, which needs --shape",
                    path.display()
                )));
            }
        }
        match self.shape {
            None => Ok(vec![n]),
            Some([rows, columns]) if rows.checked_mul(columns) == Some(n) => {
                Ok(vec![rows, columns])
            }
            Some([rows, columns]) => Err(Error::Invalid(format!(
                "--shape {rows}x{columns} does not hold the {n} unknowns"
            ))),
        }
    }

    pub fn run(self, seed: u64) -> Result<Report> {
        let estimator = scgamp::stated_estimator(self.prior.as_deref(), &self.channel)?;
        let (design, options) = (read_design(&self.design)?, self.iteration.options(seed)?);
        let shape = self.output_shape(design.layout.n())?;
        let y = scgamp::numbers(
            files::read_vector(&self.y)?,
            scgamp::glm_core::Field::Real,
            "y",
        )?;

        let (bar, start, (_, variance)) =
            (Bar::new("solving"), Instant::now(), estimator.input.start());
        let solution = scgamp::solve_observed(&design, &estimator, &y, &options, &mut |solver| {
            bar.show_wave(solver, variance)
        })?;
        let mut report = Report::fields(json!({
            "status": solution.status.name(),
            "iterations": solution.iterations,
            "estimated_mse": solution.estimated_mse,
            "seconds": start.elapsed().as_secs_f64(),
            "prior": estimator.input.prior().map(|prior| prior.spec().to_string()).or(self.prior),
            "channel": estimator.output.channel().map(|channel| channel.spec().to_string()),
        }));
        report.doubt = doubt(solution.status)
            .map(|cause| format!("the estimate was written, but cannot be vouched for: {cause}"));

        let mut outputs = Outputs::new();
        outputs.write_array(
            &self.out,
            &Array::from_row_major_f64(shape.clone(), solution.estimate, false),
        )?;
        if let Some(path) = &self.variances {
            outputs.write_array(
                path,
                &Array::from_row_major_f64(shape, solution.variances, false),
            )?;
        }
        outputs.commit()?;
        Ok(report)
    }
}

fn doubt(status: Status) -> Option<&'static str> {
    match status {
        Status::Converged => None,
        Status::IterationLimit => Some("the iteration had not settled; raise --max-iterations"),
        Status::Diverged => Some("the iteration blew up; check the scale of the prior and of y"),
        Status::ModelMismatch => {
            Some("y does not fit it; check the design file, the prior and the noise")
        }
    }
}
