use ndarray::{Array1, ArrayView1};
use se::Theory;
use serde::Serialize;

use super::nested;
use crate::Result;

/// The potential at one δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PotentialCurve {
    /// Measurements for each unknown.
    pub delta: f64,
    /// The errors at which the potential is given.
    #[serde(serialize_with = "nested::vector")]
    pub x: Array1<f64>,
    /// U(x) − U(Var X) at each of them.
    #[serde(serialize_with = "nested::vector")]
    pub u: Array1<f64>,
    /// Where U′ = 0, ascending.
    #[serde(serialize_with = "nested::vector")]
    pub stationary_points: Array1<f64>,
    /// U − U(Var X) at each stationary point.
    #[serde(serialize_with = "nested::vector")]
    pub stationary_values: Array1<f64>,
    /// The global minimiser, which is the MMSE.
    pub minimizer: f64,
    /// U − U(Var X) there.
    pub minimum: f64,
    /// Where iid GAMP ends.
    pub amp_mse: f64,
}

/// The potential at the errors `x`, or on a grid that shows its shape.
///
/// The stationary points and the minimiser are sought from `mse_floor` to Var X.
pub fn potential(
    theory: &Theory,
    delta: f64,
    x: Option<ArrayView1<'_, f64>>,
    mse_floor: f64,
) -> Result<PotentialCurve> {
    let potential = theory.potential(delta)?;
    let landscape = potential.landscape(mse_floor)?;
    let variance = theory.variance();
    let x = x.map(|x| x.to_owned()).unwrap_or_else(|| {
        let least = landscape
            .stationary_points
            .first()
            .map_or(variance, |x| x / 10.0);
        let lowest = if mse_floor > 0.0 {
            mse_floor
        } else {
            least.clamp(1e-12 * variance, 1e-4 * variance)
        };
        grid(lowest, variance)
    });
    let values = |x: &Array1<f64>| {
        x.iter()
            .map(|&x| potential.at(x))
            .collect::<se::Result<Array1<_>>>()
    };
    Ok(PotentialCurve {
        delta,
        u: values(&x)?,
        x,
        stationary_values: values(&landscape.stationary_points)?,
        stationary_points: landscape.stationary_points,
        minimizer: landscape.minimizer,
        minimum: potential.at(landscape.minimizer)?,
        amp_mse: landscape.amp_mse,
    })
}

/// Steps of a tenth of x, up to a hundredth of Var X, so that both kinds of axis show a smooth curve.
fn grid(lowest: f64, variance: f64) -> Array1<f64> {
    let steps = std::iter::successors(Some(lowest), |x| Some(x + (0.1 * x).min(0.01 * variance)));
    steps
        .take_while(|&x| x < variance)
        .chain([variance])
        .collect()
}
