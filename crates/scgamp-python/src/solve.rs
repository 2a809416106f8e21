//! `solve` and `demo`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use pyo3::prelude::*;
use pythonize::pythonize;
use scgamp::{BasisKind, Instrument, MatrixFile, Names, Recovery, Snapshot};

use crate::arrays::{Given, Numbers, to_numpy};
use crate::call::Runner;
use crate::callbacks::Input;
use crate::design::Source;
use crate::errors::Raise;
use crate::matrix::GivenMatrix;
use crate::models::GivenChannel;
use crate::sweep::Iteration;
use crate::theory::Drawn;

/// What the measurements were taken with.
#[derive(FromPyObject)]
pub enum Sensor<'py> {
    Design(Bound<'py, Source>),
    Instrument(Bound<'py, NativeInstrument>),
    File(Bound<'py, NativeFile>),
    Matrix(GivenMatrix<'py>),
}

/// A matrix or a plan that was read from a file.
#[pyclass(frozen, name = "MatrixFile", module = "scgamp._native")]
pub struct NativeFile(MatrixFile);

#[pymethods]
impl NativeFile {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Runner::default().run(py, |_| MatrixFile::read(&path).map(Self))
    }
}

/// An instrument's operator.
#[pyclass(frozen, name = "Instrument", module = "scgamp._native")]
pub struct NativeInstrument(Instrument);

#[pymethods]
impl NativeInstrument {
    #[new]
    fn new(kind: &str, array: Given<'_>, shape: Option<[usize; 2]>) -> PyResult<Self> {
        Instrument::new(kind.parse().raise()?, array.values(), shape)
            .map(Self)
            .raise()
    }
}

impl Sensor<'_> {
    fn recovery(&self, py: Python<'_>) -> scgamp::Result<Recovery<'_>> {
        match self {
            Self::Design(source) => Ok(Recovery::with_design(source.get().stored()?)),
            Self::Instrument(own) => Ok(Recovery::with_instrument(&own.get().0)),
            Self::File(file) => file.get().0.recovery(),
            Self::Matrix(matrix) => matrix.matrix(py).map(Recovery::with_matrix),
        }
    }
}

#[derive(FromPyObject)]
pub enum Measurements<'py> {
    Array(Given<'py>),
    File(PathBuf),
    Words(Vec<String>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Known<'py> {
    start: Option<Given<'py>>,
    time_limit: Option<f64>,
    intercept: bool,
    weights: Option<Numbers<'py>>,
    prior: Option<Input>,
    channel: GivenChannel,
    joint: bool,
    basis: Option<String>,
    shape: Option<[usize; 2]>,
    colour: bool,
}

/// Probabilities come unasked, so a table of more than a gigabyte is left out.
const MOST_PROBABILITIES: usize = 1 << 27;

/// Shows a run to the user's callback.
fn tell(callback: &Py<PyAny>, run: &dyn Snapshot) -> PyResult<()> {
    let (iterations, mse, estimate) = (run.iterations(), run.estimated_mse(), run.estimate());
    let call = |py: Python<'_>| {
        callback
            .call1(py, (iterations, mse, to_numpy(py, estimate)))
            .map(drop)
    };
    Python::try_attach(call).unwrap_or(Ok(()))
}

/// The report, the estimates, the variances and the probabilities, and the axis along which a table's
/// runs lie.
type Solved<'py> = ([Bound<'py, PyAny>; 4], Option<usize>);

#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    runner: Runner,
    y: Measurements<'_>,
    sensor: Sensor<'_>,
    known: Known<'_>,
    iteration: Iteration,
    callback: Option<Py<PyAny>>,
) -> PyResult<Solved<'py>> {
    let mut recovery = sensor.recovery(py).raise()?;
    if let Some(prior) = known.prior {
        recovery = recovery.prior(prior.family().raise()?);
    }
    if let Some(start) = &known.start {
        recovery = recovery.start(start.values());
    }
    let chances = recovery
        .probabilities_per_entry()
        .map(|count| count.saturating_mul(recovery.size()[1]));
    let basis = known.basis.as_deref().map(str::parse::<BasisKind>);
    let recovery = (recovery.channel(known.channel.family().raise()?))
        .basis(basis.transpose().raise()?)
        .shape(known.shape)
        .colour(known.colour)
        .joint(known.joint)
        .time_limit(known.time_limit)
        .intercept(known.intercept)
        .weights(known.weights.as_ref().map(|weights| weights.as_array()))
        .with_probabilities(chances.is_some_and(|count| count <= MOST_PROBABILITIES))
        .options(iteration.options().raise()?);
    let names = match &sensor {
        Sensor::File(file) => file.get().0.names(&recovery).raise()?,
        _ => Names::default(),
    };
    let y = match &y {
        Measurements::Words(words) => {
            let placed = words
                .iter()
                .enumerate()
                .map(|(index, word)| (format!("y[{index}]"), word.as_str()));
            scgamp::parse_results(placed, &recovery)
                .raise()?
                .into_dyn()
                .into()
        }
        Measurements::Array(array) => array.values(),
        Measurements::File(path) => {
            Runner::default().run(py, |_| scgamp::read_results(path, &recovery, &names))?
        }
    };
    let start = Instant::now();
    let mut raised = None;
    let solutions = runner.run(py, |call| {
        let mut variance = None;
        Ok(recovery.solve_all(y, &mut |run| {
            raised = callback
                .as_ref()
                .and_then(|callback| tell(callback, run).err());
            match raised {
                Some(_) => ControlFlow::Break(()),
                None => call.watch_run(run, *variance.get_or_insert_with(|| run.estimated_mse())),
            }
        })?)
    });
    let solutions = raised.map_or(solutions, Err)?;
    let report = names.report(&solutions, start.elapsed().as_secs_f64());
    let (estimates, variances) = (solutions.estimates(), solutions.variances().into());
    let results = [
        pythonize(py, &report)?,
        to_numpy(py, estimates),
        to_numpy(py, variances),
        solutions
            .probabilities()
            .map_or(py.None().into_bound(py), |chances| {
                to_numpy(py, chances.into())
            }),
    ];
    Ok((results, solutions.axis()))
}

#[pyfunction]
pub fn demo(
    py: Python<'_>,
    runner: Runner,
    seed: u64,
    out: Option<PathBuf>,
) -> PyResult<Drawn<'_>> {
    let demo = runner.run(py, |call| {
        out.as_deref()
            .map(scgamp::plot::check_plot_output)
            .transpose()?;
        let demo = scgamp::demo::demo(seed, call)?;
        out.map(|path| demo.figure.save(&path)).transpose()?;
        Ok(demo)
    })?;
    Ok((pythonize(py, &demo)?, pythonize(py, &demo.figure)?))
}
