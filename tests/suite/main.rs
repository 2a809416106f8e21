//! Tests that span several crates, in one program so that they link once.

mod codes;
mod design_files;
mod design_search;
mod exports;
mod fixed_points;
mod group_testing;
mod pictures;
mod plans;
mod recovery;
mod state_evolution;
mod strategies;
mod theory_calls;

use scgamp::{Experiment, parse_channel, parse_prior};

const BAND: &str = "band:omega=6,lambda=40";

fn experiment(prior: &str, channel: &str, design: &str, n: usize) -> Experiment {
    Experiment::new(
        parse_prior(prior).unwrap(),
        parse_channel(channel).unwrap(),
        design.parse().unwrap(),
        n,
    )
}
