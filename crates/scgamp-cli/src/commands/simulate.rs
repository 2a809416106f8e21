use std::path::PathBuf;

use scgamp::{Ensemble, Experiment, Result, Shard, Simulation, Status, Sweep};

use crate::arguments::{Assumed, Deltas, DesignChoice, Iteration, Model, models};
use crate::bar::Bar;
use crate::plot_files::PlotFiles;
use crate::report::{Report, number, table};

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Simulate {
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    design: DesignChoice,
    /// The law of the entries, from the list below [default: hadamard, or fourier for a complex prior]
    #[arg(long)]
    ensemble: Option<Ensemble>,
    /// The number of unknowns
    #[arg(long)]
    n: Option<usize>,
    #[command(flatten)]
    deltas: Deltas,
    /// Trials at each delta
    #[arg(long, default_value_t = 10)]
    trials: usize,
    /// Run only share I of K, such as 2/3; `merge` joins the JSON of all K
    #[arg(long, value_name = "I/K")]
    shard: Option<Shard>,
    /// Save each trial to this file as it ends, and resume from the trials already there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    assumed: Assumed,
    #[command(flatten)]
    iteration: Iteration,
    #[command(flatten)]
    files: PlotFiles,
}

impl Simulate {
    pub fn run(self, seed: u64) -> Result<Report> {
        self.files
            .check(self.design.file(), self.checkpoint.as_deref())?;
        let ((prior, channel), source) = (self.model.parse()?, self.design.open()?);
        let deltas = self.deltas.of(&source, &*prior)?;
        let experiment = Experiment {
            ensemble: source.ensemble(self.ensemble, prior.field()),
            prior,
            channel,
            estimator: self.assumed.estimator(&self.model)?,
            coupling: source.coupling(),

            n: source.n(self.n)?,
            options: self.iteration.options(seed)?,
            seed,
        };
        let simulation = Sweep::new(experiment, &deltas, self.trials)?
            .shard(self.shard)
            .checkpoint(self.checkpoint.as_deref())?
            .simulate(&Bar::new("simulating"))?;
        report(&simulation, &self.files)
    }
}

/// Draws a simulation if that was asked for, and lays out its table.
pub fn report(simulation: &Simulation, files: &PlotFiles) -> Result<Report> {
    files.write(|| simulation.figure())?;
    let rows = simulation
        .points
        .iter()
        .filter(|point| !point.trials.is_empty())
        .map(|point| {
            let converged = point
                .trials
                .iter()
                .filter(|trial| trial.status == Status::Converged);
            [
                number(point.delta),
                point.m.to_string(),
                format!("{}/{}", point.exact, point.trials.len()),
                format!("{}/{}", converged.count(), point.trials.len()),
                point.trials[0].errors.map_or("-".into(), |_| {
                    number(point.mean(|trial| trial.errors.unwrap_or(0) as f64))
                }),
                number(point.mean(|trial| trial.mse)),
                number(point.mean(|trial| trial.estimated_mse)),
                point.predicted_mse.map_or("none".into(), number),
                format!("{:.0}", point.mean(|trial| trial.iterations as f64)),
            ]
        });
    let mut text = table(
        [
            "delta",
            "m",
            "exact",
            "converged",
            "mean errors",
            "mean mse",
            "estimated",
            "predicted",
            "iterations",
        ],
        rows,
    );
    if let Some(cause) = &simulation.no_prediction {
        text += &format!("\nNo prediction: {cause}.");
    }
    if let Some(shard) = simulation.shard {
        text += &format!("\nThis is shard {shard}. `merge` joins the shards' --json output.");
    }
    Ok(Report::new(simulation, text))
}
