//! The Walsh–Hadamard kernel.

use std::hint::black_box;

use glm_core::simd::dispatch;
use rayon::prelude::*;

use super::entrywise::PARALLEL_CHUNK;
use crate::kernels::real::Real;

/// Values that fit in the first-level cache.
const LEAF: usize = 8192;
const LANES: usize = 16;

/// The sign of each lane at each of the four levels within a vector. They are data, since the
/// compiler would turn constants into additions and subtractions that it cannot pack.
pub(super) type LaneSigns<T> = [[T; LANES]; 4];

pub(super) fn lane_signs<T: Real>() -> LaneSigns<T> {
    [1, 2, 4, 8]
        .map(|bit| std::array::from_fn(|lane| if lane & bit == 0 { T::one() } else { -T::one() }))
}

/// The unnormalised transform in Sylvester's order, for a power-of-two length.
pub(super) fn walsh_hadamard<T: Real>(values: &mut [T], signs: &LaneSigns<T>) {
    if values.len() <= LEAF {
        return dispatch(
            #[inline(always)]
            || leaf(values, signs),
        );
    }
    let join = |[a, b, c, d]: [&mut [T]; 4]| {
        dispatch(
            #[inline(always)]
            || butterflies_of_four(a, b, c, d),
        );
    };
    if values.len() <= PARALLEL_CHUNK {
        quarters(values)
            .into_iter()
            .for_each(|quarter| walsh_hadamard(quarter, signs));
        join(quarters(values));
    } else {
        quarters(values)
            .into_par_iter()
            .for_each(|quarter| walsh_hadamard(quarter, signs));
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
fn leaf<T: Real>(values: &mut [T], signs: &LaneSigns<T>) {
    let mut done = 1;
    if values.len() >= LANES {
        let signs = *signs;
        let vectors = values.as_chunks_mut::<LANES>().0;
        for vector in vectors.iter_mut() {
            *vector = within_vector(*vector, &signs);
            // Stops the compiler from vectorising across vectors, which needs many more shuffles.
            black_box(());
        }
        let mut stride = 1;
        while 8 * stride <= vectors.len() {
            across_vectors::<T, 8>(vectors, stride);
            stride *= 8;
        }
        if 4 * stride <= vectors.len() {
            across_vectors::<T, 4>(vectors, stride);
            stride *= 4;
        }
        done = stride * LANES;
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

/// The four levels that pair lanes of one vector: a shuffle and a multiply-add each.
#[inline(always)]
fn within_vector<T: Real>(mut vector: [T; LANES], signs: &LaneSigns<T>) -> [T; LANES] {
    for (level, signs) in signs.iter().enumerate() {
        let before = vector;
        for lane in 0..LANES {
            vector[lane] = before[lane].mul_add(signs[lane], before[lane ^ (1 << level)]);
        }
    }
    vector
}

/// The levels that mix `RADIX` vectors, `stride` apart, while they are in registers.
#[inline(always)]
fn across_vectors<T: Real, const RADIX: usize>(vectors: &mut [[T; LANES]], stride: usize) {
    for group in vectors.chunks_exact_mut(RADIX * stride) {
        for offset in 0..stride {
            let mut held = [[T::zero(); LANES]; RADIX];
            for index in 0..RADIX {
                held[index] = group[offset + index * stride];
            }
            for level in 0..RADIX.ilog2() {
                for low in 0..RADIX {
                    if low & (1 << level) == 0 {
                        let high = low + (1 << level);
                        let (a, b) = (held[low], held[high]);
                        for lane in 0..LANES {
                            (held[low][lane], held[high][lane]) =
                                (a[lane] + b[lane], a[lane] - b[lane]);
                        }
                    }
                }
            }
            for index in 0..RADIX {
                group[offset + index * stride] = held[index];
            }
            black_box(());
        }
    }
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
            walsh_hadamard(&mut values, &lane_signs());
            let entry = |row: usize| 1.0 - 2.0 * ((row & column).count_ones() % 2) as f32;
            assert!(values.into_iter().eq((0..length).map(entry)), "{length}");
        }
    }
}
