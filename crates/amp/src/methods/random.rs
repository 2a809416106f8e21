//! Elementary random choices.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

pub(crate) type Generator = rand::rngs::Xoshiro256PlusPlus;

pub(crate) fn normal(rng: &mut Generator) -> f64 {
    rng.sample(StandardNormal)
}

/// The Metropolis test. It refuses NaN.
pub(crate) fn accepts(rng: &mut Generator, log_ratio: f64) -> bool {
    log_ratio > -rng.sample::<f64, _>(Exp1)
}

/// An index drawn in proportion to its weight, or `None` if the weights are not numbers.
pub(crate) fn choose(rng: &mut Generator, weights: &[f64], total: f64) -> Option<usize> {
    let mut left = total * rng.random::<f64>();
    weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    })
}

/// One step of Neal's slice sampler, which shrinks a window of this width around `start`.
pub(crate) fn slice(
    rng: &mut Generator,
    start: f64,
    width: f64,
    mut log_density: impl FnMut(f64) -> f64,
) -> f64 {
    let level = log_density(start) - rng.sample::<f64, _>(Exp1);
    let mut low = start - width * rng.random::<f64>();
    let mut high = low + width;
    for _ in 0..f64::MANTISSA_DIGITS {
        let point = low + (high - low) * rng.random::<f64>();
        if log_density(point) > level {
            return point;
        }
        *(if point < start { &mut low } else { &mut high }) = point;
    }
    start
}
