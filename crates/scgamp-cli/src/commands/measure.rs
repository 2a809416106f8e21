use std::path::PathBuf;

use scgamp::glm_core::{Field, parse_channel_in};
use scgamp::{Result, files};
use serde_json::json;

use crate::arguments::{MODELS, read_design};
use crate::bar::Bar;
use crate::report::Report;

#[derive(clap::Args)]
#[command(after_help = MODELS)]
pub struct Measure {
    /// The signal: an array or a picture, read row by row
    signal: PathBuf,
    /// The design file
    #[arg(long)]
    design: PathBuf,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long)]
    channel: String,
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
        let signal = files::read_array(&self.signal)?;
        if let Some([rows, columns]) = design
            .basis
            .map(|basis| basis.shape)
            .filter(|shape| !signal.is_vector() && signal.shape != shape)
        {
            let shape = &signal.shape;
            return Err(scgamp::Error::Invalid(format!(
                "the signal has the shape {shape:?}, but the design's basis is for {rows}x{columns}"
            )));
        }
        let x = scgamp::numbers(signal, channel.field(), "the signal")?;
        let _bar = Bar::new("measuring");
        let (m, y) = (
            design.layout.m(),
            scgamp::measure(&design, &*channel, &x, seed)?,
        );
        let y =
            files::Array::from_row_major_f64(vec![m], y, channel.output_field() == Field::Complex);
        files::write_array(&self.out, &y)?;
        Ok(Report::fields(json!({ "m": m })))
    }
}
