//! The observer and the user's limits, for a method that keeps to a schedule of its own.

use glm_core::{Field, Values};
use ndarray::Array1;

use crate::job::Settings;
use crate::problem::Problem;
use crate::vector::energy;
use crate::{Error, Observer, Result, Snapshot};

/// Counts the iterations, shows them to the observer and keeps to the user's limits.
pub(crate) struct Watch<'a, 'o> {
    observer: &'a mut Observer<'o>,
    settings: Settings<'a>,
    pub field: Field,
    pub iterations: usize,
    pub is_stopped: bool,
}

struct Glimpse<'a>(usize, Field, &'a [f64], f64);

impl Snapshot for Glimpse<'_> {
    fn iterations(&self) -> usize {
        self.0
    }

    fn estimate(&self) -> Values<'static> {
        Values::vector(self.1, self.2.to_vec())
    }

    fn block_mse(&self) -> Array1<f64> {
        Array1::from_elem(1, self.3)
    }

    fn estimated_mse(&self) -> f64 {
        self.3
    }
}

/// Lets the observer interrupt the work that comes before a run, and shows it the run's start.
pub(crate) fn poll_before(
    problem: &Problem<'_>,
    observer: &mut Observer<'_>,
) -> impl FnMut() -> Result<()> {
    let (field, start, mse) = (problem.field, problem.start(0), problem.start_variance);
    move || show(observer, Glimpse(0, field, &start, mse))
}

fn show(observer: &mut Observer<'_>, glimpse: Glimpse<'_>) -> Result<()> {
    (observer(&glimpse).continue_value()).ok_or(Error::Interrupted)
}

impl<'a, 'o> Watch<'a, 'o> {
    pub fn new(observer: &'a mut Observer<'o>, settings: Settings<'a>) -> Self {
        Self {
            observer,
            settings,
            field: Field::Real,
            iterations: 0,
            is_stopped: false,
        }
    }

    /// Counts an iteration that has given `x`, with an error of about `mse`.
    pub fn goes_on(&mut self, x: &[f64], mse: f64) -> Result<bool> {
        if !energy(x).is_finite() {
            return Err(Error::Invalid("the estimate has overflowed; check the stated noise, and that the matrix and the denoiser give finite values".into()));
        }
        self.iterations += 1;
        show(self.observer, Glimpse(self.iterations, self.field, x, mse))?;
        let limit = self.settings.options.max_iterations;
        self.is_stopped =
            self.settings.is_out_of_time() || limit.is_some_and(|limit| self.iterations >= limit);
        Ok(!self.is_stopped)
    }
}
