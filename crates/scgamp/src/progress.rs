use std::ops::ControlFlow;

/// Hears how a long job is going, from any of its threads, and may cancel it.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins.
    fn begin(&self, _stage: &str, _steps: usize) {}

    /// One step of the stage is done.
    fn advance(&self) {}

    /// Polled often. Once it is true the job ends with [`Error::Interrupted`](crate::Error).
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Shows nothing and never cancels.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}

/// An observer's answer: go on, unless `progress` has cancelled.
pub(crate) fn poll(progress: &dyn Progress) -> ControlFlow<()> {
    if progress.is_cancelled() {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}
