use rustdct::algorithm::Type2And3ConvertToFft;
use rustdct::rustfft::FftPlanner;
use rustdct::{Dct2, Dct3, RequiredScratch};

use super::Transform;
use crate::kernels::real::Real;

/// The orthonormal DCT-II.
pub(crate) struct Dct<T>(Type2And3ConvertToFft<T>);

/// Multiplies by √(2/length), and the first value by `first` as well.
fn normalise<T: Real>(values: &mut [T], first: T) {
    let scale = T::narrow((2.0 / values.len() as f64).sqrt());
    values.iter_mut().for_each(|value| *value *= scale);
    values[0] *= first;
}

impl<T: Real> Transform<T> for Dct<T> {
    fn plan(length: usize, _seed: u64) -> Self {
        // Always through the FFT: rustdct's own power-of-two algorithm uses no vector instructions.
        let fft = FftPlanner::new().plan_fft_forward(length);
        Self(Type2And3ConvertToFft::new(fft))
    }

    fn scratch_length(&self) -> usize {
        self.0.get_scratch_len()
    }

    fn apply(&self, values: &mut [T], scratch: &mut [T]) {
        self.0.process_dct2_with_scratch(values, scratch);
        normalise(values, T::FRAC_1_SQRT_2());
    }

    fn invert(&self, values: &mut [T], scratch: &mut [T]) {
        normalise(values, T::SQRT_2());
        self.0.process_dct3_with_scratch(values, scratch);
    }
}
