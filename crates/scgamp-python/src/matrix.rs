//! A matrix that Python lends.

use numpy::{Complex32, Complex64, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use scgamp::glm_core::Field;
use scgamp::sensing::Precision;
use scgamp::{Matrix, Storage};

use crate::callbacks::PythonProducts;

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

/// A user's matrix.
#[derive(FromPyObject)]
pub enum GivenMatrix<'py> {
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

impl GivenMatrix<'_> {
    pub fn matrix(&self, py: Python<'_>) -> scgamp::Result<Matrix<'_>> {
        Ok(match self {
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
        })
    }
}
