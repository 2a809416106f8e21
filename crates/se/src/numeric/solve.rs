//! Searches along one variable.

use crate::Result;

/// A zero of `f` between two points at which it differs in sign, to `width`.
pub fn root(
    (mut a, mut b): (f64, f64),
    width: f64,
    mut f: impl FnMut(f64) -> Result<f64>,
) -> Result<f64> {
    let (mut at_a, mut at_b) = (f(a)?, f(b)?);
    // The Illinois rule, with a bisection every fourth step to bound the worst case.
    for step in 1..400 {
        if (a - b).abs() <= width || at_b == 0.0 {
            break;
        }
        let share = at_b / (at_b - at_a);
        let is_useful = step % 4 != 0 && share > 0.0 && share < 1.0;
        let x = b + (a - b) * if is_useful { share } else { 0.5 };
        let at_x = f(x)?;
        if (at_x > 0.0) == (at_b > 0.0) {
            at_a *= 0.5;
        } else {
            (a, at_a) = (b, at_b);
        }
        (b, at_b) = (x, at_x);
    }
    Ok(b)
}

/// The position and value of the one maximum of `f` between two points, by golden sections.
pub fn maximum(
    (mut a, mut b): (f64, f64),
    mut f: impl FnMut(f64) -> Result<f64>,
) -> Result<(f64, f64)> {
    const SECTION: f64 = 0.381_966_011_250_105;
    let mut best = a + SECTION * (b - a);
    let mut top = f(best)?;
    // The best point is always the one nearer to `a`.
    for _ in 0..30 {
        let x = best + SECTION * (b - best);
        let value = f(x)?;
        if value > top {
            (a, best, top) = (best, x, value);
        } else {
            (a, b) = (x, a);
        }
    }
    Ok((best, top))
}

/// The least x up to `high` at which `holds`, from above and to the relative `width`.
///
/// It must hold at `high`, and from the answer upwards.
pub fn least(high: f64, width: f64, mut holds: impl FnMut(f64) -> Result<bool>) -> Result<f64> {
    let pace = |x| Ok(holds(x)?.then_some(f64::INFINITY));
    least_by_pace((high, f64::INFINITY), width, pace)
}

/// [`least`] for a test that costs the most near the answer. Where it holds it gives a `pace`, which falls
/// smoothly towards 1, below which it fails. The search starts from a point with its pace.
///
/// Secants then lead to the answer from above, and spare most of the slow failures of a bisection.
pub fn least_by_pace(
    (mut high, mut last): (f64, f64),
    width: f64,
    mut pace: impl FnMut(f64) -> Result<Option<f64>>,
) -> Result<f64> {
    /// Above this pace the test is cheap, and its pace too coarse to follow.
    const BRISK: f64 = 100.0;
    let (mut low, smallest, mut secant) = (0.0, 1e-6 * high, None::<f64>);
    while high - secant.map_or(low, |root| root.max(low)) > width * high && high > smallest {
        let guided = secant.map(|root| root * (1.0 + 0.5 * width));
        let next = guided
            .filter(|&next| next > low)
            .unwrap_or(0.5 * (low + high));
        let Some(found) = pace(next)? else {
            (low, secant) = (next, None);
            continue;
        };
        let root = next - (found - 1.0) * (high - next) / (last - found);
        secant = (found < last && found < BRISK && root > low).then_some(root);
        (high, last) = (next, found);
    }
    Ok(high)
}
