//! Between the arrays that files hold and those that calls take.

use std::path::Path;

use amp::Recovery;
use glm_core::{Field, Values};
use ndarray::{ArrayView1, ArrayView2, CowArray, Dimension, IxDyn, ShapeBuilder};
use scgamp_files::{Array, Data, Order, Values as Stored};
use sensing::{Entry, Matrix, Storage};

use crate::{Error, Result};

/// Reads an array file, in double precision.
pub fn read_values(location: &Path) -> Result<Values<'static, IxDyn>> {
    scgamp_files::read_array(location)
        .map(values_of)
        .map_err(Error::from)
}

/// The same, but a colour picture keeps its red, green and blue along a last axis.
pub fn read_in_colour(location: &Path) -> Result<Values<'static, IxDyn>> {
    Ok(values_of(scgamp_files::read_in_colour(location)?))
}

pub(super) fn values_of(mut array: Array) -> Values<'static, IxDyn> {
    let shape = IxDyn(&array.shape).set_f(array.order == Order::ColumnMajor);
    // The values are taken in the order in which they lie.
    array.order = Order::RowMajor;
    let (numbers, is_complex) = array.into_row_major_f64();
    let field = if is_complex {
        Field::Complex
    } else {
        Field::Real
    };
    Values::from_numbers(field, shape, numbers)
}

/// Reads the measurements that `recovery` is to solve.
pub fn read_measurements(
    location: &Path,
    recovery: &Recovery<'_>,
) -> Result<Values<'static, IxDyn>> {
    let read = if recovery.is_for_pictures() {
        read_in_colour
    } else {
        read_values
    };
    let (y, [m, _], file) = (
        recovery.measured(read(location)?),
        recovery.size(),
        location.display(),
    );
    let is_table = recovery.is_table(y.shape());
    let is_table = is_table.map_err(|cause| Error::Invalid(format!("{file}: {cause}")))?;
    // A table of text with m values in all is more likely a mistake than a picture.
    if !(is_table
        || recovery.is_for_pictures()
        || y.shape().contains(&m)
        || m == 1
        || scgamp_files::is_picture(location))
    {
        let shape = y.shape();
        return Err(Error::Invalid(format!(
            "{file}: y has the shape {shape:?}, but there are {m} measurements"
        )));
    }
    Ok(y)
}

/// The array that a file is written from. One that owns its values is not copied.
pub fn array_of<'a, D: Dimension>(values: impl Into<Values<'a, D>>) -> Array {
    fn flatten<T: Clone, D: Dimension>(
        array: CowArray<'_, T, D>,
        wrap: fn(Vec<T>) -> Stored,
    ) -> Array {
        let by_columns = !array.is_standard_layout() && array.t().is_standard_layout();
        let (shape, count) = (array.shape().to_vec(), array.len());
        let array = if by_columns {
            array.reversed_axes()
        } else {
            array
        };
        let values = match array.is_standard_layout() {
            true => {
                let (mut values, start) = array.into_owned().into_raw_vec_and_offset();
                values.drain(..start.unwrap_or(0));
                values.truncate(count);
                values
            }
            false => array.iter().cloned().collect(),
        };
        Array {
            shape,
            order: if by_columns {
                Order::ColumnMajor
            } else {
                Order::RowMajor
            },
            values: wrap(values),
        }
    }
    match values.into() {
        Values::Real(array) => flatten(array, Stored::F64),
        Values::Complex(array) => flatten(array, Stored::C64),
    }
}

/// The matrix that a file held, used where it lies.
pub fn matrix_of(data: &Data) -> Result<Matrix<'_>> {
    let (Data::Dense(Array { values, .. }) | Data::Sparse(scgamp_files::Sparse { values, .. })) =
        data;
    match values {
        Stored::F32(entries) => matrix_with(data, entries),
        Stored::F64(entries) => matrix_with(data, entries),
        Stored::C32(entries) => matrix_with(data, entries),
        Stored::C64(entries) => matrix_with(data, entries),
    }
}

fn matrix_with<'a, E: Entry>(data: &'a Data, entries: &'a [E]) -> Result<Matrix<'a>> {
    match data {
        Data::Sparse(sparse) => {
            let (starts, columns) = ((&sparse.row_starts).into(), (&sparse.columns).into());
            Ok(Matrix::sparse(
                sparse.shape,
                Storage::Rows,
                starts,
                columns,
                ArrayView1::from(entries),
            )?)
        }
        Data::Dense(Array { shape, order, .. }) => {
            let sides = match shape[..] {
                [rows] => Some((rows, 1)),
                [rows, columns] => Some((rows, columns)),
                _ => None,
            };
            let view = |sides: (usize, usize)| {
                ArrayView2::from_shape(sides.set_f(*order == Order::ColumnMajor), entries).ok()
            };
            sides.and_then(view).map(Matrix::from).ok_or_else(|| {
                Error::Invalid(format!(
                    "the matrix must have rows and columns, but its shape is {shape:?}"
                ))
            })
        }
    }
}

/// Checks that `path` can be written, in a format that keeps every value as it is.
pub fn check_exact_output(path: &Path) -> Result<()> {
    if scgamp_files::is_picture(path) {
        let path = path.display();
        return Err(Error::Invalid(format!(
            "{path}: a picture would clip and round these values; use .npy, .mat or .csv"
        )));
    }
    Ok(scgamp_files::check_array_output(path)?)
}
