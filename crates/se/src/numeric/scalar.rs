//! Integrals of one function, by the Clenshaw–Curtis rule of `quadrature`.

use std::cell::OnceCell;

use crate::{Error, Result};

/// The relative error of an integral over decades, which is about that of the tables it reads.
const TOLERANCE: f64 = 1e-8;
/// The widest piece of such an integral in ln x, within which no peak escapes the rule's first points.
const WIDEST: f64 = 3.0;
const MAX_HALVINGS: usize = 12;

/// The integral of `f` from `low` to `high`, to the absolute `tolerance`.
pub fn integrate(
    low: f64,
    high: f64,
    tolerance: f64,
    f: impl Fn(f64) -> Result<f64>,
) -> Result<f64> {
    bisect(low, high, tolerance, MAX_HALVINGS, &f)
}

/// The library never subdivides, takes a value that is not finite for 0, and carries no errors.
fn bisect(
    low: f64,
    high: f64,
    tolerance: f64,
    halvings: usize,
    f: &impl Fn(f64) -> Result<f64>,
) -> Result<f64> {
    let failure = OnceCell::new();
    let checked = |x| {
        let error = match f(x) {
            Ok(value) if value.is_finite() => return value,
            Ok(_) => Error::inaccurate("the model gave a value that is not finite"),
            Err(error) => error,
        };
        failure.get_or_init(|| error);
        0.0
    };
    let guarded = |x| failure.get().map_or_else(|| checked(x), |_| 0.0);
    let found = quadrature::clenshaw_curtis::integrate(guarded, low, high, tolerance);
    match failure.into_inner() {
        Some(error) => Err(error),
        None if found.error_estimate <= tolerance => Ok(found.integral),
        None if halvings == 0 => Err(Error::inaccurate("the integral missed its tolerance")),
        None => {
            let half = |from, to| bisect(from, to, 0.5 * tolerance, halvings - 1, f);
            Ok(half(low, low.midpoint(high))? + half(low.midpoint(high), high)?)
        }
    }
}

/// The integral of a positive function from `from` to `to`, which may be many decades apart.
pub fn integrate_decades(from: f64, to: f64, f: impl Fn(f64) -> Result<f64>) -> Result<f64> {
    let (low, high) = (from.min(to).ln(), from.max(to).ln());
    if low == high {
        return Ok(0.0);
    }
    let count = ((high - low) / WIDEST).ceil() as u32;
    let width = (high - low) / f64::from(count);
    let edge = |index| low + width * f64::from(index);
    let in_log = |t: f64| Ok(t.exp() * f(t.exp())?);
    // The library's tolerance is absolute, so the edges give the size of the integral.
    let heights: f64 = (0..=count)
        .map(|index| in_log(edge(index)))
        .sum::<Result<_>>()?;
    let tolerance = TOLERANCE * width * heights / f64::from(count + 1) + 1e-280;
    let pieces = (0..count).map(|index| integrate(edge(index), edge(index + 1), tolerance, in_log));
    Ok(pieces.sum::<Result<f64>>()?.copysign(to - from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decades_and_corners_are_integrated() {
        let area = integrate_decades(1e6, 1e-20, |x| Ok((-x).exp())).unwrap();
        assert!((area + 1.0).abs() < 1e-12, "{area}");
        let area = integrate(-1.0, 2.0, 1e-6, |x| Ok(x.abs())).unwrap();
        assert!((area - 2.5).abs() < 1e-6, "{area}");
    }

    #[test]
    fn a_failure_never_passes_for_a_number() {
        for f in [f64::sqrt, f64::recip] {
            let area = integrate(-1.0, 2.0, 1e-8, |x| Ok(f(x)));
            assert!(matches!(area, Err(Error::Inaccurate { .. })));
        }
        let stopped = integrate(0.0, 1.0, 1e-8, |_| Err(Error::Interrupted));
        assert!(matches!(stopped, Err(Error::Interrupted)));
    }
}
