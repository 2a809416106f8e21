use std::sync::Arc;

use glm_core::Field;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::Transform;
use crate::kernels::real::Real;

/// The unitary DFT.
pub(crate) struct Fourier<T> {
    forward: Arc<dyn Fft<T>>,
    inverse: Arc<dyn Fft<T>>,
}

fn transform<T: Real>(fft: &dyn Fft<T>, values: &mut [T], scratch: &mut [T]) {
    let pairs = bytemuck::cast_slice_mut::<T, Complex<T>>;
    fft.process_with_scratch(pairs(values), bytemuck::cast_slice_mut(scratch));
    let scale = T::narrow((fft.len() as f64).sqrt().recip());
    values.iter_mut().for_each(|value| *value *= scale);
}

impl<T: Real> Transform<T> for Fourier<T> {
    const FIELD: Field = Field::Complex;

    fn plan(length: usize, _seed: u64) -> Self {
        let mut planner = FftPlanner::new();
        Self {
            forward: planner.plan_fft_forward(length),
            inverse: planner.plan_fft_inverse(length),
        }
    }

    fn scratch_length(&self) -> usize {
        2 * (self.forward.get_inplace_scratch_len()).max(self.inverse.get_inplace_scratch_len())
    }

    fn apply(&self, values: &mut [T], scratch: &mut [T]) {
        transform(&*self.forward, values, scratch);
    }

    fn invert(&self, values: &mut [T], scratch: &mut [T]) {
        transform(&*self.inverse, values, scratch);
    }
}
