//! Progress bars, which go to standard error if it is a terminal.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scgamp::{Progress, Snapshot};

/// A bar that clears itself when it is dropped.
pub struct Bar(ProgressBar);

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

impl Bar {
    /// A spinner, until the job reports its steps.
    pub fn new(message: &'static str) -> Self {
        let bar = ProgressBar::new_spinner().with_style(style("{spinner} {msg} {elapsed}"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(
            bar.with_message(message)
                .with_finish(ProgressFinish::AndClear),
        )
    }

    /// Draws the decoding wave: the estimated MSE along the blocks, relative to `variance`.
    pub fn show_wave(&self, solver: &dyn Snapshot, variance: f64) -> ControlFlow<()> {
        const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        const WIDTH: usize = 40;
        if !self.0.is_hidden() {
            let blocks = solver.block_mse();
            let height = |place: usize| {
                (blocks[place * blocks.len() / WIDTH] / variance * 7.0).round() as usize
            };
            let wave: String = (0..WIDTH)
                .map(|place| HEIGHTS[height(place).min(7)])
                .collect();
            let (iteration, mse) = (solver.iterations(), solver.estimated_mse());
            self.0
                .set_message(format!("{wave} iteration {iteration}, MSE {mse:.2e}"));
        }
        ControlFlow::Continue(())
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &str, steps: usize) {
        self.0
            .set_style(style("{msg} {wide_bar} {pos}/{len}, {eta} left"));
        self.0.set_message(stage.to_owned());
        self.0.set_length(steps as u64);
        self.0.reset();
    }

    fn advance(&self) {
        self.0.inc(1);
    }
}
