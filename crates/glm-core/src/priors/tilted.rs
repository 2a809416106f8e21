use crate::special::{larger, rescaled};

/// One part of a prior under the weight exp(rx − fx²/2). Its mass is `factor`·exp(`exponent`).
#[derive(Clone, Copy)]
pub(super) struct Tilted {
    pub exponent: f64,
    pub factor: f64,
    pub mean: f64,
    pub variance: f64,
}

/// Two tilted parts as one, with one exponential. A tiny variance keeps its relative accuracy.
#[inline(always)]
pub(super) fn merge(a: Tilted, b: Tilted) -> Tilted {
    let (mass_a, mass_b) = rescaled(a.exponent - b.exponent, a.factor, b.factor);
    let (factor, gap) = (mass_a + mass_b, a.mean - b.mean);
    let (share_a, share_b) = (mass_a * factor.recip(), mass_b * factor.recip());
    let spread = (share_b * gap).mul_add(gap, a.variance);
    Tilted {
        exponent: larger(a.exponent, b.exponent),
        factor,
        mean: if share_a > 0.5 {
            (-share_b).mul_add(gap, a.mean)
        } else {
            share_a.mul_add(gap, b.mean)
        },
        variance: share_a.mul_add(spread, share_b * b.variance),
    }
}
