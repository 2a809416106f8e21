//! `design --optimize`.

use std::path::Path;

use scgamp::{Ensemble, Optimizer, Result, parse_channel, parse_prior};

use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct Optimize {
    /// Search for the design that needs the fewest measurements; with --delta, for the lowest error
    #[arg(long, requires_all = ["prior", "channel", "n"], conflicts_with = "design")]
    optimize: bool,
    /// The law of the signal, such as two-point:p=0.6
    #[arg(long, requires = "optimize")]
    prior: Option<String>,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long, requires = "optimize")]
    channel: Option<String>,
    /// The share of trials that must succeed [default: 0.95]
    #[arg(long, requires = "optimize", allow_negative_numbers = true)]
    success: Option<f64>,
    /// The largest error of a success [default: that of the low-error fixed point]
    #[arg(long, requires = "optimize", allow_negative_numbers = true)]
    target_mse: Option<f64>,
    /// The trials that confirm the design [default: 100, or fewer for a large n]
    #[arg(long, requires = "optimize")]
    trials: Option<usize>,
}

impl Optimize {
    /// The search that was asked for, if one was.
    pub fn optimizer(
        &self,
        n: Option<usize>,
        delta: Option<f64>,
        ensemble: Option<Ensemble>,
        seed: u64,
    ) -> Result<Option<Optimizer>> {
        let (true, Some(prior), Some(channel), Some(n)) =
            (self.optimize, &self.prior, &self.channel, n)
        else {
            return Ok(None);
        };
        let default = Optimizer::new(parse_prior(prior)?, parse_channel(channel)?, n);
        Ok(Some(Optimizer {
            ensemble: ensemble.unwrap_or(default.ensemble),
            success: self.success.unwrap_or(default.success),
            target_mse: self.target_mse,
            delta,
            trials: self.trials,
            seed,
            ..default
        }))
    }
}

pub fn run(
    optimizer: &Optimizer,
    out: &Path,
    in_basis: impl FnOnce(scgamp::Design) -> Result<scgamp::Design>,
) -> Result<Report> {
    scgamp::files::check_output(out)?;
    let optimum = optimizer.optimize(&Bar::new("searching"))?;
    scgamp::design_file::write(out, &in_basis(optimum.design.clone())?)?;
    Ok(Report::fields(optimum))
}
