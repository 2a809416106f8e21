//! Arrays on their way between NumPy and the library.

use std::path::PathBuf;

use numpy::{Complex64, IntoPyArray, IxDyn, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use scgamp::files::{self, Array, Data, Order, Values};
use scgamp::ndarray::Dimension;

use crate::call::Runner;

pub type Numbers<'py> = PyReadonlyArray1<'py, f64>;

/// NumPy's own doubles, real or complex.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Real(PyReadonlyArrayDyn<'py, f64>),
    Complex(PyReadonlyArrayDyn<'py, Complex64>),
}

impl Given<'_> {
    pub fn values(&self) -> scgamp::Values<'_, IxDyn> {
        match self {
            Self::Real(array) => array.as_array().into(),
            Self::Complex(array) => array.as_array().into(),
        }
    }
}

/// Hands a result's memory to NumPy.
pub fn to_numpy<'py, D: Dimension>(
    py: Python<'py>,
    values: scgamp::Values<'_, D>,
) -> Bound<'py, PyAny> {
    match values {
        scgamp::Values::Real(array) => array.into_owned().into_pyarray(py).into_any(),
        scgamp::Values::Complex(array) => array.into_owned().into_pyarray(py).into_any(),
    }
}

fn values_to_numpy(py: Python<'_>, values: Values) -> Bound<'_, PyAny> {
    match values {
        Values::F32(values) => values.into_pyarray(py).into_any(),
        Values::F64(values) => values.into_pyarray(py).into_any(),
        Values::C32(values) => values.into_pyarray(py).into_any(),
        Values::C64(values) => values.into_pyarray(py).into_any(),
    }
}

fn stored_to_numpy(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    let (flat, mut shape) = (values_to_numpy(py, array.values), array.shape);
    if array.order == Order::RowMajor {
        return flat.call_method1("reshape", (shape,));
    }
    shape.reverse();
    flat.call_method1("reshape", (shape,))?.getattr("T")
}

/// A file's array, with any colours along a last axis.
#[pyfunction]
pub fn read_in_colour(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    stored_to_numpy(
        py,
        Runner::default().run(py, |_| Ok(files::read_in_colour(&path)?))?,
    )
}

/// A file's array, or the arguments of `scipy.sparse.csr_array`.
#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    match Runner::default().run(py, |_| Ok(files::read(&path)?))? {
        Data::Dense(array) => stored_to_numpy(py, array),
        Data::Sparse(sparse) => {
            let (columns, starts) = (
                sparse.columns.into_pyarray(py),
                sparse.row_starts.into_pyarray(py),
            );
            let [rows, width] = sparse.shape;
            (
                (values_to_numpy(py, sparse.values), columns, starts),
                (rows, width),
            )
                .into_bound_py_any(py)
        }
    }
}
