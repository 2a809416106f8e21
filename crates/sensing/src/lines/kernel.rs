//! The inner loop of every product with a stored matrix.

use glm_core::simd::dispatch;

use crate::real::Real;

/// Lines that share each load of a vector.
pub(super) const GROUP: usize = 4;
const LANES: usize = 16;

/// One real vector's way through the lines. A complex vector makes two.
pub(super) struct Strand<'a, T> {
    /// What each line is multiplied with, and the products with the latest lines.
    pub vector: &'a [T],
    pub products: Vec<f64>,
    /// The weights of the lines before those, and the weighted sum of all earlier lines.
    pub weights: Vec<f64>,
    pub sum: Vec<T>,
}

/// The lines of one group. A short group repeats its last line.
#[inline(always)]
fn group<E>(lines: &[E], length: usize, first: usize) -> [&[E]; GROUP] {
    let start = |line: usize| ((first + line) * length).min(lines.len() - length);
    [0, 1, 2, 3].map(|line| &lines[start(line)..][..length])
}

/// Multiplies `fresh` with `K` vectors and adds `used` to `K` sums. Doing both in one loop keeps
/// the memory busy with the fresh lines while the used ones come from the cache.
#[inline(always)]
fn fuse<E: Copy, T: Real + From<E>, const K: usize, const DOT: bool, const ADD: bool>(
    (fresh, vectors): ([&[E]; GROUP], [&[T]; K]),
    (used, weights): ([&[E]; GROUP], [[T; GROUP]; K]),
    sums: [&mut [T]; K],
) -> [[T; GROUP]; K] {
    let length = fresh[0].len();
    let widen = <T as From<E>>::from;
    let mut lanes = [[[T::zero(); LANES]; GROUP]; K];
    assert!((0..GROUP).all(|line| fresh[line].len() == length && used[line].len() == length));
    assert!(
        (0..K).all(|k| (!DOT || vectors[k].len() == length) && (!ADD || sums[k].len() == length))
    );
    #[inline(always)]
    fn load<V: Copy>(values: &[V], chunk: usize) -> [V; LANES] {
        values.as_chunks().0[chunk]
    }
    for chunk in 0..length / LANES {
        if DOT {
            for line in 0..GROUP {
                let entries = load(fresh[line], chunk);
                for k in 0..K {
                    let vector = load(vectors[k], chunk);
                    for lane in 0..LANES {
                        let total = &mut lanes[k][line][lane];
                        *total = widen(entries[lane]).mul_add(vector[lane], *total);
                    }
                }
            }
        }
        if ADD {
            let mut totals = [[T::zero(); LANES]; K];
            for k in 0..K {
                totals[k] = load(sums[k], chunk);
            }
            for line in 0..GROUP {
                let entries = load(used[line], chunk);
                for k in 0..K {
                    for lane in 0..LANES {
                        let total = &mut totals[k][lane];
                        *total = widen(entries[lane]).mul_add(weights[k][line], *total);
                    }
                }
            }
            for k in 0..K {
                sums[k].as_chunks_mut().0[chunk] = totals[k];
            }
        }
    }
    // Hiding the lanes keeps the compiler from laying out the loop above to suit the reduction.
    let lanes = std::hint::black_box(lanes);
    let mut products = [[T::zero(); GROUP]; K];
    for k in 0..K {
        for line in 0..GROUP {
            for index in length / LANES * LANES..length {
                if DOT {
                    products[k][line] += widen(fresh[line][index]) * vectors[k][index];
                }
                if ADD {
                    sums[k][index] += widen(used[line][index]) * weights[k][line];
                }
            }
            for lane in lanes[k][line] {
                products[k][line] += lane;
            }
        }
    }
    products
}

fn advance_some<E: Copy, T: Real + From<E>, const K: usize>(
    (fresh, used): (&[E], &[E]),
    length: usize,
    strands: &mut [Strand<'_, T>; K],
) {
    let (fresh_count, used_count) = (fresh.len() / length, used.len() / length);
    for first in (0..fresh_count.max(used_count)).step_by(GROUP) {
        let vectors = strands.each_ref().map(|strand| strand.vector);
        let weights = strands.each_ref().map(|strand| {
            let weight = |line| strand.weights.get(first + line).copied();
            std::array::from_fn(|line| T::narrow(weight(line).unwrap_or(0.0)))
        });
        let (dots, adds) = (first < fresh_count, first < used_count);
        let fresh = (
            group(if dots { fresh } else { used }, length, first),
            vectors,
        );
        let used = if adds {
            group(used, length, first)
        } else {
            fresh.0
        };
        let (used, sums) = (
            (used, weights),
            strands.each_mut().map(|strand| &mut strand.sum[..]),
        );
        let products = dispatch(
            #[inline(always)]
            move || match (dots, adds) {
                (true, true) => fuse::<E, T, K, true, true>(fresh, used, sums),
                (true, false) => fuse::<E, T, K, true, false>(fresh, used, sums),
                _ => fuse::<E, T, K, false, true>(fresh, used, sums),
            },
        );
        let count = fresh_count.saturating_sub(first).min(GROUP);
        for (strand, products) in strands.iter_mut().zip(products) {
            (strand.products).extend(products[..count].iter().map(|&product| product.into()));
        }
    }
}

/// Gives each strand its products with the `fresh` lines, and adds the `used` ones to its sum.
pub(super) fn advance<E: Copy, T: Real + From<E>>(
    (fresh, used): (&[E], &[E]),
    length: usize,
    strands: &mut [Strand<'_, T>],
) {
    strands
        .iter_mut()
        .for_each(|strand| strand.products.clear());
    let (pairs, rest) = strands.as_chunks_mut::<2>();
    for pair in pairs {
        advance_some((fresh, used), length, pair);
    }
    for single in rest.as_chunks_mut::<1>().0 {
        advance_some((fresh, used), length, single);
    }
}
