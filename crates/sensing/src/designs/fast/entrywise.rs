//! Vectorised loops over one side of a block.

use glm_core::simd::dispatch;
use rayon::prelude::*;

/// Longer vectors are shared among threads.
pub(super) const PARALLEL_CHUNK: usize = 1 << 16;

/// Calls `part` on `values` in runs, with the position at which each starts.
#[inline(always)]
fn in_runs<V: Send>(values: &mut [V], part: impl Fn(usize, &mut [V]) + Sync) {
    if values.len() <= 2 * PARALLEL_CHUNK {
        return part(0, values);
    }
    let runs = values.par_chunks_mut(PARALLEL_CHUNK).enumerate();
    runs.for_each(|(index, run)| part(index * PARALLEL_CHUNK, run));
}

/// Calls `change(&mut values[i], &others[i])`.
#[inline(always)]
pub(super) fn for_each_pair<V: Send, W: Sync>(
    values: &mut [V],
    others: &[W],
    change: impl Fn(&mut V, &W) + Sync + Copy,
) {
    in_runs(values, move |start, values| {
        dispatch(
            #[inline(always)]
            move || {
                values
                    .iter_mut()
                    .zip(&others[start..])
                    .for_each(|(value, other)| change(value, other))
            },
        );
    });
}

/// Sets `to[i] = convert(from[i], signs[i])`.
#[inline(always)]
pub(super) fn convert_with_signs<A: Copy + Sync, B: Send>(
    from: &[A],
    signs: &[i8],
    to: &mut [B],
    convert: impl Fn(A, i8) -> B + Sync + Copy,
) {
    in_runs(to, move |start, to| {
        dispatch(
            #[inline(always)]
            move || {
                let convert = convert;
                for ((to, &from), &sign) in to.iter_mut().zip(&from[start..]).zip(&signs[start..]) {
                    *to = convert(from, sign);
                }
            },
        );
    });
}
