//! Arguments that `predict`, `potential` and `thresholds` share.

use scgamp::{DesignSource, Ensemble, Result, Theory};

use crate::arguments::Model;
use crate::plot_files::PlotFiles;

#[derive(clap::Args)]
pub struct TheoryArguments {
    #[command(flatten)]
    pub model: Model,
    /// The law of the entries; only `pooling` differs from the rest, as its noise is in counts
    #[arg(long)]
    pub ensemble: Option<Ensemble>,
    /// Resolve no error below this; 0 gives the true limit
    #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
    pub mse_floor: f64,
    #[command(flatten)]
    pub files: PlotFiles,
}

impl TheoryArguments {
    /// Sets up the model.
    pub fn theory(&self, source: &DesignSource) -> Result<Theory> {
        let (prior, channel) = self.model.parse()?;
        source.theory(&prior, &channel, self.ensemble)
    }
}
