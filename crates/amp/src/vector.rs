//! Arithmetic on whole blocks. Long ones are shared among threads in fixed chunks, so that the
//! thread count changes no result.

use glm_core::Level;
use glm_core::simd::{dispatch, sum_of};
use glm_core::special::exp;
use rayon::prelude::*;

const CHUNK: usize = 1 << 15;

/// `count` copies of `value`. Threads share the first touch of a long vector's pages.
pub(crate) fn filled(value: f64, count: usize) -> Vec<f64> {
    match count <= 2 * CHUNK {
        true => vec![value; count],
        false => rayon::iter::repeat_n(value, count)
            .with_min_len(CHUNK)
            .collect(),
    }
}

/// Σ `term(a[i], b[i])`.
#[inline(always)]
pub(crate) fn total(
    a: &[f64],
    b: &[f64],
    term: impl Fn(f64, f64) -> f64 + Send + Sync + Copy,
) -> f64 {
    let part = |(a, b)| sum_of(a, b, term);
    if a.len() <= 2 * CHUNK {
        return part((a, b));
    }
    let parts = a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK)).map(part);
    parts.collect::<Vec<_>>().iter().sum()
}

pub(crate) fn sum(values: &[f64]) -> f64 {
    total(values, values, |value, _| value)
}

pub(crate) fn energy(values: &[f64]) -> f64 {
    total(values, values, |value, _| value * value)
}

/// Sets `values[i] = combine(values[i], others[i])`.
#[inline(always)]
pub(crate) fn merge(
    values: &mut [f64],
    others: &[f64],
    combine: impl Fn(f64, f64) -> f64 + Send + Sync + Copy,
) {
    let part = move |(values, others): (&mut [f64], &[f64])| {
        dispatch(
            #[inline(always)]
            move || {
                let combine = combine;
                for (value, &other) in values.iter_mut().zip(others) {
                    *value = combine(*value, other);
                }
            },
        );
    };
    if values.len() <= 2 * CHUNK {
        return part((values, others));
    }
    (values.par_chunks_mut(CHUNK).zip(others.par_chunks(CHUNK))).for_each(part);
}

/// Sets `values` to `keep`·`values` + `take`·`others`.
pub(crate) fn blend(values: &mut [f64], keep: f64, others: &[f64], take: f64) {
    merge(values, others, move |value, other| {
        keep * value + take * other
    });
}

/// Sets `values` to `take`·`others`.
pub(crate) fn assign(values: &mut [f64], others: &[f64], take: f64) {
    merge(values, others, move |_, other| take * other);
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    total(a, b, |a, b| a * b)
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    sum(values) / values.len() as f64
}

/// `each` if there are any, else `all`.
pub(crate) fn level(all: f64, each: &[f64]) -> Level<'_> {
    match each {
        [] => Level::Uniform(all),
        _ => Level::PerEntry(each),
    }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// Turns log-weights into chances.
pub(crate) fn normalise(logs: &mut [f64]) {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut().for_each(|log| *log = exp(*log - top));
    let total: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|weight| *weight /= total);
}
