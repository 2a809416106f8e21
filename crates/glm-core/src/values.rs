use std::borrow::Cow;
use std::ops::Range;

use num_complex::Complex;

/// Whether values are real or complex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Field {
    /// One number a value.
    #[default]
    Real,
    /// Two numbers a value: the real part, then the imaginary part.
    Complex,
}

impl Field {
    /// How many numbers make one value.
    pub const fn width(self) -> usize {
        match self {
            Self::Real => 1,
            Self::Complex => 2,
        }
    }

    /// Where the values in `range` lie in a slice of numbers.
    pub const fn span(self, range: Range<usize>) -> Range<usize> {
        range.start * self.width()..range.end * self.width()
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Real => "real",
            Self::Complex => "complex",
        })
    }
}

/// A variance τ or a precision f, for a whole block or for each of its entries.
#[derive(Clone, Copy, Debug)]
pub enum Level<'a> {
    /// The same for every entry.
    Uniform(f64),
    /// One for each entry.
    PerEntry(&'a [f64]),
}

impl Level<'_> {
    /// The level of one entry.
    #[inline(always)]
    pub fn at(self, index: usize) -> f64 {
        match self {
            Self::Uniform(level) => level,
            Self::PerEntry(levels) => levels[index],
        }
    }

    /// The levels of some of the entries.
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Uniform(_) => self,
            Self::PerEntry(levels) => Self::PerEntry(&levels[range]),
        }
    }
}

/// A number type whose slices the models accept: `f32`, `f64`, and complex numbers of either.
pub trait Scalar: Copy {
    /// Whether the type is real or complex.
    const FIELD: Field;

    /// The slice as models take it. Double precision is borrowed, not copied.
    fn widen(values: &[Self]) -> Cow<'_, [f64]>;

    /// The inverse of [`widen`](Self::widen).
    fn narrow(numbers: &[f64]) -> Vec<Self>;
}

impl Scalar for f64 {
    const FIELD: Field = Field::Real;

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        Cow::Borrowed(values)
    }

    fn narrow(numbers: &[f64]) -> Vec<Self> {
        numbers.to_vec()
    }
}

impl Scalar for f32 {
    const FIELD: Field = Field::Real;

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        values.iter().map(|&value| f64::from(value)).collect()
    }

    fn narrow(numbers: &[f64]) -> Vec<Self> {
        numbers.iter().map(|&number| number as f32).collect()
    }
}

impl<T: Scalar + bytemuck::Pod> Scalar for Complex<T> {
    const FIELD: Field = Field::Complex;

    fn widen(values: &[Self]) -> Cow<'_, [f64]> {
        T::widen(bytemuck::cast_slice(values))
    }

    fn narrow(numbers: &[f64]) -> Vec<Self> {
        bytemuck::cast_slice(&T::narrow(numbers)).to_vec()
    }
}
