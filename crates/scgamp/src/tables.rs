//! A user's matrix and measurements, as files hold them.

use std::path::Path;

use glm_core::Field;
use scgamp_files::{Array, Data, Order, Values};
use sensing::{Entries, Matrix, Storage};

use crate::{Error, Result};

fn field_of(is_complex: bool) -> Field {
    if is_complex {
        Field::Complex
    } else {
        Field::Real
    }
}

fn entries(values: &Values) -> Entries<'_> {
    match values {
        Values::F32(values) => values[..].into(),
        Values::F64(values) => values[..].into(),
        Values::C32(values) => bytemuck::cast_slice::<_, f32>(values).into(),
        Values::C64(values) => bytemuck::cast_slice::<_, f64>(values).into(),
    }
}

/// The matrix that a file held, used where it lies.
pub fn matrix_of(data: &Data) -> Result<Matrix<'_>> {
    Ok(match data {
        Data::Dense(array) => {
            let shape = match array.shape[..] {
                [rows] => [rows, 1],
                [rows, columns] => [rows, columns],
                _ => {
                    return Err(Error::Invalid(format!(
                        "the matrix must have rows and columns, but its shape is {:?}",
                        array.shape
                    )));
                }
            };
            let storage = match array.order {
                Order::RowMajor => Storage::Rows,
                Order::ColumnMajor => Storage::Columns,
            };
            Matrix::dense(
                shape,
                field_of(array.values.is_complex()),
                storage,
                entries(&array.values),
            )?
        }
        Data::Sparse(sparse) => {
            let (field, values) = (
                field_of(sparse.values.is_complex()),
                entries(&sparse.values),
            );
            Matrix::sparse(
                sparse.shape,
                field,
                Storage::Rows,
                &sparse.row_starts[..],
                &sparse.columns[..],
                values,
            )?
        }
    })
}

/// One y or several: a row, a column, or a table with m rows or else with m columns.
pub struct Measurements {
    /// Each y.
    pub ys: Vec<Vec<f64>>,
    /// Whether they are real or complex.
    pub field: Field,
    /// How a table holds them; none for a single y.
    storage: Option<Storage>,
}

impl Measurements {
    /// Reads the measurements of a matrix of this shape.
    pub fn read(location: &Path, [m, n]: [usize; 2]) -> Result<Self> {
        let mut array = scgamp_files::read_array(location)?;
        let count = array.values.len();
        let storage = match array.shape[..] {
            _ if count == m && (array.is_vector() || scgamp_files::is_picture(location)) => None,
            [rows, _] if rows == m => Some(Storage::Columns),
            [_, columns] if columns == m => Some(Storage::Rows),
            _ => {
                let found = match array.is_vector() {
                    true => format!("{count} values"),
                    false => format!("the shape {:?}", array.shape),
                };
                let hint = match count {
                    _ if count == n => "; is the matrix transposed?",
                    _ if count + 1 == m => {
                        "; in a text file, a first line that is no number is skipped as a header"
                    }
                    _ => "",
                };
                return Err(Error::Invalid(format!(
                    "{}: y has {found}, but there are {m} measurements{hint}",
                    location.display()
                )));
            }
        };
        if storage == Some(Storage::Columns) {
            array = transposed(array);
        }
        let (numbers, is_complex) = array.into_row_major_f64();
        let field = field_of(is_complex);
        Ok(Self {
            ys: numbers
                .chunks(m * field.width())
                .map(<[f64]>::to_vec)
                .collect(),
            field,
            storage,
        })
    }

    /// Whether the file held a table.
    pub fn is_table(&self) -> bool {
        self.storage.is_some()
    }

    /// One result for each y, each of this `shape`, laid out as the measurements were. Pictures
    /// are stacked along a first axis.
    pub fn arrange(&self, results: Vec<Vec<f64>>, shape: &[usize], field: Field) -> Array {
        let count = self.storage.map(|_| results.len());
        let stacked = count.into_iter().chain(shape.iter().copied()).collect();
        let array = Array::from_row_major_f64(stacked, results.concat(), field == Field::Complex);
        match (self.storage, shape) {
            (Some(Storage::Columns), [_]) => transposed(array),
            _ => array,
        }
    }
}

fn transposed(mut array: Array) -> Array {
    array.shape.reverse();
    array.order = match array.order {
        Order::RowMajor => Order::ColumnMajor,
        Order::ColumnMajor => Order::RowMajor,
    };
    array
}
