use std::path::PathBuf;

use scgamp::glm_core::parse_channel_in;
use scgamp::{Result, files};
use serde_json::json;

use crate::arguments::{models, read_design};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Measure {
    /// The signal: an array or a picture, read row by row
    signal: PathBuf,
    /// The design file
    #[arg(long)]
    design: PathBuf,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long)]
    channel: String,
    /// Measure a picture's red, green and blue apart, into three columns, and not its grey
    #[arg(long, alias = "color")]
    colour: bool,
    /// The file for the measurements, such as y.npy
    #[arg(long)]
    out: PathBuf,
}

impl Measure {
    pub fn run(self, seed: u64) -> Result<Report> {
        files::check_distinct([&*self.signal, &self.design], [&*self.out])?;
        let design = read_design(&self.design)?;
        let channel = parse_channel_in(&self.channel, design.ensemble.field())?;
        scgamp::check_exact_output(&self.out)?;
        let read = if self.colour {
            scgamp::read_in_colour
        } else {
            scgamp::read_values
        };
        let signal = read(&self.signal)?;
        let _bar = Bar::new("measuring");
        let y = scgamp::measure_picture(&design, &*channel, signal, seed)?;
        files::write_array(&self.out, &scgamp::array_of(y))?;
        Ok(Report::fields(json!({ "m": design.layout.m() })))
    }
}
