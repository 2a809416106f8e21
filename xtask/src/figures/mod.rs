//! `cargo xtask figures`. To add a figure, write a function and list it in [`FIGURES`].

mod applications;
mod baselines;
mod codes;
mod design;
mod design_search;
mod estimators;
mod finite_size;
mod ldpc;
mod limits;
mod models;
mod performance;
mod pictures;
mod plans;
mod saturation;
mod settings;
mod wave;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::PossibleValuesParser;
use scgamp::files::Outputs;
use scgamp::plot::Figure;
use scgamp::{Ensemble, Error, Result};

use self::settings::Settings;

type Draw = fn(&Settings) -> Result<Figure>;

/// Each figure's name, which is also that of its files.
const FIGURES: &[(&str, Draw)] = &[
    ("potential", limits::potential),
    ("mmse", limits::mmse),
    ("finite-size", finite_size::figure),
    ("gap", limits::gap),
    ("ldpc", ldpc::figure),
    ("design", design::figure),
    ("wave", wave::figure),
    ("phase-retrieval", performance::phase_retrieval),
    ("relu", performance::relu),
    ("saturation", saturation::figure),
    ("design-search", design_search::figure),
    ("estimators", estimators::figure),
    (
        "complex-phase-retrieval",
        applications::complex_phase_retrieval,
    ),
    ("group-testing", applications::group_testing),
    ("pictures", pictures::figure),
    ("yes-or-no", plans::figure),
    ("codes", codes::figure),
    ("phase-diagram", limits::phase_diagram),
];

const TRIALS: usize = 20;
const QUICK_TRIALS: usize = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The figures to make [default: all]
    #[arg(value_parser = PossibleValuesParser::new(FIGURES.iter().map(|figure| figure.0)))]
    names: Vec<String>,
    /// Trials at each point [default: 20, or 2 with --quick]
    #[arg(long)]
    trials: Option<NonZeroUsize>,
    /// The ensemble of the trials' matrices [default: hadamard]
    #[arg(long)]
    ensemble: Option<Ensemble>,
    /// Use fewer and smaller trials, to check that everything runs
    #[arg(long)]
    quick: bool,
    /// The folder to write to [default: docs/figures, or target/figures with any option above]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Arguments {
    fn folder(&self) -> PathBuf {
        let is_gallery = !self.quick && self.trials.is_none() && self.ensemble.is_none();
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
        let default = || {
            root.join(if is_gallery { "docs" } else { "target" })
                .join("figures")
        };
        self.out.clone().unwrap_or_else(default)
    }

    pub fn run(self) -> Result<()> {
        let folder = self.folder();
        std::fs::create_dir_all(&folder).map_err(|error| {
            Error::Invalid(format!("cannot make {}: {error}", folder.display()))
        })?;
        let is_named =
            |name: &str| self.names.is_empty() || self.names.iter().any(|named| named == name);
        let chosen: Vec<_> = FIGURES.iter().filter(|figure| is_named(figure.0)).collect();
        let trials = self.trials.map_or(
            if self.quick { QUICK_TRIALS } else { TRIALS },
            NonZeroUsize::get,
        );
        for (index, (name, draw)) in chosen.iter().enumerate() {
            let (start, label) = (
                Instant::now(),
                format!("[{}/{}] {name}", index + 1, chosen.len()),
            );
            let figure = draw(&Settings::new(
                trials,
                self.ensemble.unwrap_or_default(),
                self.quick,
                &label,
            ))?;
            let mut outputs = Outputs::new();
            for extension in ["svg", "png", "pdf", "csv"] {
                figure.stage(&mut outputs, &folder.join(format!("{name}.{extension}")))?;
            }
            outputs.commit()?;
            eprintln!("{label}: {:.1} s", start.elapsed().as_secs_f64());
        }
        eprintln!("The figures are in {}", folder.display());
        Ok(())
    }
}
