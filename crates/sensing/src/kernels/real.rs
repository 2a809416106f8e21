use std::ops::{AddAssign, MulAssign};

use rustfft::FftNum;
use rustfft::num_traits::{Float, FloatConst};

/// The arithmetic inside an operator. The matrix is the same in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`: about twice as fast, for signals whose scale lies between 1e-10 and 1e10.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// The size of a product's rounding error, relative to the product.
    pub const fn resolution(self) -> f64 {
        match self {
            Self::Single => 3e-7,
            Self::Double => 2e-15,
        }
    }
}

/// `f32` or `f64`.
pub(crate) trait Real:
    FftNum + FloatConst + bytemuck::Pod + Float + AddAssign + MulAssign + From<i8> + Into<f64>
{
    const PRECISION: Precision;

    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    const PRECISION: Precision = Precision::Single;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        // Subnormal numbers are a hundred times slower on some processors.
        (if value.abs() < 1e-30 { 0.0 } else { value }) as f32
    }
}

impl Real for f64 {
    const PRECISION: Precision = Precision::Double;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}
