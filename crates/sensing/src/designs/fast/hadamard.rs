use glm_core::simd::dispatch;
use rayon::prelude::*;

use super::Transform;
use super::entrywise::{PARALLEL_CHUNK, for_each_pair};
use super::walsh::{LaneSigns, lane_signs, walsh_hadamard};
use crate::kernels::real::Real;
use crate::kernels::stream::{Purpose, Stream};

/// An orthogonal transform of any length L, from Walsh–Hadamard transforms of length K = 2^⌊log₂L⌋.
///
/// One acts on the first K values. Unless K = L, random signs and another follow on the last K, and
/// then a butterfly between each i and i + K. Without the butterfly, a length just below 2K would
/// fall into two halves that barely mix. Padding with zeros would not be orthogonal.
pub(crate) struct Hadamard<T> {
    core: usize,
    /// The signs between the two transforms, with the normalisation of both.
    factors: Vec<T>,
    lane_signs: LaneSigns<T>,
}

impl<T: Real> Hadamard<T> {
    fn scale(&self, values: &mut [T]) {
        for_each_pair(
            values,
            &self.factors[..],
            #[inline(always)]
            |value, &factor| *value *= factor,
        );
    }

    fn tail(&self, values: &mut [T]) {
        if let start @ 1.. = values.len() - self.core {
            walsh_hadamard(&mut values[start..], &self.lane_signs);
        }
    }

    fn join_ends(&self, values: &mut [T]) {
        let (head, rest) = values.split_at_mut(self.core);
        let join = |(head, rest): (&mut [T], &mut [T])| {
            dispatch(
                #[inline(always)]
                || {
                    for (a, b) in head.iter_mut().zip(rest) {
                        (*a, *b) = (
                            (*a + *b) * T::FRAC_1_SQRT_2(),
                            (*a - *b) * T::FRAC_1_SQRT_2(),
                        );
                    }
                },
            );
        };
        if rest.len() <= PARALLEL_CHUNK {
            return join((head, rest));
        }
        (head
            .par_chunks_mut(PARALLEL_CHUNK)
            .zip(rest.par_chunks_mut(PARALLEL_CHUNK)))
        .for_each(join);
    }
}

impl<T: Real> Transform<T> for Hadamard<T> {
    fn plan(length: usize, seed: u64) -> Self {
        let core = 1 << length.ilog2();
        let scale = T::narrow((core as f64).sqrt().recip());
        let mut factors = vec![T::one(); length];
        factors[..core].fill(scale);
        if core < length {
            let signs = Stream::new(seed, Purpose::HadamardSigns, length).signs(core);
            for (factor, sign) in factors[length - core..].iter_mut().zip(signs) {
                *factor *= scale * sign.into();
            }
        }
        Self {
            core,
            factors,
            lane_signs: lane_signs(),
        }
    }

    fn apply(&self, values: &mut [T], _scratch: &mut [T]) {
        walsh_hadamard(&mut values[..self.core], &self.lane_signs);
        self.scale(values);
        self.tail(values);
        self.join_ends(values);
    }

    fn invert(&self, values: &mut [T], _scratch: &mut [T]) {
        self.join_ends(values);
        self.tail(values);
        self.scale(values);
        walsh_hadamard(&mut values[..self.core], &self.lane_signs);
    }
}
