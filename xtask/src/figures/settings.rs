use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scgamp::{Coupling, Ensemble, Experiment, Progress, Theory};

/// What the command line asks of a figure. It is also the [`Progress`] of the figure's jobs.
pub struct Settings {
    /// Trials at each point.
    pub trials: usize,
    pub ensemble: Ensemble,
    /// Whether to cut the work to a few seconds.
    pub quick: bool,
    bar: ProgressBar,
}

impl Settings {
    pub fn new(trials: usize, ensemble: Ensemble, quick: bool, label: &str) -> Self {
        let style = ProgressStyle::with_template("{prefix} {msg} {wide_bar} {pos}/{len}");
        let bar = ProgressBar::new(1)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self {
            trials,
            ensemble,
            quick,
            bar,
        }
    }

    /// Unknowns in a column block.
    pub fn block_size(&self) -> usize {
        if self.quick { 125 } else { 500 }
    }

    /// `deltas`, or every second one of them for a quick figure.
    pub fn thinned(&self, deltas: &[f64]) -> Vec<f64> {
        deltas
            .iter()
            .copied()
            .step_by(if self.quick { 2 } else { 1 })
            .collect()
    }

    /// Trials of Bayes GAMP on the chosen ensemble.
    pub fn experiment(&self, theory: &Theory, coupling: &Coupling, n: usize) -> Experiment {
        Experiment {
            ensemble: self.ensemble,
            ..Experiment::new(
                theory.prior().clone(),
                theory.channel().clone(),
                coupling.clone(),
                n,
            )
        }
    }
}

impl Progress for Settings {
    fn begin(&self, stage: &str, steps: usize) {
        self.bar.set_message(stage.to_owned());
        self.bar.set_length(steps as u64);
        self.bar.reset();
    }

    fn advance(&self) {
        self.bar.inc(1);
    }
}
