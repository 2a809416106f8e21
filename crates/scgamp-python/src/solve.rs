//! `solve` and `demo`.

use std::path::PathBuf;
use std::time::Instant;

use numpy::{Complex32, Complex64, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pythonize::pythonize;
use scgamp::glm_core::Field;
use scgamp::sensing::Precision;
use scgamp::{BasisKind, Matrix, Recovery, Storage};

use crate::arrays::{Given, to_numpy};
use crate::call::Runner;
use crate::callbacks::{Input, PythonProducts};
use crate::design::Source;
use crate::errors::Raise;
use crate::sweep::Iteration;
use crate::theory::Drawn;

/// NumPy's own memory, in any type that a matrix may hold.
#[derive(FromPyObject)]
pub enum Entries<'py> {
    F64(PyReadonlyArrayDyn<'py, f64>),
    F32(PyReadonlyArrayDyn<'py, f32>),
    C64(PyReadonlyArrayDyn<'py, Complex64>),
    C32(PyReadonlyArrayDyn<'py, Complex32>),
}

/// Evaluates an expression on a view of the entries, whatever their type.
macro_rules! with_view {
    ($entries:expr, $view:ident => $body:expr) => {
        with_view!($entries, $view => $body; F64 F32 C64 C32)
    };
    ($entries:expr, $view:ident => $body:expr; $($variant:ident)*) => {
        match $entries {
            $(Entries::$variant(array) => {
                let view = array.as_array().into_dimensionality();
                let $view = view.map_err(|error| scgamp::Error::Invalid(error.to_string()))?;
                $body
            })*
        }
    };
}

/// What the measurements were taken with.
#[derive(FromPyObject)]
pub enum Sensor<'py> {
    Design(Bound<'py, Source>),
    Dense(Entries<'py>),
    #[pyo3(from_item_all)]
    Sparse {
        shape: [usize; 2],
        by_rows: bool,
        starts: PyReadonlyArray1<'py, usize>,
        indices: PyReadonlyArray1<'py, u32>,
        entries: Entries<'py>,
    },
    #[pyo3(from_item_all)]
    Free {
        shape: [usize; 2],
        is_complex: bool,
        is_single: bool,
        products: PythonProducts,
    },
}

impl Sensor<'_> {
    fn recovery(&self, py: Python<'_>) -> scgamp::Result<Recovery<'_>> {
        Ok(Recovery::with_matrix(match self {
            Self::Design(source) => return Ok(Recovery::with_design(source.get().stored()?)),
            Self::Dense(entries) => with_view!(entries, view => Matrix::from(view)),
            Self::Sparse {
                shape,
                by_rows,
                starts,
                indices,
                entries,
            } => {
                let storage = if *by_rows {
                    Storage::Rows
                } else {
                    Storage::Columns
                };
                let (starts, indices) = (starts.as_array(), indices.as_array());
                with_view!(entries, view => py.detach(|| Matrix::sparse(*shape, storage, starts, indices, view)))?
            }
            Self::Free {
                shape,
                is_complex,
                is_single,
                products,
            } => {
                let field = if *is_complex {
                    Field::Complex
                } else {
                    Field::Real
                };
                let precision = if *is_single {
                    Precision::Single
                } else {
                    Precision::Double
                };
                Matrix::from_products(*shape, field, precision, products)
            }
        }))
    }
}

#[derive(FromPyObject)]
pub enum Measurements<'py> {
    Array(Given<'py>),
    File(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Known {
    prior: Option<Input>,
    channel: String,
    basis: Option<String>,
    shape: Option<[usize; 2]>,
}

/// The report, the estimates and the variances, and the axis along which a table's runs lie.
type Solved<'py> = ([Bound<'py, PyAny>; 3], Option<usize>);

#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    runner: Runner,
    y: Measurements<'_>,
    sensor: Sensor<'_>,
    known: Known,
    iteration: Iteration,
) -> PyResult<Solved<'py>> {
    let mut recovery = sensor.recovery(py).raise()?;
    if let Some(prior) = known.prior {
        recovery = recovery.prior(prior.family().raise()?);
    }
    let basis = known.basis.as_deref().map(str::parse::<BasisKind>);
    let recovery = (recovery.channel(known.channel.parse().raise()?))
        .basis(basis.transpose().raise()?)
        .shape(known.shape)
        .options(iteration.into());
    let y = match &y {
        Measurements::Array(array) => array.values(),
        Measurements::File(path) => {
            Runner::default().run(py, |_| scgamp::read_measurements(path, &recovery))?
        }
    };
    let start = Instant::now();
    let solutions = runner.run(py, |call| Ok(recovery.solve_all(y, &mut |_| call.poll())?))?;
    let report = scgamp::solve_report(&solutions, start.elapsed().as_secs_f64());
    let (estimates, variances) = (solutions.estimates(), solutions.variances().into());
    let results = [
        pythonize(py, &report)?,
        to_numpy(py, estimates),
        to_numpy(py, variances),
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
