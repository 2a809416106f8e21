//! Special functions without branches or tables, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, TAU};

const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// Σ `coefficients[k]`·xᵏ for an even number of coefficients, as two independent chains.
#[inline(always)]
pub(crate) fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    let square = x * x;
    let (mut even, mut odd) = (coefficients[N - 2], coefficients[N - 1]);
    for k in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, coefficients[2 * k]);
        odd = odd.mul_add(square, coefficients[2 * k + 1]);
    }
    odd.mul_add(x, even)
}

/// The larger of two numbers, in one instruction.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// eˣ for x below 700. It is 0 below −300, which keeps slow subnormal numbers out of products.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Chebyshev fit on |r| ≤ ln 2/2.
    const FIT: [f64; 12] = [
        1.0,
        1.0,
        0.5000000000000019,
        0.1666666666666668,
        0.0416666666664881,
        0.008333333333319601,
        0.0013888888952314775,
        0.00019841269890047113,
        2.4801485482328494e-5,
        2.755724091857897e-6,
        2.763263963904103e-7,
        2.5110037605963777e-8,
    ];
    const LN_2_REMAINDER: f64 = 2.3190468138462996e-17;
    // Adding 1.5·2⁵² rounds to an integer and leaves it in the low bits, here with the bias.
    const SHIFT: f64 = 6755399441055744.0 + 1023.0;
    let shifted = x.mul_add(LOG2_E, SHIFT);
    let k = shifted - SHIFT;
    let r = k.mul_add(-LN_2_REMAINDER, k.mul_add(-std::f64::consts::LN_2, x));
    let value = polynomial(r, &FIT) * f64::from_bits(shifted.to_bits() << 52);
    if x < -300.0 { 0.0 } else { value }
}

/// ln x, for a positive normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // ln f = 2·artanh t with t = (f − 1)/(f + 1), and f from √½ to √2 keeps t² below 0.03.
    const SERIES: [f64; 10] = {
        let (mut series, mut k) = ([0.0; 10], 0);
        while k < series.len() {
            series[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        series
    };
    // An integer placed in the low bits of 2⁵² is added to it.
    const SHIFT: f64 = 4503599627370496.0;
    let (bits, one) = (x.to_bits(), 1f64.to_bits());
    let biased = bits.wrapping_add(one - FRAC_1_SQRT_2.to_bits()) >> 52;
    let fraction = f64::from_bits(bits.wrapping_add(one).wrapping_sub(biased << 52));
    let exponent = f64::from_bits(SHIFT.to_bits() | biased) - (SHIFT + 1023.0);
    let t = (fraction - 1.0) / (fraction + 1.0);
    exponent.mul_add(std::f64::consts::LN_2, t * polynomial(t * t, &SERIES))
}

/// exp(x²)·erfc(x) for x ≥ 0.
#[inline(always)]
pub fn erfcx(x: f64) -> f64 {
    // Chebyshev fit of (x + 4)·erfcx(x) in t = (x − 4)/(x + 4), good to 1e-15.
    const FIT: [f64; 22] = [
        1.0959956610004917,
        -0.9765487290808821,
        0.773208702265087,
        -0.5408538313132265,
        0.33085158788403357,
        -0.17401093724027128,
        0.07638151481492944,
        -0.02637005333530504,
        0.00611205641582098,
        -0.0002809589027232773,
        -0.00045505626172326444,
        0.0001768129723057041,
        -3.624661258673423e-6,
        -1.886125175868638e-5,
        4.674603923675233e-6,
        1.4246600917926605e-6,
        -8.223652366675742e-7,
        -7.574212784148622e-8,
        1.0670130275362857e-7,
        7.231975946692043e-10,
        -8.623492880969132e-9,
        2.84577746713224e-10,
    ];
    let inverse = (x + 4.0).recip();
    polynomial(inverse.mul_add(-8.0, 1.0), &FIT) * inverse
}

/// The hazard h = φ(u)/Φ(−u) of the standard normal law, and its derivative h·(h − u).
#[inline(always)]
pub fn hazard(u: f64) -> (f64, f64) {
    let tail = erfcx(u.abs() * FRAC_1_SQRT_2);
    let bell = exp(-0.5 * u * u);
    let above = if u < 0.0 { bell } else { 1.0 };
    let below = if u < 0.0 { 2.0 - bell * tail } else { tail };
    let h = SQRT_2_OVER_PI * above / below;
    // h − u cancels far out, where the series in 1/h² is exact to rounding.
    let small = below * below * (TAU / 4.0);
    let series = 1.0 - small * (1.0 - 4.0 * small);
    (h, if u > 200.0 { series } else { h * (h - u) })
}

/// Φ(u)·exp(u²/2), as a factor and an exponent that cannot overflow.
#[inline(always)]
pub(crate) fn scaled_normal_cdf(u: f64) -> (f64, f64) {
    let (tail, half_square) = (0.5 * erfcx(u.abs() * FRAC_1_SQRT_2), 0.5 * u * u);
    if u < 0.0 {
        (tail, 0.0)
    } else {
        (1.0 - tail * exp(-half_square), half_square)
    }
}

/// ln Φ(u), accurate in both tails.
pub fn log_normal_cdf(u: f64) -> f64 {
    // Outside a dispatch, each fused product would be a call.
    crate::simd::dispatch(
        #[inline(always)]
        || {
            let tail = 0.5 * erfcx(u.abs() * FRAC_1_SQRT_2);
            if u < 0.0 {
                tail.ln() - 0.5 * u * u
            } else {
                (-tail * exp(-0.5 * u * u)).ln_1p()
            }
        },
    )
}

/// The logarithm of the density of N(0, `variance`) at `offset`.
pub fn log_normal_density(offset: f64, variance: f64) -> f64 {
    -0.5 * (offset * offset / variance + (TAU * variance).ln())
}

/// ln Σ exp(term).
pub fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::MIN, f64::max);
    top + terms.map(|term| (term - top).exp()).sum::<f64>().ln()
}

/// `a`·exp(`log_ratio`) and `b`, both divided by the larger of the two exponentials.
#[inline(always)]
pub(crate) fn rescaled(log_ratio: f64, a: f64, b: f64) -> (f64, f64) {
    let small = exp(-log_ratio.abs());
    (
        if log_ratio < 0.0 { a * small } else { a },
        if log_ratio < 0.0 { b } else { b * small },
    )
}

/// The shares of `a`·exp(`log_ratio`) and `b` in their sum, each to full relative accuracy.
#[inline(always)]
pub fn shares(log_ratio: f64, a: f64, b: f64) -> (f64, f64) {
    let (a, b) = rescaled(log_ratio, a, b);
    let inverse = (a + b).recip();
    (a * inverse, b * inverse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in -3000..3000 {
            let x = f64::from(step) * 0.0997;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
        assert_eq!(exp(-1e300), 0.0);
        assert_eq!(exp(f64::NEG_INFINITY), 0.0);
    }

    #[test]
    fn ln_matches_the_standard_library() {
        for step in -7000..7000 {
            let x = (f64::from(step) * 0.0997).exp();
            assert!((ln(x) - x.ln()).abs() <= 1e-15 * x.ln().abs(), "{x}");
        }
    }

    #[test]
    fn the_normal_tail_matches_libm() {
        for step in -200..=200 {
            let u = f64::from(step) * 0.1;
            let tail = 0.5 * libm::erfc(u * FRAC_1_SQRT_2);
            let density = log_normal_density(u, 1.0).exp();
            assert!((hazard(u).0 * tail / density - 1.0).abs() < 1e-12, "{u}");
            assert!((log_normal_cdf(-u) - tail.ln()).abs() < 1e-12, "{u}");
        }
    }

    #[test]
    fn the_hazards_derivative_is_continuous_where_the_series_starts() {
        assert!((hazard(200.0).1 - hazard(200.0 + 1e-9).1).abs() < 1e-10);
        assert_eq!(hazard(1e12).1, 1.0);
    }
}
