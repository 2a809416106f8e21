use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use glm_core::simd::dispatch;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;

use super::Transform;
use crate::kernels::real::Real;

/// The orthonormal DCT-II, by Makhoul's method: a real FFT of the even values followed by the odd ones in
/// reverse. Each frequency k, once turned, holds the coefficients k and length − k.
pub(crate) struct Dct<T> {
    forward: Arc<dyn RealToComplex<T>>,
    inverse: Arc<dyn ComplexToReal<T>>,
    /// The turn of each frequency from 1, with the normalisation.
    turns: Vec<Complex<T>>,
    /// The normalisation of frequency 0.
    first: T,
}

impl<T: Real> Dct<T> {
    /// Room for the reordered values, their spectrum and the FFT.
    fn split<'a>(&self, scratch: &'a mut [T]) -> (&'a mut [T], [&'a mut [Complex<T>]; 2]) {
        let (length, all) = (self.forward.len(), &mut scratch[..self.scratch_length()]);
        let (folded, rest) = all.split_at_mut(length.next_multiple_of(2));
        let rest = bytemuck::cast_slice_mut(rest).split_at_mut(length / 2 + 1);
        (&mut folded[..length], rest.into())
    }
}

impl<T: Real> Transform<T> for Dct<T> {
    fn plan(length: usize, _seed: u64) -> Self {
        let (mut planner, size) = (RealFftPlanner::new(), length as f64);
        let turn = |k| Complex::from_polar((2.0 / size).sqrt(), -FRAC_PI_2 * k as f64 / size);
        let narrow = |turn: Complex<f64>| Complex::new(T::narrow(turn.re), T::narrow(turn.im));
        Self {
            forward: planner.plan_fft_forward(length),
            inverse: planner.plan_fft_inverse(length),
            turns: (1..=length / 2).map(turn).map(narrow).collect(),
            first: T::narrow(size.sqrt().recip()),
        }
    }

    fn scratch_length(&self) -> usize {
        let own = (self.forward.get_scratch_len()).max(self.inverse.get_scratch_len());
        2 * (self.forward.len() + 1 + own)
    }

    fn apply(&self, values: &mut [T], scratch: &mut [T]) {
        let ((folded, [spectrum, rest]), middle) = (self.split(scratch), values.len().div_ceil(2));
        folded[middle - 1] = values[2 * middle - 2];
        dispatch(
            #[inline(always)]
            || {
                let (even, odd) = folded.split_at_mut(middle);
                let places = even.iter_mut().zip(odd.iter_mut().rev());
                for ((even, odd), pair) in places.zip(values.as_chunks().0) {
                    [*even, *odd] = *pair;
                }
            },
        );
        (self.forward.process_with_scratch(folded, spectrum, rest))
            .expect("the lengths are the plan's");
        let nyquist = self
            .turns
            .last()
            .map(|turn| (spectrum[spectrum.len() - 1] * turn).re);
        values[values.len() / 2] = nyquist.unwrap_or(T::zero());
        values[0] = spectrum[0].re * self.first;
        dispatch(
            #[inline(always)]
            || {
                let (low, high) = values[1..].split_at_mut(middle - 1);
                let places = low.iter_mut().zip(high.iter_mut().rev());
                for ((low, high), (value, turn)) in
                    places.zip(spectrum[1..].iter().zip(&self.turns))
                {
                    let turned = value * turn;
                    (*low, *high) = (turned.re, -turned.im);
                }
            },
        );
    }

    fn invert(&self, values: &mut [T], scratch: &mut [T]) {
        let ((folded, [spectrum, rest]), middle) = (self.split(scratch), values.len().div_ceil(2));
        spectrum[0] = Complex::new(values[0] * self.first, T::zero());
        dispatch(
            #[inline(always)]
            || {
                let pairs = values[1..].iter().zip(values.iter().rev());
                for ((value, turn), (&low, &high)) in
                    spectrum[1..].iter_mut().zip(&self.turns).zip(pairs)
                {
                    *value = (Complex::new(low, high) * turn).conj() * T::narrow(0.5);
                }
            },
        );
        if values.len().is_multiple_of(2) {
            spectrum[middle].im = T::zero();
        }
        (self.inverse.process_with_scratch(spectrum, folded, rest))
            .expect("the spectrum's ends are real");
        values[2 * middle - 2] = folded[middle - 1];
        dispatch(
            #[inline(always)]
            || {
                let pairs = folded.iter().zip(folded.iter().rev());
                for (pair, (&even, &odd)) in values.as_chunks_mut().0.iter_mut().zip(pairs) {
                    *pair = [even, odd];
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_length_gives_the_cosines_and_comes_back() {
        for length in 1..70 {
            let (plan, size) = (Dct::<f64>::plan(length, 0), length as f64);
            let x = Vec::from_iter((0..length).map(|j| (1.0 + (j * j) as f64).sin()));
            let (mut values, mut scratch) = (x.clone(), vec![0.0; plan.scratch_length()]);
            plan.apply(&mut values, &mut scratch);
            for (k, value) in values.iter().enumerate() {
                let cosine = |j| (FRAC_PI_2 * (k * (2 * j + 1)) as f64 / size).cos();
                let sum: f64 = (0..length).map(|j| x[j] * cosine(j)).sum();
                let scale = ((1 + k.min(1)) as f64 / size).sqrt();
                assert!((value - sum * scale).abs() < 1e-12, "{length}, {k}");
            }
            plan.invert(&mut values, &mut scratch);
            assert!(values.iter().zip(x).all(|(a, b)| (a - b).abs() < 1e-12));
        }
    }
}
