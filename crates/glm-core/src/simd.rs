//! Loops that use the best vector instructions of the processor that runs them.
//!
//! A kernel is a branch-free closure marked `#[inline(always)]`, so that it is compiled again
//! inside each instruction set's copy of the loop.

use crate::Level;

/// Runs `kernel`, compiled for the best instruction set that this processor has.
#[inline(always)]
pub fn dispatch<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}

/// Sets `(first[i], second[i]) = kernel(a[i], b[i], level[i])`.
///
/// With a uniform level, whatever depends on the level alone is computed once.
#[inline(always)]
pub fn map_entries(
    (a, b): (&[f64], &[f64]),
    level: Level<'_>,
    (first, second): (&mut [f64], &mut [f64]),
    kernel: impl Fn(f64, f64, f64) -> (f64, f64) + Copy,
) {
    dispatch(
        #[inline(always)]
        move || {
            // Owning the kernel tells the compiler that the outputs cannot overwrite its captures.
            let kernel = kernel;
            let entries = a.iter().zip(b).zip(first.iter_mut().zip(second));
            match level {
                Level::Uniform(level) => {
                    for ((&a, &b), (first, second)) in entries {
                        (*first, *second) = kernel(a, b, level);
                    }
                }
                Level::PerEntry(levels) => {
                    for (((&a, &b), (first, second)), &level) in entries.zip(levels) {
                        (*first, *second) = kernel(a, b, level);
                    }
                }
            }
        },
    );
}

/// Σ `term(a[i], b[i])`, added in an order that does not depend on the instruction set.
#[inline(always)]
pub fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 16;
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    dispatch(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (a, b) in a_chunks.iter().zip(b_chunks) {
                for lane in 0..LANES {
                    sums[lane] += term(a[lane], b[lane]);
                }
            }
            let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
            rest.sum::<f64>() + sums.iter().sum::<f64>()
        },
    )
}

/// [`sum_of`] for a term so long that it vectorises only in a loop of its own. It skips any
/// batch in which no term `matters`.
#[inline(always)]
pub(crate) fn sum_in_batches(
    (a, b): (&[f64], &[f64]),
    matters: impl Fn(f64, f64) -> bool + Copy,
    term: impl Fn(f64, f64) -> f64 + Copy,
) -> f64 {
    const BATCH: usize = 32;
    dispatch(
        #[inline(always)]
        move || {
            let mut sums = [0.0; BATCH];
            for (a, b) in a.chunks(BATCH).zip(b.chunks(BATCH)) {
                let pairs = a.iter().zip(b);
                if pairs
                    .clone()
                    .fold(false, |any, (&a, &b)| any | matters(a, b))
                {
                    for (sum, (&a, &b)) in sums.iter_mut().zip(pairs) {
                        *sum += term(a, b);
                    }
                }
            }
            sum(&sums)
        },
    )
}

/// The sum of a slice.
pub fn sum(values: &[f64]) -> f64 {
    sum_of(values, values, |value, _| value)
}

/// The inner product of two slices.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

/// ‖a − b‖².
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| (a - b) * (a - b))
}

/// [`map_entries`] for complex `a` and `first`, under a kernel that is blind to phase.
///
/// `kernel(|a[i]|, b[i], level[i])` gives `first[i]` as it would be for a real and positive
/// `a[i]`, and `second[i]`.
#[inline(always)]
pub fn map_radial(
    (a, b): (&[f64], &[f64]),
    level: Level<'_>,
    (first, second): (&mut [f64], &mut [f64]),
    kernel: impl Fn(f64, f64, f64) -> (f64, f64) + Copy,
) {
    on_moduli(
        (a, b),
        level,
        (first, second),
        #[inline(always)]
        move |inputs, level, outputs| map_entries(inputs, level, outputs, kernel),
    );
}

/// [`map_radial`] for a kernel that takes many entries at a time.
#[inline(always)]
pub(crate) fn on_moduli(
    (a, b): (&[f64], &[f64]),
    level: Level<'_>,
    (first, second): (&mut [f64], &mut [f64]),
    kernel: impl Fn((&[f64], &[f64]), Level<'_>, (&mut [f64], &mut [f64])),
) {
    const CHUNK: usize = 128;
    let (mut sizes, mut values) = ([0.0; CHUNK], [0.0; CHUNK]);
    let chunks = a
        .as_chunks::<2>()
        .0
        .chunks(CHUNK)
        .zip(first.as_chunks_mut::<2>().0.chunks_mut(CHUNK));
    for (start, (a, first)) in (0..).step_by(CHUNK).zip(chunks) {
        let range = start..start + a.len();
        dispatch(
            #[inline(always)]
            || {
                sizes
                    .iter_mut()
                    .zip(a)
                    .for_each(|(size, [re, im])| *size = (re * re + im * im).sqrt())
            },
        );
        let outputs = (&mut values[..], &mut second[range.clone()]);
        kernel(
            (&sizes[..a.len()], &b[range.clone()]),
            level.slice(range),
            outputs,
        );
        dispatch(
            #[inline(always)]
            || {
                for ((first, a), (&size, value)) in
                    first.iter_mut().zip(a).zip(sizes.iter().zip(&values))
                {
                    let gain = if size > 0.0 { value / size } else { 0.0 };
                    *first = [gain * a[0], gain * a[1]];
                }
            },
        );
    }
}
