//! How a matrix's numbers are held.

use std::borrow::Cow;

use glm_core::Field;
use num_complex::Complex;

use crate::Precision;

/// The numbers of a matrix. A complex entry is its real part and then its imaginary part.
#[derive(Clone, Debug)]
pub enum Entries<'a> {
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
}

impl Entries<'_> {
    pub(super) fn count(&self) -> usize {
        match self {
            Self::F32(numbers) => numbers.len(),
            Self::F64(numbers) => numbers.len(),
        }
    }

    pub(super) fn precision(&self) -> Precision {
        match self {
            Self::F32(_) => Precision::Single,
            Self::F64(_) => Precision::Double,
        }
    }
}

/// A type that a matrix may hold: `f32`, `f64`, or a complex number of either.
pub trait Entry: bytemuck::Pod + Send + Sync {
    /// Whether the type is real or complex.
    const FIELD: Field;

    #[doc(hidden)]
    fn entries(values: Cow<'_, [Self]>) -> Entries<'_>;
}

macro_rules! entry {
    ($type:ty, $field:ident, $variant:ident) => {
        impl Entry for $type {
            const FIELD: Field = Field::$field;

            fn entries(values: Cow<'_, [Self]>) -> Entries<'_> {
                Entries::$variant(match values {
                    Cow::Borrowed(values) => Cow::Borrowed(bytemuck::cast_slice(values)),
                    Cow::Owned(values) => Cow::Owned(bytemuck::cast_vec(values)),
                })
            }
        }
    };
}
entry!(f32, Real, F32);
entry!(f64, Real, F64);
entry!(Complex<f32>, Complex, F32);
entry!(Complex<f64>, Complex, F64);

/// Which entries of a matrix lie next to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Those of a row, as in C, NumPy and compressed sparse rows.
    Rows,
    /// Those of a column, as in Fortran, MATLAB and compressed sparse columns.
    Columns,
}

impl Storage {
    /// Turns (row, column) into (line, place in the line), and back.
    pub(super) fn orient<V>(self, [first, second]: [V; 2]) -> [V; 2] {
        match self {
            Self::Rows => [first, second],
            Self::Columns => [second, first],
        }
    }
}
