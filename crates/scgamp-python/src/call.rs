//! Runs a job without the GIL, while the calling thread watches for Ctrl-C.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use scgamp::{Progress, Snapshot, Theory};
use scgamp_cli::Bar;

use crate::errors::Raise;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Gives `work` threads of its own, and waits for them to end.
///
/// Threads that outlived a call would be lost in a forked child, would deadlock a callback that
/// calls us again, and on Linux tend to wake on one core, which halves the speed of a short call.
fn with_pool(threads: usize, work: impl FnOnce(&ThreadPool) -> PyResult<()>) -> PyResult<()> {
    let mut started = Vec::new();
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads.min(scgamp_cli::MAX_THREADS))
        .spawn_handler(|worker| {
            thread::Builder::new()
                .spawn(|| worker.run())
                .map(|handle| started.push(handle))
        })
        .build();
    let outcome = pool
        .map_err(|error| PyRuntimeError::new_err(format!("cannot start the threads: {error}")))
        .and_then(|pool| work(&pool));
    started.into_iter().for_each(|handle| drop(handle.join()));
    outcome
}

/// What a job knows of its caller.
pub struct Call {
    cancelled: Arc<AtomicBool>,
    bar: Option<Bar>,
}

impl Call {
    /// Shows a run whose error began at `variance`, and gives an observer's answer.
    pub fn watch_run(&self, run: &dyn Snapshot, variance: f64) -> ControlFlow<()> {
        if let Some(bar) = &self.bar {
            bar.show_wave(run, variance)?;
        }
        match self.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    /// Lets Ctrl-C end the theory's integrals.
    pub fn watch(&self, theory: Theory) -> Theory {
        let cancelled = Arc::clone(&self.cancelled);
        theory.with_interrupt(move || cancelled.load(Relaxed))
    }
}

impl Progress for Call {
    fn begin(&self, stage: &str, steps: usize) {
        self.bar.iter().for_each(|bar| bar.begin(stage, steps));
    }

    fn advance(&self) {
        self.bar.iter().for_each(Bar::advance);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// How to run a job: on how many threads, where 0 is all cores, whether to show a bar, and a function to
/// call now and then, which cancels the job by raising.
#[derive(Default, FromPyObject)]
pub struct Runner(usize, bool, Option<Py<PyAny>>);

impl Runner {
    /// As many threads as are worth starting for a few operations on each of `values` values.
    pub fn for_size(values: usize) -> Self {
        const VALUES_PER_THREAD: usize = 1 << 15;
        match values / VALUES_PER_THREAD {
            0 | 1 => Self(1, false, None),
            worthwhile => Self(
                worthwhile.min(thread::available_parallelism().map_or(1, usize::from)),
                false,
                None,
            ),
        }
    }

    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        job: impl FnOnce(&Call) -> scgamp::Result<T> + Send,
    ) -> PyResult<T> {
        let (mut job, mut outcome) = (Some(job), None);
        self.supervise(py, &mut |call| outcome = job.take().map(|job| job(call)))?;
        outcome.expect("the job has run").raise()
    }

    fn supervise(self, py: Python<'_>, job: &mut (dyn FnMut(&Call) + Send)) -> PyResult<()> {
        let Self(threads, shows_progress, check) = self;
        let call = &Call {
            cancelled: Arc::default(),
            bar: shows_progress.then(|| Bar::new("working")),
        };
        let watched = |pool: &ThreadPool| {
            let (done, ending) = mpsc::channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let _ = done.send(catch_unwind(AssertUnwindSafe(|| job(call))).is_ok());
                });
                wait(&ending, check.as_ref()).inspect_err(|_| call.cancelled.store(true, Relaxed))
            })
        };
        py.detach(|| with_pool(threads, watched))
    }
}

/// Waits to hear whether a job ended without a panic, and meanwhile runs Python's signal handlers.
fn wait(ending: &Receiver<bool>, check: Option<&Py<PyAny>>) -> PyResult<()> {
    let look = |py: Python<'_>| {
        check.map(|check| check.call0(py)).transpose()?;
        py.check_signals()
    };
    loop {
        match ending.recv_timeout(SIGNAL_INTERVAL) {
            Ok(true) => return Ok(()),
            // A daemon thread cannot attach while the interpreter shuts down.
            Err(RecvTimeoutError::Timeout) => Python::try_attach(look).unwrap_or(Ok(()))?,
            _ => {
                return Err(PyRuntimeError::new_err(
                    "a fault in scgamp; its message is on standard error",
                ));
            }
        }
    }
}
