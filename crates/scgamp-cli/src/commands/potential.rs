use scgamp::{Coupling, DesignSource, Result};

use crate::arguments::models;
use crate::bar::Bar;
use crate::report::{Report, number, table};
use crate::theory_arguments::TheoryArguments;

/// The default grid is thinned to about this many rows of text.
const ROWS: usize = 16;

#[derive(clap::Args)]
#[command(after_help = models())]
pub struct Potential {
    #[command(flatten)]
    common: TheoryArguments,
    /// Measurements for each unknown
    #[arg(long, allow_negative_numbers = true)]
    delta: f64,
    /// The errors at which to give U: a list such as 0.1,0.5, or from:to:step [default: a grid]
    #[arg(long, allow_hyphen_values = true)]
    x: Option<String>,
}

impl Potential {
    pub fn run(self) -> Result<Report> {
        self.common.files.check(None, None)?;
        let (common, _bar) = (&self.common, Bar::new("integrating"));
        let x = self.x.as_deref().map(scgamp::parse_errors).transpose()?;
        let theory = common.theory(&DesignSource::Coupling(Coupling::iid()))?;
        let curve = scgamp::potential(
            &theory,
            self.delta,
            x.as_ref().map(Into::into),
            common.mse_floor,
        )?;
        common
            .files
            .write(|| Ok(curve.figure(&theory, common.mse_floor)))?;
        let stride = if self.x.is_some() {
            1
        } else {
            curve.x.len().div_ceil(ROWS)
        };
        let rows = curve
            .x
            .iter()
            .zip(&curve.u)
            .step_by(stride)
            .map(|(&x, &u)| [number(x), number(u)]);
        let stationary: Vec<_> = curve.stationary_points.iter().map(|&x| number(x)).collect();
        let text = format!(
            "{}\n\nstationary points  {}\nminimizer (MMSE)   {}\niid GAMP ends at   {}",
            table(["x", "U(x) - U(Var X)"], rows),
            if stationary.is_empty() {
                "none".into()
            } else {
                stationary.join(", ")
            },
            number(curve.minimizer),
            number(curve.amp_mse),
        );
        Ok(Report::new(&curve, text))
    }
}
