use std::path::PathBuf;

use scgamp::Result;

use crate::bar::Bar;
use crate::report::{Report, number, table};

#[derive(clap::Args)]
pub struct Demo {
    /// The image to write: .png, .svg or .pdf
    #[arg(long, default_value = "scgamp-demo.png")]
    out: PathBuf,
}

impl Demo {
    pub fn run(self, seed: u64) -> Result<Report> {
        scgamp::plot::check_plot_output(&self.out)?;
        let demo = scgamp::demo::demo(seed, &Bar::new("measuring"))?;
        demo.figure.save(&self.out)?;
        let rows = demo.designs.iter().map(|outcome| {
            [
                outcome.design.to_owned(),
                outcome.wrong_pixels.to_string(),
                number(outcome.mse),
                number(outcome.estimated_mse),
                outcome.iterations.to_string(),
            ]
        });
        let text = format!(
            "{} pixels, measured without phase at delta = {}\n\n{}\n\nWrote {}",
            demo.n,
            demo.delta,
            table(
                ["design", "wrong pixels", "mse", "estimated", "iterations"],
                rows
            ),
            self.out.display()
        );
        Ok(Report::new(&demo, text))
    }
}
