use std::borrow::Cow;

use ndarray::{
    Array, ArrayBase, ArrayView, CowArray, CowRepr, Dimension, Ix1, IxDyn, ShapeBuilder,
};
use num_complex::Complex64;

use crate::{Error, Field, Result};

/// An array of real or complex values, borrowed or owned.
///
/// Calls take anything that converts: an `ndarray` array of `f64` or `Complex64`, a reference to
/// one, or a view.
#[derive(Clone, Debug, PartialEq)]
// The arrays are `CowArray`s, spelt out so that the lifetime is covariant.
pub enum Values<'a, D: Dimension = Ix1> {
    /// Real values.
    Real(ArrayBase<CowRepr<'a, f64>, D, f64>),
    /// Complex values.
    Complex(ArrayBase<CowRepr<'a, Complex64>, D, Complex64>),
}

macro_rules! conversions {
    ($number:ty, $variant:ident) => {
        conversions!($variant from Array<$number, D>);
        conversions!($variant from &'a Array<$number, D>);
        conversions!($variant from ArrayView<'a, $number, D>);
    };
    ($variant:ident from $array:ty) => {
        impl<'a, D: Dimension> From<$array> for Values<'a, D> {
            fn from(array: $array) -> Self {
                Self::$variant(array.into())
            }
        }
    };
}
conversions!(f64, Real);
conversions!(Complex64, Complex);

/// Evaluates an expression on the array inside, and gives its result as values of the same field.
macro_rules! map_array {
    ($values:expr, $array:ident => $body:expr) => {
        match $values {
            Values::Real($array) => Values::Real($body.into()),
            Values::Complex($array) => Values::Complex($body.into()),
        }
    };
}

impl<'a, D: Dimension> From<&'a Values<'_, D>> for Values<'a, D> {
    fn from(values: &'a Values<'_, D>) -> Self {
        map_array!(values, array => array.view())
    }
}

impl<'a, D: Dimension> Values<'a, D> {
    /// Whether they are real or complex.
    pub fn field(&self) -> Field {
        match self {
            Self::Real(_) => Field::Real,
            Self::Complex(_) => Field::Complex,
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Real(array) => array.shape(),
            Self::Complex(array) => array.shape(),
        }
    }

    /// The values, or an error if they are complex.
    pub fn real(&self) -> Result<ArrayView<'_, f64, D>> {
        match self {
            Self::Real(array) => Ok(array.view()),
            Self::Complex(_) => Err(Error::Complex("the array")),
        }
    }

    /// The values as complex ones, which are copied only if they are real.
    pub fn complex(&self) -> CowArray<'_, Complex64, D> {
        match self {
            Self::Real(array) => array.mapv(Complex64::from).into(),
            Self::Complex(array) => array.view().into(),
        }
    }

    /// The same array, with a number of axes that is known only at run time.
    pub fn into_dyn(self) -> Values<'a, IxDyn> {
        map_array!(self, array => array.into_dyn())
    }

    /// The values row by row, along one axis.
    pub fn into_vector(self) -> Values<'a> {
        map_array!(self, array => match array.is_standard_layout() {
            true => {
                let count = array.len();
                array.into_shape_with_order(count).expect("the layout is standard")
            }
            false => array.iter().copied().collect::<Array<_, _>>().into(),
        })
    }

    /// The transpose, which moves nothing.
    pub fn reversed_axes(self) -> Self {
        map_array!(self, array => array.reversed_axes())
    }

    /// The values row by row, as kernels take them: two numbers for each complex one.
    pub fn numbers(&self) -> Cow<'_, [f64]> {
        match self {
            Self::Real(array) => {
                (array.as_slice().map(Cow::from)).unwrap_or_else(|| array.iter().copied().collect())
            }
            Self::Complex(array) => (array.as_slice().map(|all| bytemuck::cast_slice(all).into()))
                .unwrap_or_else(|| array.iter().flat_map(|z| [z.re, z.im]).collect()),
        }
    }

    /// [`numbers`](Self::numbers) for a kernel of `field`. `what` names the values in an error.
    pub fn numbers_in(&self, field: Field, what: &'static str) -> Result<Cow<'_, [f64]>> {
        match (self, field) {
            (Self::Complex(_), Field::Real) => Err(Error::Complex(what)),
            (Self::Real(array), Field::Complex) => {
                Ok(array.iter().flat_map(|&value| [value, 0.0]).collect())
            }
            _ => Ok(self.numbers()),
        }
    }

    /// The inverse of [`numbers`](Self::numbers).
    ///
    /// # Panics
    /// If the numbers do not fill the shape.
    pub fn from_numbers(
        field: Field,
        shape: impl ShapeBuilder<Dim = D>,
        numbers: Vec<f64>,
    ) -> Self {
        let values = match field {
            Field::Real => Array::from_shape_vec(shape, numbers).map(Self::from),
            Field::Complex => {
                let pairs: Vec<Complex64> = bytemuck::try_cast_vec(numbers)
                    .unwrap_or_else(|(_, numbers)| bytemuck::cast_slice(&numbers).to_vec());
                Array::from_shape_vec(shape, pairs).map(Self::from)
            }
        };
        values.expect("the numbers fill the shape")
    }
}

impl Values<'_> {
    /// The vector of a kernel's numbers.
    pub fn vector(field: Field, numbers: Vec<f64>) -> Self {
        Self::from_numbers(field, numbers.len() / field.width(), numbers)
    }
}
