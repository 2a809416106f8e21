use std::path::PathBuf;

use scgamp::files::check_distinct;
use scgamp::{BasisKind, DesignOptions, Ensemble, PoolLimits, Result, design_file};

use crate::arguments::{DesignChoice, models, parse_shape};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = models(), group = clap::ArgGroup::new("size").multiple(true))]
pub struct Design {
    #[command(flatten)]
    design: DesignChoice,
    /// The law of the entries, from the list below [default: hadamard]
    #[arg(long)]
    ensemble: Option<Ensemble>,
    /// The number of unknowns
    #[arg(long, group = "size")]
    n: Option<usize>,
    /// Measurements for each unknown
    #[arg(long, allow_negative_numbers = true)]
    delta: Option<f64>,
    /// dct or wavelet: measure the signal's coefficients in this basis
    #[arg(long)]
    basis: Option<BasisKind>,
    /// The signal is a picture of this shape, such as 512x512, which also gives n
    #[arg(long, value_parser = parse_shape, group = "size")]
    shape: Option<[usize; 2]>,
    /// Make a plan of pools, with at most this many samples in each
    #[arg(long, value_name = "K")]
    max_pool_size: Option<usize>,
    /// Make a plan of pools, with each sample in at most this many
    #[arg(long, value_name = "D")]
    max_splits: Option<usize>,
    /// Keep each run of this many unknowns in one block, for the prior `sections`
    #[arg(long, value_name = "SIZE")]
    section_size: Option<usize>,
    /// The design file to write, such as design.json
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    search: Search,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
struct Search {
    /// Search for the design that needs the fewest measurements; with --delta, for the lowest error
    #[arg(long, requires_all = ["prior", "channel", "size"], conflicts_with = "design")]
    optimize: bool,
    /// The law of the signal, such as two-point:p=0.6; or picture, with --shape and --delta
    #[arg(long, requires = "optimize")]
    prior: Option<String>,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long, requires = "optimize")]
    channel: Option<String>,
    /// In place of --delta, for a discrete prior: the bits that each measurement carries
    #[arg(long, requires = "optimize", allow_negative_numbers = true)]
    rate: Option<f64>,
    /// The share of trials that must succeed; not with --delta [default: 0.95]
    #[arg(long, requires = "optimize", allow_negative_numbers = true)]
    success: Option<f64>,
    /// The largest error of a success [default: that of the low-error fixed point]
    #[arg(long, requires = "optimize", allow_negative_numbers = true)]
    target_mse: Option<f64>,
    /// The trials that confirm the design, at least 1/(1 − success) [default: 100, or fewer for a large n]
    #[arg(long, requires = "optimize")]
    trials: Option<usize>,
}

impl Design {
    pub fn run(self, seed: Option<u64>) -> Result<Report> {
        let Self {
            n,
            delta,
            ensemble,
            basis,
            shape,
            search,
            ..
        } = self;
        let options = DesignOptions {
            n,
            delta,
            ensemble,
            basis,
            shape,
            seed,
            section_size: self.section_size,
            limits: PoolLimits {
                max_pool_size: self.max_pool_size,
                max_splits: self.max_splits,
            },
        };
        check_distinct(self.design.file(), [&*self.out])?;
        design_file::check_output(&self.out)?;
        let (design, report) = match (search.prior, search.channel) {
            (Some(prior), Some(channel)) => {
                let Search {
                    success,
                    target_mse,
                    trials,
                    ..
                } = search;
                options.search(
                    &scgamp::Search {
                        rate: search.rate,
                        prior,
                        channel,
                        success,
                        target_mse,
                        trials,
                    },
                    &Bar::new("searching"),
                )?
            }
            _ => options
                .apply(&self.design.open()?)
                .map(|design| (design.clone(), scgamp::design_report(&design)))?,
        };
        design_file::write(&self.out, &design)?;
        Ok(Report::fields(report))
    }
}
