//! RustFFT's planners for `f32` and `f64`.
//!
//! They are generic and take a minute to compile. In a crate of their own they are compiled once,
//! and not again with every change to the models or the operators.

use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner};

/// A number type that has an FFT.
pub trait Planned: Sized {
    /// The unnormalised FFT of this length.
    fn plan(length: usize, direction: FftDirection) -> Arc<dyn Fft<Self>>;
}

impl Planned for f32 {
    #[inline(never)]
    fn plan(length: usize, direction: FftDirection) -> Arc<dyn Fft<Self>> {
        FftPlanner::new().plan_fft(length, direction)
    }
}

impl Planned for f64 {
    #[inline(never)]
    fn plan(length: usize, direction: FftDirection) -> Arc<dyn Fft<Self>> {
        FftPlanner::new().plan_fft(length, direction)
    }
}
