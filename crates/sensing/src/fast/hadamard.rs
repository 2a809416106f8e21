use glm_core::simd::dispatch;
use rayon::prelude::*;

use super::{PARALLEL_CHUNK, Transform};
use crate::real::Real;
use crate::stream::{Purpose, Stream};

/// An orthogonal transform of any length L, from Walsh–Hadamard transforms of length K = 2^⌊log₂L⌋.
///
/// One acts on the first K values. Unless K = L, random signs and another follow on the last K, and
/// then a butterfly between each i and i + K. Without the butterfly, a length just below 2K would
/// fall into two halves that barely mix. Padding with zeros would not be orthogonal.
pub(crate) struct Hadamard<T> {
    core: usize,
    /// The signs between the two transforms, with the normalisation of both.
    factors: Vec<T>,
}

impl<T: Real> Hadamard<T> {
    fn scale(&self, values: &mut [T]) {
        dispatch(
            #[inline(always)]
            || {
                values
                    .iter_mut()
                    .zip(&self.factors)
                    .for_each(|(value, &factor)| *value *= factor)
            },
        );
    }

    fn tail(&self, values: &mut [T]) {
        if let start @ 1.. = values.len() - self.core {
            walsh_hadamard(&mut values[start..]);
        }
    }

    fn join_ends(&self, values: &mut [T]) {
        let (head, rest) = values.split_at_mut(self.core);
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
        Self { core, factors }
    }

    fn apply(&self, values: &mut [T], _scratch: &mut [T]) {
        walsh_hadamard(&mut values[..self.core]);
        self.scale(values);
        self.tail(values);
        self.join_ends(values);
    }

    fn invert(&self, values: &mut [T], _scratch: &mut [T]) {
        self.join_ends(values);
        self.tail(values);
        self.scale(values);
        walsh_hadamard(&mut values[..self.core]);
    }
}

/// Values that fit in the first-level cache.
const LEAF: usize = 4096;
const LANES: usize = 8;

/// The unnormalised transform in Sylvester's order, for a power-of-two length.
fn walsh_hadamard<T: Real>(values: &mut [T]) {
    if values.len() <= LEAF {
        return dispatch(
            #[inline(always)]
            || leaf(values),
        );
    }
    let join = |[a, b, c, d]: [&mut [T]; 4]| {
        dispatch(
            #[inline(always)]
            || butterflies_of_four(a, b, c, d),
        );
    };
    if values.len() <= PARALLEL_CHUNK {
        quarters(values).into_iter().for_each(walsh_hadamard);
        join(quarters(values));
    } else {
        quarters(values).into_par_iter().for_each(walsh_hadamard);
        let [a, b, c, d] =
            quarters(values).map(|quarter| quarter.par_chunks_mut(PARALLEL_CHUNK / 4));
        (a, b, c, d)
            .into_par_iter()
            .for_each(|chunks| join(chunks.into()));
    }
}

#[inline(always)]
fn quarters<T>(values: &mut [T]) -> [&mut [T]; 4] {
    let size = values.len() / 4;
    let (a, rest) = values.split_at_mut(size);
    let (b, rest) = rest.split_at_mut(size);
    let (c, d) = rest.split_at_mut(size);
    [a, b, c, d]
}

#[inline(always)]
fn leaf<T: Real>(values: &mut [T]) {
    let mut done = 1;
    if values.len() >= 4 * LANES {
        for group in values.as_chunks_mut::<LANES>().0.as_chunks_mut::<4>().0 {
            let [a, b, c, d] = *group;
            let (a, b) = butterfly(within_vector(a), within_vector(b));
            let (c, d) = butterfly(within_vector(c), within_vector(d));
            ((group[0], group[2]), (group[1], group[3])) = (butterfly(a, c), butterfly(b, d));
            // Stops the compiler from vectorising across groups, which needs many more shuffles.
            std::hint::black_box(());
        }
        done = 4 * LANES;
        while 4 * done <= values.len() {
            for group in values.chunks_exact_mut(4 * done) {
                let [a, b, c, d] = quarters(group);
                butterflies_of_four(a, b, c, d);
            }
            done *= 4;
        }
    }
    while done < values.len() {
        for group in values.chunks_exact_mut(2 * done) {
            let (a, b) = group.split_at_mut(done);
            a.iter_mut()
                .zip(b)
                .for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
        done *= 2;
    }
}

#[inline(always)]
fn butterfly<T: Real>(mut a: [T; LANES], mut b: [T; LANES]) -> ([T; LANES], [T; LANES]) {
    for lane in 0..LANES {
        (a[lane], b[lane]) = (a[lane] + b[lane], a[lane] - b[lane]);
    }
    (a, b)
}

/// The three levels that pair lanes of one vector: a shuffle and a multiply-add each.
#[inline(always)]
fn within_vector<T: Real>(mut vector: [T; LANES]) -> [T; LANES] {
    for distance in [1, 2, 4] {
        let before = vector;
        for lane in 0..LANES {
            let sign = if lane & distance == 0 {
                T::one()
            } else {
                -T::one()
            };
            vector[lane] = before[lane].mul_add(sign, before[lane ^ distance]);
        }
    }
    vector
}

#[inline(always)]
fn butterflies_of_four<T: Real>(a: &mut [T], b: &mut [T], c: &mut [T], d: &mut [T]) {
    for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
        let (first, second, third, fourth) = (*a + *b, *a - *b, *c + *d, *c - *d);
        (*a, *b, *c, *d) = (
            first + third,
            second + fourth,
            first - third,
            second - fourth,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_gives_sylvesters_matrix() {
        for length in (0..19).map(|power| 1usize << power) {
            let column = length * 5 / 7;
            let mut values = vec![0.0f32; length];
            values[column] = 1.0;
            walsh_hadamard(&mut values);
            let entry = |row: usize| 1.0 - 2.0 * ((row & column).count_ones() % 2) as f32;
            assert!(values.into_iter().eq((0..length).map(entry)), "{length}");
        }
    }
}
