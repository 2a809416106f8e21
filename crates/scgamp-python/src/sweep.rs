//! `simulate` and `merge`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use scgamp::{Error, Experiment, Job, Options, Part, Simulation, Trial};

use crate::call::Runner;
use crate::callbacks::Input;
use crate::design::{Source, ensemble};
use crate::errors::Raise;
use crate::models::{GivenChannel, GivenPrior};
use crate::theory::List;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Iteration {
    method: String,
    max_iterations: Option<usize>,
    tolerance: Option<f64>,
    plain: bool,
    seed: u64,
}

impl Iteration {
    pub fn options(&self) -> scgamp::Result<Options> {
        Ok(Options {
            method: self.method.parse()?,
            max_iterations: self.max_iterations,
            tolerance: self.tolerance.unwrap_or(Options::default().tolerance),
            plain: self.plain,
            seed: self.seed,
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Plan {
    prior: GivenPrior,
    channel: GivenChannel,
    assumed: (Input, GivenChannel),
    rate: Option<List>,
    design: Py<Source>,
    ensemble: Option<String>,
    n: Option<usize>,
    delta: Option<List>,
    trials: usize,
    iteration: Iteration,
}

/// A sweep until it is closed, which frees its checkpoint for the next run.
#[pyclass(module = "scgamp._native")]
pub struct Sweep {
    open: Option<scgamp::Sweep>,
    #[pyo3(get)]
    deltas: Vec<f64>,
}

impl Sweep {
    fn open(&self) -> scgamp::Result<&scgamp::Sweep> {
        self.open
            .as_ref()
            .ok_or_else(|| Error::Invalid("the sweep is closed".into()))
    }
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(
        py: Python<'_>,
        plan: Plan,
        shard: Option<&str>,
        checkpoint: Option<PathBuf>,
    ) -> PyResult<Self> {
        let source = &plan.design.get().0;
        let open = || {
            let (prior, options) = (plan.prior.prior()?, plan.iteration.options()?);
            let deltas = List::deltas([plan.delta, plan.rate], source, &*prior)?;
            let experiment = Experiment {
                ensemble: source.ensemble(ensemble(plan.ensemble.as_deref())?, prior.field()),
                prior,
                channel: plan.channel.channel()?,
                estimator: plan.assumed.0.estimator(&plan.assumed.1)?,
                coupling: source.coupling(),
                n: source.n(plan.n)?,
                seed: options.seed,
                options,
            };
            let sweep = scgamp::Sweep::new(experiment, &deltas, plan.trials)?
                .shard(shard.map(str::parse).transpose()?)
                .checkpoint(checkpoint.as_deref())?;
            scgamp::Result::<_>::Ok(Self {
                open: Some(sweep),
                deltas,
            })
        };
        py.detach(open).raise()
    }

    fn pending(&self) -> PyResult<Vec<(usize, usize)>> {
        let jobs = self.open().raise()?.pending().into_iter();
        Ok(jobs.map(|job| (job.point, job.index)).collect())
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        runner: Runner,
        point: usize,
        indices: Vec<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let jobs: Vec<_> = indices
            .into_iter()
            .map(|index| Job { point, index })
            .collect();
        Ok(pythonize(
            py,
            &runner.run(py, |call| self.open()?.run(&jobs, call))?,
        )?)
    }

    fn record(&self, point: usize, trials: &Bound<'_, PyAny>) -> PyResult<()> {
        let trials: Vec<Trial> = depythonize(trials)?;
        trials
            .into_iter()
            .try_for_each(|trial| self.open()?.record(point, trial))
            .raise()
    }

    fn simulate<'py>(&self, py: Python<'py>, runner: Runner) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(
            py,
            &runner.run(py, |call| self.open()?.simulate(call))?,
        )?)
    }

    fn close(&mut self) {
        self.open = None;
    }
}

/// Joins shards, each the path of a file or a simulation's fields.
#[pyfunction]
pub fn merge<'py>(
    py: Python<'py>,
    shards: Vec<Bound<'py, PyAny>>,
    partial: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let read = |(place, shard): (usize, &Bound<'_, PyAny>)| match shard.extract::<PathBuf>() {
        Ok(path) => py.detach(|| Part::read(&path)).raise(),
        Err(_) => Ok(Part::new(format!("part {place}"), depythonize(shard)?)),
    };
    let parts: Vec<_> = (1..).zip(&shards).map(read).collect::<PyResult<_>>()?;
    let merged = Runner::default().run(py, |call| scgamp::merge(&parts, partial, call))?;
    Ok(pythonize(py, &merged)?)
}

#[pyfunction]
pub fn simulation_figure<'py>(
    py: Python<'py>,
    fields: &Bound<'_, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let simulation: Simulation = depythonize(fields)?;
    Ok(pythonize(
        py,
        &Runner::default().run(py, |_| simulation.figure())?,
    )?)
}
