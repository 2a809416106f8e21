mod demo;
mod design;
mod export;
mod measure;
mod merge;
mod potential;
mod predict;
mod regress;
mod simulate;
mod solve;
mod thresholds;

use scgamp::Result;

use crate::report::Report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Recover a picture through an iid and a coupled design, and draw both
    Demo(demo::Demo),
    /// Find how many measurements each unknown needs
    Thresholds(thresholds::Thresholds),
    /// Predict the error by state evolution
    Predict(predict::Predict),
    /// Give the potential, whose minimiser is the MMSE
    Potential(potential::Potential),
    /// Write a design file, which defines one sensing matrix
    Design(design::Design),
    /// Write a design's whole matrix
    Export(export::Export),
    /// Take a design's measurements of a signal
    Measure(measure::Measure),
    /// Recover a signal from its measurements
    Solve(solve::Solve),
    /// Fit targets or classes to a table of features, and predict new rows
    Regress(regress::Regress),
    /// Run trials on random signals
    Simulate(simulate::Simulate),
    /// Join the shards or checkpoints of a simulation
    Merge(merge::Merge),
}

impl Command {
    pub fn run(self, given_seed: Option<u64>) -> Result<Report> {
        let seed = given_seed.unwrap_or(0);
        match self {
            Self::Demo(command) => command.run(seed),
            Self::Thresholds(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Potential(command) => command.run(),
            Self::Design(command) => command.run(given_seed),
            Self::Export(command) => command.run(),
            Self::Measure(command) => command.run(seed),
            Self::Solve(command) => command.run(seed),
            Self::Regress(command) => command.run(seed),
            Self::Simulate(command) => command.run(seed),
            Self::Merge(command) => command.run(),
        }
    }
}
