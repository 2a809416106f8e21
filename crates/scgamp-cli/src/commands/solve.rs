use std::path::PathBuf;
use std::time::Instant;

use scgamp::files::{self, Outputs};
use scgamp::{
    BasisKind, Error, Instrument, InstrumentKind, MatrixFile, Recovery, Result, Solution, array_of,
};
use serde_json::json;

use crate::arguments::{
    Iteration, models, parse_operator, parse_shape_and_colour, read_column, read_design,
};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Solve {
    /// The measurements: one row or one column, or a table with one y in each column
    y: PathBuf,
    /// The design file that they were taken with
    #[arg(long, required_unless_present_any = ["matrix", "operator"], conflicts_with_all = ["matrix", "operator"])]
    design: Option<PathBuf>,
    /// Or your own m × n matrix, such as A.npy, data.mat:A or A.mtx; or a plan of pools
    #[arg(long)]
    matrix: Option<PathBuf>,
    /// Or an instrument: fourier:MASK, diffraction:MASKS, blur:KERNEL or pixels:MASK
    #[arg(long, value_name = "KIND:FILE", value_parser = parse_operator, conflicts_with = "matrix")]
    operator: Option<(InstrumentKind, PathBuf)>,
    /// The law of the signal, or soft-threshold:lambda=L. A p, mean or var left out is learned
    /// [default: a learned mixture, or with a shape the better of that and picture]
    #[arg(long)]
    prior: Option<String>,
    /// The law of a measurement, such as linear. A noise-var left out is learned
    #[arg(long)]
    channel: String,
    /// dct or wavelet: the prior describes the signal's coefficients, and is learned for each scale
    #[arg(long)]
    basis: Option<BasisKind>,
    /// The signals behind the columns of y have one support
    #[arg(long)]
    joint: bool,
    /// Add an unknown constant to Ax
    #[arg(long)]
    intercept: bool,
    /// How much each measurement counts
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// The file for the estimate, such as x.npy or x.png
    #[arg(long)]
    out: PathBuf,
    /// A file for the variance of each entry
    #[arg(long, value_name = "FILE")]
    variances: Option<PathBuf>,
    /// A file for each entry's chance of lying outside an atom or a spike at 0, or else of each atom
    #[arg(long, value_name = "FILE")]
    probabilities: Option<PathBuf>,
    /// A first guess at the signal
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// Stop after about this long, with the best estimate so far
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    time_limit: Option<f64>,
    /// The signal is a table or a picture of this shape, such as 328x400, or 328x400x3 in colour
    #[arg(long, value_parser = parse_shape_and_colour)]
    shape: Option<([usize; 2], bool)>,
    #[command(flatten)]
    iteration: Iteration,
}

impl Solve {
    /// Checks the outputs before any work is done.
    fn check_outputs(
        &self,
        recovery: &Recovery<'_>,
        is_table: bool,
        is_colour: bool,
    ) -> Result<()> {
        let refuse = |cause: String| Err(Error::Invalid(cause));
        let is_picture = recovery.signal_shape()?.len() > 1;
        let mut outputs = Vec::from_iter(
            [&self.out]
                .into_iter()
                .chain(&self.variances)
                .map(|path| (path, false)),
        );
        if let Some(path) = &self.probabilities {
            let Some(count) = recovery.probabilities_per_entry() else {
                return refuse("--probabilities needs a prior that is discrete or has an atom or a spike at 0, and no basis".into());
            };
            outputs.push((path, count > 1));
        }
        for (path, has_atoms) in outputs {
            files::check_array_output(path)?;
            let is_binary = path.extension().is_some_and(|given| {
                ["npy", "npz", "mat"]
                    .iter()
                    .any(|known| given.eq_ignore_ascii_case(known))
            });
            if files::is_picture(path) && !is_picture {
                return refuse(format!(
                    "{} is a picture, which needs --shape",
                    path.display()
                ));
            } else if [
                is_table,
                is_picture,
                has_atoms,
                is_colour && !files::is_picture(path),
            ]
            .iter()
            .filter(|&&axis| axis)
            .count()
                > 1
                && !is_binary
            {
                return refuse(format!(
                    "{} cannot hold a result with more than two axes; use .npy or .mat",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    pub fn run(self, seed: u64) -> Result<Report> {
        let inputs = [
            Some(&*self.y),
            self.design.as_deref(),
            self.matrix.as_deref(),
            self.operator.as_ref().map(|operator| &*operator.1),
            self.start.as_deref(),
            self.weights.as_deref(),
        ];
        let outputs = [
            Some(&*self.out),
            self.variances.as_deref(),
            self.probabilities.as_deref(),
        ];
        files::check_distinct(inputs.into_iter().flatten(), outputs.into_iter().flatten())?;
        match (&self.design, &self.matrix, &self.operator) {
            (Some(design), ..) => {
                self.solve(Recovery::with_design(&read_design(design)?), None, seed)
            }
            (_, Some(matrix), _) => {
                let file = MatrixFile::read(matrix)?;
                self.solve(file.recovery()?, Some(&file), seed)
            }
            (.., Some((kind, path))) => {
                let instrument = Instrument::new(
                    *kind,
                    scgamp::read_values(path)?,
                    self.shape.map(|shape| shape.0),
                )?;
                self.solve(Recovery::with_instrument(&instrument), None, seed)
            }
            _ => Err(Error::Invalid(
                "give --design, --matrix or --operator".into(),
            )),
        }
    }

    fn solve(
        &self,
        recovery: Recovery<'_>,
        file: Option<&MatrixFile>,
        seed: u64,
    ) -> Result<Report> {
        let weights = self.weights.as_deref().map(read_column).transpose()?;
        let mut recovery =
            (recovery.intercept(self.intercept)).weights(weights.as_ref().map(|own| own.view()));
        if let Some(prior) = &self.prior {
            recovery = recovery.prior(prior.parse()?);
        }
        let recovery = recovery
            .channel(self.channel.parse()?)
            .basis(self.basis)
            .joint(self.joint)
            .shape(self.shape.map(|shape| shape.0))
            .colour(self.shape.is_some_and(|shape| shape.1))
            .may_be_picture(self.probabilities.is_none());
        let mut recovery = recovery
            .options(self.iteration.options(seed)?)
            .time_limit(self.time_limit)
            .with_probabilities(self.probabilities.is_some());
        let names = file
            .map(|file| file.names(&recovery))
            .transpose()?
            .unwrap_or_default();
        let y = scgamp::read_results(&self.y, &recovery, &names)?;
        let is_colour = recovery.has_colours(y.shape()) || self.shape.is_some_and(|shape| shape.1);
        if let Some(path) = &self.start {
            let read = if is_colour {
                scgamp::read_in_colour
            } else {
                scgamp::read_values
            };
            recovery = recovery.start(read(path)?);
        }
        self.check_outputs(&recovery, recovery.is_table(y.shape())?, is_colour)?;

        let (bar, start, mut variance) = (Bar::new("solving"), Instant::now(), None);
        let solutions = recovery.solve_all(y, &mut |run| {
            bar.show_wave(run, *variance.get_or_insert_with(|| run.estimated_mse()))
        })?;
        let report = report(
            names.report(&solutions, start.elapsed().as_secs_f64()),
            &solutions.runs,
        );

        let mut outputs = Outputs::new();
        names.write(&mut outputs, &self.out, solutions.estimates())?;
        if let Some(path) = &self.variances {
            outputs.write_array(path, &array_of(solutions.variances()))?;
        }
        if let Some((path, chances)) = self.probabilities.as_ref().zip(solutions.probabilities()) {
            names.write(&mut outputs, path, chances.into())?;
        }
        outputs.commit()?;
        Ok(report)
    }
}

/// What is printed of these runs, whose JSON is `fields`.
pub fn report(fields: serde_json::Value, runs: &[Solution]) -> Report {
    let doubts = (1..)
        .zip(runs)
        .filter_map(|(number, run)| Some((number, run.doubt.as_ref()?)));
    let (doubts, count) = (doubts.collect::<Vec<_>>(), runs.len());
    let shown = [
        "status",
        "method",
        "iterations",
        "estimated_mse",
        "prior",
        "channel",
        "seconds",
    ];
    let mut brief = serde_json::Value::from_iter(shown.map(|key| (key, fields[key].clone())));
    if let scales @ 1.. = runs[0].scale_priors.len() {
        brief["prior"] = json!(format!(
            "one for each of {scales} scales; --json lists them"
        ));
    }
    let intercepts = Vec::from_iter(runs.iter().filter_map(|run| run.intercept));
    if !intercepts.is_empty() {
        brief["intercept"] = json!(intercepts);
    }
    for key in ["positives", "doubtful"]
        .into_iter()
        .filter(|key| fields.get(key).is_some())
    {
        brief[key] = fields[key].clone();
    }
    if count > 1 {
        brief["converged"] = json!(format!("{} of {count}", count - doubts.len()));
    }
    let mut report = Report::new(fields, Report::fields(brief).render(false));
    report.doubt = doubts.first().map(|(number, cause)| match count {
        1 => format!("the estimate was written, but cannot be vouched for: {cause}"),
        _ => format!("the estimates were written, but {} of {count} cannot be vouched for; y number {number}: {cause}", doubts.len()),
    });
    report
}
