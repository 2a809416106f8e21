//! `--plot` and `--csv`, for every command that has a curve.

use std::io::Write;
use std::path::{Path, PathBuf};

use scgamp::Result;
use scgamp::files::{Outputs, check_distinct, check_output};
use scgamp::plot::{Figure, check_plot_output};

#[derive(clap::Args)]
pub struct PlotFiles {
    /// Draw the result to a .svg, .png or .pdf file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Write the points of that plot as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl PlotFiles {
    /// Refuses names that cannot be written, or that are among the command's `inputs` or its
    /// `other` output, before any work is done.
    pub fn check<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a Path>,
        other: Option<&'a Path>,
    ) -> Result<()> {
        let outputs = [other, self.plot.as_deref(), self.csv.as_deref()];
        check_distinct(inputs, outputs.into_iter().flatten())?;
        self.plot.as_deref().map(check_plot_output).transpose()?;
        self.csv.as_deref().map(check_output).transpose()?;
        Ok(())
    }

    pub fn is_wanted(&self) -> bool {
        self.plot.is_some() || self.csv.is_some()
    }

    /// Makes the figure only if a file was asked for.
    pub fn write(&self, figure: impl FnOnce() -> Result<Figure>) -> Result<()> {
        if !self.is_wanted() {
            return Ok(());
        }
        let (figure, mut outputs) = (figure()?, Outputs::new());
        if let Some(path) = &self.plot {
            figure.stage(&mut outputs, path)?;
        }
        if let Some(path) = &self.csv {
            outputs.write(path, |out| out.write_all(figure.to_csv().as_bytes()))?;
        }
        Ok(outputs.commit()?)
    }
}
