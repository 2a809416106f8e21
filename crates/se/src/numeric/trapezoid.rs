//! The trapezoid rule, which for a smooth density needs a fraction of the points of Gauss–Kronrod panels.
//!
//! Its points are evenly spaced in t, where x = centre + 3·width·sinh t. Halving their spacing keeps every
//! point, and about squares the error.

use super::integral::Tolerance;
use crate::Result;

const STRETCH: f64 = 3.0;
const FIRST_SPACING: f64 = 0.3;
const HALVINGS: usize = 3;
/// The last halving may change an integral by this many times its tolerance.
const CHANGE: f64 = 30.0;
/// The mass is known, and must be met to this share of the tolerance. That shows up a kink or a missed peak.
const MASS_ERROR: f64 = 0.01;

/// The place and the width of a density's sharpest part.
#[derive(Clone, Copy)]
pub struct Focus {
    pub centre: f64,
    pub width: f64,
}

impl Focus {
    /// Integrals against a density, which is the first value of `f` and holds its `mass` between the `ends`.
    /// `None` if they do not settle.
    pub fn expect<const N: usize>(
        self,
        ends: [f64; 2],
        mass: f64,
        tolerance: Tolerance<N>,
        mut f: impl FnMut(f64) -> Result<[f64; N]>,
    ) -> Result<Option<[f64; N]>> {
        let scale = STRETCH * self.width;
        let [low, high] = ends.map(|end| ((end - self.centre) / scale).asinh());
        if !(high - low).is_finite() {
            return Ok(None);
        }
        let (mut spacing, mut totals) = (FIRST_SPACING, [0.0; N]);
        for halvings in 0..=HALVINGS {
            let before = totals;
            totals = totals.map(|total| 0.5 * total);
            let places = (low / spacing).ceil() as i32..=(high / spacing).floor() as i32;
            for place in places.filter(|place| halvings == 0 || place % 2 != 0) {
                let sinh = (f64::from(place) * spacing).sinh();
                let weight = spacing * scale * (1.0 + sinh * sinh).sqrt();
                let values = f(self.centre + scale * sinh)?;
                totals = std::array::from_fn(|k| totals[k] + weight * values[k]);
            }
            let has_settled = |k: usize| {
                let allowed = tolerance.relative * totals[k].abs() + tolerance.absolute[k];
                (totals[k] - before[k]).abs() <= CHANGE * allowed
            };
            if (totals[0] - mass).abs() <= MASS_ERROR * tolerance.relative
                && (0..N).all(has_settled)
            {
                return Ok(Some(totals));
            }
            spacing /= 2.0;
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use glm_core::special::log_normal_density;

    use super::*;

    fn mass_and_square(density: impl Fn(f64) -> f64) -> Option<[f64; 2]> {
        let (focus, tolerance) = (
            Focus {
                centre: 0.0,
                width: 0.1,
            },
            Tolerance::relative(1e-7),
        );
        let terms = |x: f64| Ok([1.0, x * x].map(|value| value * density(x)));
        focus.expect([-40.0, 40.0], 1.0, tolerance, terms).unwrap()
    }

    #[test]
    fn a_narrow_peak_on_a_wide_one_is_met() {
        let bell = |x, variance| 0.5 * log_normal_density(x, variance).exp();
        let [_, square] = mass_and_square(|x| bell(x, 0.01) + bell(x - 1.0, 9.0)).unwrap();
        assert!((square / 5.005 - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_kink_is_left_to_the_panels() {
        assert_eq!(mass_and_square(|x| 0.5 * (-(x - 0.3).abs()).exp()), None);
    }
}
