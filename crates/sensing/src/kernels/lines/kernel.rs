//! The inner loop of every product with a stored matrix.

use std::ops::Range;

use glm_core::simd::dispatch;

use crate::kernels::real::Real;

/// Lines that share each load of a vector.
pub(super) const GROUP: usize = 4;
const SMALL_GROUP: usize = 2;
const LANES: usize = 16;
const CACHE_LINE: usize = 64;
/// Bytes by which memory is asked for before it is needed.
pub(crate) const AHEAD: usize = 1536;

/// One real vector's way through the lines. A complex vector makes two.
pub(super) struct Strand<'a, T> {
    /// What each line is multiplied with, and the products with the latest lines.
    pub vector: &'a [T],
    pub products: Vec<f64>,
    /// The weights of the lines before those, and the weighted sum of all earlier lines.
    pub weights: Vec<f64>,
    pub sum: Vec<T>,
}

/// Asks for the memory `ahead` bytes beyond `values`. The processor's own guesses leave a fifth of its
/// bandwidth unused.
#[inline(always)]
pub(crate) fn prefetch<V>(values: &V, ahead: usize) {
    let start = std::ptr::from_ref(values).cast::<u8>();
    for line in 0..size_of::<V>() / CACHE_LINE {
        prefetch_line(start.wrapping_add(ahead + line * CACHE_LINE));
    }
}

#[inline(always)]
pub(crate) fn prefetch_line<V>(address: *const V) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        // SAFETY: a prefetch is only a hint, and is harmless at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
    }
    let _ = address;
}

/// The lines in a group. Long ones go in pairs, or they would leave the cache between their uses.
pub(super) fn group_size<E>(length: usize, strands: usize) -> usize {
    const LONG_BYTES: usize = 60 << 10;
    if strands == 1 && length * size_of::<E>() > LONG_BYTES {
        SMALL_GROUP
    } else {
        GROUP
    }
}

/// A stretch of each line of one group. A short group repeats its last line.
#[inline(always)]
fn group<'a, E, const G: usize>(
    lines: &'a [E],
    length: usize,
    first: usize,
    span: &Range<usize>,
) -> [&'a [E]; G] {
    let start = |line: usize| ((first + line) * length).min(lines.len() - length);
    std::array::from_fn(|line| &lines[start(line)..][span.clone()])
}

/// The first `count` chunks of each slice, which spares the loop its bounds checks.
#[inline(always)]
fn chunks<V, const N: usize>(slices: [&[V]; N], count: usize) -> [&[[V; LANES]]; N] {
    let mut chunks = [&[][..]; N];
    for index in 0..N {
        chunks[index] = &slices[index].as_chunks().0[..count];
    }
    chunks
}

/// Multiplies `fresh` with `K` vectors and adds `used` to `K` sums. Doing both in one loop keeps
/// the memory busy with the fresh lines while the used ones come from the cache.
#[inline(always)]
fn fuse<
    E: Copy,
    T: Real + From<E>,
    const G: usize,
    const K: usize,
    const DOT: bool,
    const ADD: bool,
>(
    (fresh, vectors): ([&[E]; G], [&[T]; K]),
    (used, weights): ([&[E]; G], [[T; G]; K]),
    sums: [&mut [T]; K],
) -> [[T; G]; K] {
    let length = fresh[0].len();
    let widen = <T as From<E>>::from;
    let mut lanes = [[[T::zero(); LANES]; G]; K];
    let count = length / LANES;
    let (fresh_chunks, used_chunks) = (chunks(fresh, count), chunks(used, count));
    let vector_chunks = chunks(vectors, if DOT { count } else { 0 });
    // Near a line's end, what comes next is the same line of the next group.
    let reach = AHEAD * GROUP / G;
    let turn = count.saturating_sub(reach / size_of::<[E; LANES]>());
    let skip = fresh[G - 1].as_ptr().addr() - fresh[0].as_ptr().addr();
    for chunk in 0..count {
        let ahead = if chunk < turn { reach } else { reach + skip };
        if size_of::<[E; LANES]>() < CACHE_LINE {
            // Bytes come a cache line at a time for the whole group, so the next group is asked for in order.
            let next = if DOT { fresh } else { used }[0].as_ptr();
            prefetch_line(next.wrapping_add(G * (length + chunk * LANES)));
        }
        if DOT {
            for line in 0..G {
                prefetch(&fresh_chunks[line][chunk], ahead);
                let entries = fresh_chunks[line][chunk];
                for k in 0..K {
                    let vector = vector_chunks[k][chunk];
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
                totals[k] = sums[k].as_chunks().0[chunk];
            }
            for line in 0..G {
                if !DOT {
                    prefetch(&used_chunks[line][chunk], ahead);
                }
                let entries = used_chunks[line][chunk];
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
    let mut products = [[T::zero(); G]; K];
    for k in 0..K {
        for line in 0..G {
            for index in length / LANES * LANES..length {
                if DOT {
                    products[k][line] += widen(fresh[line][index]) * vectors[k][index];
                }
                if ADD {
                    sums[k][index] += widen(used[line][index]) * weights[k][line];
                }
            }
            let mut lanes = lanes[k][line];
            for half in [8, 4, 2, 1] {
                for lane in 0..half {
                    lanes[lane] += lanes[lane + half];
                }
            }
            products[k][line] += lanes[0];
        }
    }
    products
}

fn advance_some<E: Copy, T: Real + From<E>, const G: usize, const K: usize>(
    (fresh, used): (&[E], &[E]),
    length: usize,
    span: &Range<usize>,
    strands: &mut [Strand<'_, T>; K],
) {
    let (fresh_count, used_count) = (fresh.len() / length, used.len() / length);
    for first in (0..fresh_count.max(used_count)).step_by(G) {
        let vectors = strands
            .each_ref()
            .map(|strand| strand.vector.get(span.clone()).unwrap_or_default());
        let weights = strands.each_ref().map(|strand| {
            let weight = |line| strand.weights.get(first + line).copied();
            std::array::from_fn(|line| T::narrow(weight(line).unwrap_or(0.0)))
        });
        let (dots, adds) = (first < fresh_count, first < used_count);
        let fresh = (
            group(if dots { fresh } else { used }, length, first, span),
            vectors,
        );
        let used = (
            if adds {
                group(used, length, first, span)
            } else {
                fresh.0
            },
            weights,
        );
        let sums = strands
            .each_mut()
            .map(|strand| strand.sum.get_mut(span.clone()).unwrap_or_default());
        let products = dispatch(
            #[inline(always)]
            move || match (dots, adds) {
                (true, true) => fuse::<E, T, G, K, true, true>(fresh, used, sums),
                (true, false) => fuse::<E, T, G, K, true, false>(fresh, used, sums),
                _ => fuse::<E, T, G, K, false, true>(fresh, used, sums),
            },
        );
        for (strand, products) in strands.iter_mut().zip(products) {
            let totals = strand.products.iter_mut().skip(first);
            totals
                .zip(products)
                .for_each(|(total, product)| *total += product.into());
        }
    }
}

/// Gives each strand its products with the `fresh` lines, and adds the `used` ones to its sum.
pub(super) fn advance<E: Copy, T: Real + From<E>>(
    (fresh, used): (&[E], &[E]),
    length: usize,
    strands: &mut [Strand<'_, T>],
) {
    /// Many strands take the lines in stretches of this length, which stay in cache for all of them.
    const STRETCH: usize = 1024;
    for strand in &mut *strands {
        strand.products.clear();
        strand.products.resize(fresh.len() / length, 0.0);
    }
    let group = group_size::<E>(length, strands.len());
    let stretch = if strands.len() > 2 { STRETCH } else { length };
    for start in (0..length).step_by(stretch) {
        let (span, (pairs, rest)) = (
            start..length.min(start + stretch),
            strands.as_chunks_mut::<2>(),
        );
        for pair in pairs {
            advance_some::<E, T, GROUP, 2>((fresh, used), length, &span, pair);
        }
        for single in rest.as_chunks_mut::<1>().0 {
            match group {
                GROUP => advance_some::<E, T, GROUP, 1>((fresh, used), length, &span, single),
                _ => advance_some::<E, T, SMALL_GROUP, 1>((fresh, used), length, &span, single),
            }
        }
    }
}
