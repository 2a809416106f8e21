//! Arrays cross as flat real numbers, where a complex value is two; Python gives them their shape.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use scgamp::files::{self, Array, Data, Order, Values};
use scgamp::glm_core::Field;

use crate::call::Runner;

pub type Numbers<'py> = PyReadonlyArray1<'py, f64>;
pub type NewNumbers<'py> = Bound<'py, PyArray1<f64>>;

pub fn field(is_complex: bool) -> Field {
    if is_complex {
        Field::Complex
    } else {
        Field::Real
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

/// Hands an array's memory to NumPy.
pub fn to_numpy(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    let (flat, mut shape) = (values_to_numpy(py, array.values), array.shape);
    if array.order == Order::RowMajor {
        return flat.call_method1("reshape", (shape,));
    }
    shape.reverse();
    flat.call_method1("reshape", (shape,))?.getattr("T")
}

/// A file's array, or the arguments of `scipy.sparse.csr_array`.
#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    match Runner::default().run(py, |_| Ok(files::read(&path)?))? {
        Data::Dense(array) => to_numpy(py, array),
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
