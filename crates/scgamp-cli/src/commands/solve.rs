use std::path::PathBuf;
use std::time::Instant;

use scgamp::files::{self, Outputs};
use scgamp::glm_core::{Field, Spec};
use scgamp::{Assumptions, BasisKind, Error, Measurements, Result, Sensing, Solution};
use serde_json::{Value, json};

use crate::arguments::{Iteration, MODELS, parse_shape, read_design};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = MODELS)]
pub struct Solve {
    /// The measurements: one row or one column, or a table with one y in each column
    y: PathBuf,
    /// The design file that they were taken with
    #[arg(long, required_unless_present = "matrix", conflicts_with = "matrix")]
    design: Option<PathBuf>,
    /// Or your own m × n matrix, such as A.npy, data.mat:A or A.mtx
    #[arg(long)]
    matrix: Option<PathBuf>,
    /// The law of the signal, or soft-threshold:lambda=L. A p, mean or var left out is learned
    /// [default: a learned mixture]
    #[arg(long)]
    prior: Option<String>,
    /// The law of a measurement, such as linear. A noise-var left out is learned
    #[arg(long)]
    channel: String,
    /// dct or wavelet: the prior describes the signal's coefficients, and is learned for each scale
    #[arg(long)]
    basis: Option<BasisKind>,
    /// The file for the estimate, such as x.npy or x.png
    #[arg(long)]
    out: PathBuf,
    /// A file for the variance of each entry
    #[arg(long, value_name = "FILE")]
    variances: Option<PathBuf>,
    /// The signal is a table or a picture of this shape, such as 328x400
    #[arg(long, value_parser = parse_shape)]
    shape: Option<[usize; 2]>,
    #[command(flatten)]
    iteration: Iteration,
}

impl Solve {
    /// Checks the outputs before any work is done, and returns the shape of one estimate.
    fn output_shape(&self, sensing: Sensing<'_>, is_table: bool) -> Result<Vec<usize>> {
        let refuse = |cause: String| Err(Error::Invalid(cause));
        let own_shape = match sensing {
            Sensing::Design(design) => design
                .basis
                .map(|basis| basis.shape)
                .filter(|shape| shape[0] > 1),
            Sensing::Matrix(_) => None,
        };
        let (shape, n) = (self.shape.or(own_shape), sensing.shape()[1]);
        for path in [&self.out].into_iter().chain(&self.variances) {
            files::check_array_output(path)?;
            let is_binary = path.extension().is_some_and(|given| {
                ["npy", "npz", "mat"]
                    .iter()
                    .any(|known| given.eq_ignore_ascii_case(known))
            });
            if files::is_picture(path) && shape.is_none() {
                return refuse(format!(
                    "{} is a picture, which needs --shape",
                    path.display()
                ));
            } else if is_table && shape.is_some() && !is_binary {
                return refuse(format!(
                    "{} cannot hold one picture for each y; use .npy or .mat",
                    path.display()
                ));
            }
        }
        match shape {
            None => Ok(vec![n]),
            Some([rows, columns]) if rows.checked_mul(columns) == Some(n) => {
                Ok(vec![rows, columns])
            }
            Some([rows, columns]) => refuse(format!(
                "--shape {rows}x{columns} does not hold the {n} unknowns"
            )),
        }
    }

    pub fn run(self, seed: u64) -> Result<Report> {
        let inputs = [
            Some(&*self.y),
            self.design.as_deref(),
            self.matrix.as_deref(),
        ];
        let outputs = [Some(&*self.out), self.variances.as_deref()];
        files::check_distinct(inputs.into_iter().flatten(), outputs.into_iter().flatten())?;
        match (&self.design, &self.matrix) {
            (Some(design), _) => self.solve(Sensing::Design(&read_design(design)?), seed),
            (_, Some(matrix)) => self.solve(
                Sensing::Matrix(&scgamp::matrix_of(&files::read(matrix)?)?),
                seed,
            ),
            _ => Err(Error::Invalid("give --design or --matrix".into())),
        }
    }

    fn solve(&self, sensing: Sensing<'_>, seed: u64) -> Result<Report> {
        let (options, y) = (
            self.iteration.options(seed)?,
            Measurements::read(&self.y, sensing.shape())?,
        );
        let shape = self.output_shape(sensing, y.is_table())?;
        let assumptions = Assumptions {
            basis: self.basis,
            shape: self.shape,
            ..Assumptions::new(self.prior.as_deref(), &self.channel)
        };
        let ys: Vec<&[f64]> = y.ys.iter().map(Vec::as_slice).collect();

        let (bar, start, mut variance) = (Bar::new("solving"), Instant::now(), None);
        let solutions = scgamp::solve_many(
            sensing,
            &assumptions,
            &ys,
            y.field,
            &options,
            &mut |solver| {
                bar.show_wave(
                    solver,
                    *variance.get_or_insert_with(|| solver.estimated_mse()),
                )
            },
        )?;
        let report = self.report(&solutions, start.elapsed().as_secs_f64(), y.is_table());

        let field = solutions[0].field;
        let (estimates, variances) = solutions
            .into_iter()
            .map(|solution| (solution.estimate, solution.variances))
            .unzip();
        let mut outputs = Outputs::new();
        outputs.write_array(&self.out, &y.arrange(estimates, &shape, field))?;
        if let Some(path) = &self.variances {
            outputs.write_array(path, &y.arrange(variances, &shape, Field::Real))?;
        }
        outputs.commit()?;
        Ok(report)
    }

    fn fields(&self, solution: &Solution) -> Value {
        json!({
            "status": solution.status.name(),
            "method": solution.method.name(),
            "iterations": solution.iterations,
            "estimated_mse": solution.estimated_mse,
            "prior": solution.prior.as_ref().map(Spec::to_string).or(self.prior.clone()),
            "channel": solution.channel.as_ref().map(Spec::to_string),
        })
    }

    /// Several y are summed up by the first that failed, or else the first, with the mean error.
    fn report(&self, solutions: &[Solution], seconds: f64, is_table: bool) -> Report {
        let failed: Vec<_> = (1..)
            .zip(solutions)
            .filter(|(_, solution)| solution.doubt.is_some())
            .collect();
        let (number, shown) = failed.first().copied().unwrap_or((1, &solutions[0]));
        let (mut fields, count) = (self.fields(shown), solutions.len());
        fields["iterations"] = json!(solutions.iter().map(|solution| solution.iterations).max());
        fields["estimated_mse"] = json!(
            solutions
                .iter()
                .map(|solution| solution.estimated_mse)
                .sum::<f64>()
                / count as f64
        );
        fields["seconds"] = json!(seconds);
        let mut brief = fields.clone();
        if !shown.scale_priors.is_empty() {
            brief["prior"] = json!(format!(
                "one for each of {} scales; --json lists them",
                shown.scale_priors.len()
            ));
            fields["scale_priors"] = shown.scale_priors.iter().map(Spec::to_string).collect();
        }
        if is_table {
            brief["converged"] = json!(format!("{} of {count}", count - failed.len()));
            fields["runs"] = solutions
                .iter()
                .map(|solution| self.fields(solution))
                .collect();
        }
        fields["doubt"] = json!(shown.doubt);
        let mut report = Report::new(fields, Report::fields(brief).render(false));
        report.doubt = shown.doubt.as_ref().map(|cause| match is_table {
            true => format!("the estimates were written, but {} of {count} cannot be vouched for; y number {number}: {cause}", failed.len()),
            false => format!("the estimate was written, but cannot be vouched for: {cause}"),
        });
        report
    }
}
