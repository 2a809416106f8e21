use std::borrow::Cow;

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use crate::error::{Cause, Outcome, refuse};
use crate::limits::describe;

/// Numbers in the precision in which they were stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Real, single precision.
    F32(Vec<f32>),
    /// Real, double precision.
    F64(Vec<f64>),
    /// Complex, single precision.
    C32(Vec<Complex32>),
    /// Complex, double precision.
    C64(Vec<Complex64>),
}

/// Evaluates an expression on the vector inside [`Values`], whatever its type.
macro_rules! each_type {
    ($values:expr, $vector:ident => $body:expr) => {
        match $values {
            Values::F32($vector) => $body,
            Values::F64($vector) => $body,
            Values::C32($vector) => $body,
            Values::C64($vector) => $body,
        }
    };
}

impl Values {
    /// The number of values; a complex value counts once.
    pub fn len(&self) -> usize {
        each_type!(self, vector => vector.len())
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the values are complex.
    pub fn is_complex(&self) -> bool {
        matches!(self, Self::C32(_) | Self::C64(_))
    }

    /// Whether the values are in single precision.
    pub fn is_single(&self) -> bool {
        matches!(self, Self::F32(_) | Self::C32(_))
    }

    /// The value at `index`, widened.
    pub(crate) fn get(&self, index: usize) -> Complex64 {
        match self {
            Self::F32(vector) => f64::from(vector[index]).into(),
            Self::F64(vector) => vector[index].into(),
            Self::C32(vector) => Complex64::new(vector[index].re.into(), vector[index].im.into()),
            Self::C64(vector) => vector[index],
        }
    }

    /// The bytes of one value.
    pub(crate) fn width(&self) -> usize {
        4 << (usize::from(self.is_complex()) + usize::from(!self.is_single()))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        each_type!(self, vector => bytemuck::cast_slice(vector))
    }

    /// The index of the first NaN or infinity.
    pub(crate) fn first_non_finite(&self) -> Option<usize> {
        const CHUNK: usize = 1 << 16;
        each_type!(self, vector => {
            // A fold has no early exit, so it is vectorised.
            let start = CHUNK * vector.par_chunks(CHUNK).position_first(|chunk| {
                chunk.iter().fold(false, |bad, value| bad | !value.is_finite())
            })?;
            (start..vector.len()).find(|&index| !vector[index].is_finite())
        })
    }

    /// The value at `index` as it appears in messages.
    pub(crate) fn show(&self, index: usize) -> String {
        each_type!(self, vector => vector[index].to_string())
    }

    fn gather(&self, indices: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::F32(vector) => Self::F32(indices.map(|index| vector[index]).collect()),
            Self::F64(vector) => Self::F64(indices.map(|index| vector[index]).collect()),
            Self::C32(vector) => Self::C32(indices.map(|index| vector[index]).collect()),
            Self::C64(vector) => Self::C64(indices.map(|index| vector[index]).collect()),
        }
    }
}

/// The order in which an array's values are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last index varies fastest, as in C and by default in NumPy.
    RowMajor,
    /// The first index varies fastest, as in Fortran and MATLAB.
    ColumnMajor,
}

/// A dense array of any number of dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each dimension, rows first. Their product is the number of values.
    pub shape: Vec<usize>,
    /// The layout of `values`.
    pub order: Order,
    /// The entries.
    pub values: Values,
}

impl Array {
    /// An array from row-major values; complex ones are interleaved as re, im.
    ///
    /// # Panics
    /// If the number of values does not match `shape`.
    pub fn from_row_major_f64(shape: Vec<usize>, values: Vec<f64>, is_complex: bool) -> Self {
        let parts = 1 + usize::from(is_complex);
        assert_eq!(values.len(), parts * shape.iter().product::<usize>());
        let values = if is_complex {
            let pairs = bytemuck::try_cast_vec(values);
            Values::C64(pairs.unwrap_or_else(|(_, values)| bytemuck::cast_slice(&values).to_vec()))
        } else {
            Values::F64(values)
        };
        let order = Order::RowMajor;
        Self {
            shape,
            order,
            values,
        }
    }

    /// The values row by row, complex ones interleaved as re, im, and whether they are complex.
    pub fn into_row_major_f64(self) -> (Vec<f64>, bool) {
        let is_complex = self.values.is_complex();
        let values = if self.is_in(Order::RowMajor) {
            self.values
        } else {
            self.values.gather(self.indices(Order::RowMajor))
        };
        let widen = |narrow: &[f32]| narrow.iter().copied().map(f64::from).collect();
        let values = match values {
            Values::F32(vector) => widen(&vector),
            Values::F64(vector) => vector,
            Values::C32(vector) => widen(bytemuck::cast_slice(&vector)),
            Values::C64(vector) => bytemuck::cast_vec(vector),
        };
        (values, is_complex)
    }

    /// Whether this is 1-D, a row or a column.
    pub fn is_vector(&self) -> bool {
        self.shape.iter().filter(|&&side| side != 1).count() <= 1
    }

    /// An error that gives the shape, unless this is 1-D, a row or a column.
    pub fn check_vector(&self) -> Result<(), Cause> {
        if !self.is_vector() {
            let shape = describe(&self.shape);
            refuse!("expected one row or one column of values, but found {shape}");
        }
        Ok(())
    }

    /// Rows and columns, with a 1-D array as a column.
    pub(crate) fn as_table(&self) -> Outcome<(usize, usize)> {
        match self.shape[..] {
            [] | [_] => Ok((self.values.len(), 1)),
            [rows, columns] => Ok((rows, columns)),
            _ => refuse!(
                "this format cannot hold a {} array; use .npy or .mat",
                describe(&self.shape)
            ),
        }
    }

    fn is_in(&self, order: Order) -> bool {
        self.order == order || self.is_vector()
    }

    /// The values laid out in `order`, copied only if they have to move.
    pub(crate) fn values_in(&self, order: Order) -> Cow<'_, Values> {
        if self.is_in(order) {
            Cow::Borrowed(&self.values)
        } else {
            Cow::Owned(self.values.gather(self.indices(order)))
        }
    }

    /// The axes from the fastest to the slowest in `order`.
    fn axes(&self, order: Order) -> Vec<usize> {
        let axes = 0..self.shape.len();
        match order {
            Order::RowMajor => axes.rev().collect(),
            Order::ColumnMajor => axes.collect(),
        }
    }

    /// Where each value is stored, when the array is walked in `order`.
    pub(crate) fn indices(&self, order: Order) -> impl Iterator<Item = usize> + use<> {
        let mut strides = vec![0; self.shape.len()];
        let mut stride = 1;
        for axis in self.axes(self.order) {
            strides[axis] = stride;
            stride *= self.shape[axis];
        }
        let axes = self.axes(order).into_iter();
        let mut wheels: Vec<_> = axes.map(|a| (0, self.shape[a], strides[a])).collect();
        let mut next = 0;
        (0..self.values.len()).map(move |_| {
            let index = next;
            for (position, side, stride) in &mut wheels {
                *position += 1;
                next += *stride;
                if position < side {
                    break;
                }
                next -= *side * *stride;
                *position = 0;
            }
            index
        })
    }

    /// Refuses an array with no values, or with one that is NaN or infinite.
    pub(crate) fn check_values(&self) -> Outcome<()> {
        if self.values.is_empty() {
            refuse!("the array is empty ({})", describe(&self.shape));
        }
        let Some(index) = self.values.first_non_finite() else {
            return Ok(());
        };
        let mut position = vec![0; self.shape.len()];
        let mut rest = index;
        for axis in self.axes(self.order) {
            position[axis] = rest % self.shape[axis] + 1;
            rest /= self.shape[axis];
        }
        let place = match position[..] {
            _ if self.is_vector() => format!("entry {}", index + 1),
            [row, column] => format!("row {row}, column {column}"),
            _ => format!("entry {position:?}"),
        };
        Err(non_finite(&place, &self.values.show(index)))
    }
}

pub(crate) fn non_finite(place: &str, value: &str) -> Cause {
    Cause::Invalid(format!(
        "{place} (counting from 1) is {value}; every value must be finite"
    ))
}
