//! `solve` and `demo`.

use std::path::PathBuf;
use std::time::Instant;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use scgamp::glm_core::{Field, Spec};
use scgamp::sensing::Precision;
use scgamp::{Assumptions, Entries, Given, Matrix, Sensing, Solution, Storage};

use crate::arrays::{Numbers, field};
use crate::call::Runner;
use crate::callbacks::{Input, PythonProducts};
use crate::design::Source;
use crate::errors::Raise;
use crate::sweep::Iteration;
use crate::theory::Drawn;

/// NumPy's own memory, in either precision.
#[derive(FromPyObject)]
pub enum Borrowed<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

impl Borrowed<'_> {
    fn entries(&self) -> PyResult<Entries<'_>> {
        Ok(match self {
            Self::Double(numbers) => numbers.as_slice()?.into(),
            Self::Single(numbers) => numbers.as_slice()?.into(),
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct UserMatrix<'py> {
    shape: [usize; 2],
    is_complex: bool,
    store: Store<'py>,
}

/// The flag tells whether the entries lie by rows, or for products whether they are in `float32`.
#[derive(FromPyObject)]
enum Store<'py> {
    Dense(bool, Borrowed<'py>),
    Sparse(
        bool,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        Borrowed<'py>,
    ),
    Free(bool, PythonProducts),
}

impl UserMatrix<'_> {
    fn matrix(&self) -> PyResult<Matrix<'_>> {
        let (shape, field) = (self.shape, field(self.is_complex));
        let storage = |by_rows| {
            if by_rows {
                Storage::Rows
            } else {
                Storage::Columns
            }
        };
        match &self.store {
            Store::Dense(by_rows, numbers) => {
                Matrix::dense(shape, field, storage(*by_rows), numbers.entries()?)
            }
            Store::Sparse(by_rows, starts, indices, numbers) => {
                let (py, storage, entries) = (starts.py(), storage(*by_rows), numbers.entries()?);
                let (starts, indices) = (starts.as_slice()?, indices.as_slice()?);
                py.detach(|| Matrix::sparse(shape, field, storage, starts, indices, entries))
            }
            Store::Free(is_single, products) => {
                let precision = if *is_single {
                    Precision::Single
                } else {
                    Precision::Double
                };
                Matrix::free(shape, field, precision, products)
            }
        }
        .raise()
    }
}

#[derive(FromPyObject)]
pub enum Sensor<'py> {
    Design(Bound<'py, Source>),
    Matrix(UserMatrix<'py>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Known {
    prior: Option<Input>,
    channel: String,
    basis: Option<String>,
    shape: Option<[usize; 2]>,
}

/// The fields of the solution for each y, and the seconds that all took.
#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    runner: Runner,
    ys: (Vec<Numbers<'_>>, bool),
    sensor: Sensor<'_>,
    known: Known,
    iteration: Iteration,
) -> PyResult<(Vec<Bound<'py, PyDict>>, f64)> {
    let start = Instant::now();
    let matrix;
    let sensing = match &sensor {
        Sensor::Design(source) => Sensing::Design(source.get().stored().raise()?),
        Sensor::Matrix(given) => {
            matrix = given.matrix()?;
            Sensing::Matrix(&matrix)
        }
    };
    let assumptions = Assumptions {
        prior: known.prior.map(Given::from),
        channel: Given::Spec(known.channel),
        basis: known.basis.as_deref().map(str::parse).transpose().raise()?,
        shape: known.shape,
    };
    let (numbers, field) = (ys.0.iter().map(Numbers::as_slice), field(ys.1));
    let (numbers, options) = (numbers.collect::<Result<Vec<_>, _>>()?, iteration.into());
    let solutions = runner.run(py, |call| {
        scgamp::solve_many(
            sensing,
            &assumptions,
            &numbers,
            field,
            &options,
            &mut |_| call.poll(),
        )
    })?;
    let seconds = start.elapsed().as_secs_f64();
    let runs = solutions
        .into_iter()
        .map(|solution| fields_of(py, solution));
    Ok((runs.collect::<PyResult<_>>()?, seconds))
}

fn fields_of(py: Python<'_>, solution: Solution) -> PyResult<Bound<'_, PyDict>> {
    let (fields, text) = (PyDict::new(py), |spec: &Spec| spec.to_string());
    fields.set_item("status", solution.status.name())?;
    fields.set_item("iterations", solution.iterations)?;
    fields.set_item("estimated_mse", solution.estimated_mse)?;
    fields.set_item("method", solution.method.name())?;
    fields.set_item("prior", solution.prior.as_ref().map(text))?;
    fields.set_item(
        "scale_priors",
        solution.scale_priors.iter().map(text).collect::<Vec<_>>(),
    )?;
    fields.set_item("channel", solution.channel.as_ref().map(text))?;
    fields.set_item("doubt", solution.doubt)?;
    fields.set_item("is_complex", solution.field == Field::Complex)?;
    fields.set_item("estimate", solution.estimate.into_pyarray(py))?;
    fields.set_item("variances", solution.variances.into_pyarray(py))?;
    Ok(fields)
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
