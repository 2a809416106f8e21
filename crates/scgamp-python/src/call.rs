//! Runs a job without the GIL, while the calling thread watches for Ctrl-C.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use scgamp::{Progress, Theory};
use scgamp_cli::Bar;

use crate::errors::Raise;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Threads that are kept between calls.
struct Pool {
    threads: ThreadPool,
    asked_for: usize,
    process: u32,
}

thread_local! {
    /// One for each calling thread, so that a callback which calls us never waits for its own pool.
    static IDLE: Idle = const { Idle(Cell::new(None)) };
}

struct Idle(Cell<Option<Pool>>);

impl Idle {
    fn take(&self) -> Option<Pool> {
        let pool = self.0.take()?;
        if pool.process == std::process::id() {
            return Some(pool);
        }
        // Its threads did not survive a fork, and may have died holding its locks.
        std::mem::forget(pool);
        None
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.take();
    }
}

fn pool(asked_for: usize) -> PyResult<Pool> {
    if let Some(pool) = IDLE
        .with(Idle::take)
        .filter(|pool| pool.asked_for == asked_for)
    {
        return Ok(pool);
    }
    let threads = ThreadPoolBuilder::new()
        .num_threads(asked_for.min(scgamp_cli::MAX_THREADS))
        .build();
    Ok(Pool {
        threads: threads.map_err(|error| {
            PyRuntimeError::new_err(format!("cannot start the threads: {error}"))
        })?,
        asked_for,
        process: std::process::id(),
    })
}

/// What a job knows of its caller.
pub struct Call {
    cancelled: Arc<AtomicBool>,
    bar: Option<Bar>,
}

impl Call {
    /// An observer's answer.
    pub fn poll(&self) -> ControlFlow<()> {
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

/// How to run a job: on how many threads, where 0 is all cores, and whether to show a bar.
#[derive(Clone, Copy, Default, FromPyObject)]
pub struct Runner(usize, bool);

impl Runner {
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
        let Self(threads, shows_progress) = self;
        py.detach(|| {
            let pool = pool(threads)?;
            let call = &Call {
                cancelled: Arc::default(),
                bar: shows_progress.then(|| Bar::new("working")),
            };
            let (done, ending) = mpsc::channel();
            let outcome = pool.threads.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let _ = done.send(catch_unwind(AssertUnwindSafe(|| job(call))).is_ok());
                });
                loop {
                    match ending.recv_timeout(SIGNAL_INTERVAL) {
                        Ok(true) => return Ok(()),
                        // A daemon thread cannot attach while the interpreter shuts down.
                        Err(RecvTimeoutError::Timeout) => {
                            Python::try_attach(|py| py.check_signals())
                                .unwrap_or(Ok(()))
                                .inspect_err(|_| call.cancelled.store(true, Relaxed))?
                        }
                        _ => {
                            return Err(PyRuntimeError::new_err(
                                "a fault in scgamp; its message is on standard error",
                            ));
                        }
                    }
                }
            });
            IDLE.with(|idle| idle.0.set(Some(pool)));
            outcome
        })
    }
}
