//! The modified Bessel functions I₀ and I₁, which describe an unknown phase.

use std::f64::consts::TAU;

use crate::special::{exp, polynomial};

/// Below this the power series is used, and above it the expansion in 1/κ. Both reach 1e-14 there.
const SPLIT: f64 = 18.0;

/// The coefficients of I_order(κ)/(κ/2)^order in powers of κ²/4.
const fn series(order: f64) -> [f64; 32] {
    let (mut terms, mut k) = ([1.0; 32], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k as f64 * (k as f64 + order));
        k += 1;
    }
    terms
}

/// The coefficients of √(2πκ)·exp(−κ)·(I₀ − `weight`·I₁) in powers of 1/κ.
const fn expansion(weight: f64) -> [f64; 22] {
    let (mut terms, mut zeroth, mut first, mut k) = ([0.0; 22], 1.0, 1.0, 0);
    while k < terms.len() {
        terms[k] = zeroth - weight * first;
        k += 1;
        let odd = (2 * k - 1) as f64;
        zeroth *= odd * odd / (8 * k) as f64;
        first *= (odd * odd - 4.0) / (8 * k) as f64;
    }
    terms
}

/// The von Mises law of a phase θ, with weight exp(κ·cos θ).
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    /// exp(−κ)·I₀(κ).
    pub mass: f64,
    /// E cos θ = I₁/I₀.
    pub mean: f64,
    /// 1 − E cos θ, to full relative accuracy.
    pub shortfall: f64,
}

#[inline(always)]
pub(crate) fn phase(kappa: f64) -> Phase {
    let (square, inverse) = (0.25 * kappa * kappa, kappa.recip());
    let is_small = kappa < SPLIT;
    let (near, far) = (
        polynomial(square, &const { series(0.0) }),
        polynomial(inverse, &const { expansion(0.0) }),
    );
    let first = 0.5 * kappa * polynomial(square, &const { series(1.0) });
    let gap = polynomial(inverse, &const { expansion(1.0) });
    let ratio = if is_small { first } else { gap } / if is_small { near } else { far };
    Phase {
        mass: if is_small {
            near * exp(-kappa)
        } else {
            far * (inverse * (1.0 / TAU)).sqrt()
        },
        mean: if is_small { ratio } else { 1.0 - ratio },
        shortfall: if is_small { 1.0 - ratio } else { ratio },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_branches_match_the_integral_over_the_phase() {
        for kappa in [0.0, 1e-3, 1.0, 7.0, 17.99, 18.0, 30.0, 1000.0] {
            let angles = (0..2000).map(|step| f64::from(step) * TAU / 2000.0);
            let lack = angles.map(|angle| 2.0 * (0.5 * angle).sin().powi(2));
            let mass = lack.clone().map(|lack| (-kappa * lack).exp()).sum::<f64>() / 2000.0;
            let shortfall =
                lack.map(|lack| lack * (-kappa * lack).exp()).sum::<f64>() / 2000.0 / mass;
            let found = phase(kappa);
            assert!((found.mass / mass - 1.0).abs() < 1e-12, "{kappa}");
            assert!((found.shortfall / shortfall - 1.0).abs() < 1e-11, "{kappa}");
        }
    }
}
