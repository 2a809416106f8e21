//! Adaptive Gauss–Kronrod integration of several functions at once.
//!
//! One costly call of a model gives all of them, and `quadrature` takes only one function at a time.

use super::trapezoid::Focus;
use crate::{Error, Result};

/// The 21-point rule from one end to the middle: node, Kronrod weight, 10-point Gauss weight.
const RULE: [[f64; 3]; 11] = [
    [0.9956571630258081, 0.011694638867371874, 0.0],
    [
        0.9739065285171717,
        0.032558162307964725,
        0.06667134430868814,
    ],
    [0.9301574913557082, 0.054755896574351995, 0.0],
    [0.8650633666889845, 0.07503967481091996, 0.1494513491505806],
    [0.7808177265864169, 0.0931254545836976, 0.0],
    [0.6794095682990244, 0.10938715880229764, 0.21908636251598204],
    [0.5627571346686047, 0.12349197626206584, 0.0],
    [0.4333953941292472, 0.13470921731147334, 0.26926671930999635],
    [0.2943928627014602, 0.14277593857706009, 0.0],
    [
        0.14887433898163122,
        0.14773910490133849,
        0.29552422471475287,
    ],
    [0.0, 0.1494455540029169, 0.0],
];
const NODES: usize = 21;
const MAX_ROUNDS: usize = 60;
const MAX_EXTRA_PANELS: usize = 600;

/// The error allowed in each integral: `relative`·∫|f| + `absolute`.
///
/// It bounds the error of the Gauss rule. The Kronrod value that is returned is far closer.
#[derive(Clone, Copy)]
pub struct Tolerance<const N: usize> {
    pub relative: f64,
    pub absolute: [f64; N],
}

impl<const N: usize> Tolerance<N> {
    pub fn relative(relative: f64) -> Self {
        Self {
            relative,
            absolute: [1e-280; N],
        }
    }
}

/// One interval of a finished integral.
pub struct Panel<const N: usize> {
    ends: (f64, f64),
    /// Each node, with the integrands there times its weight.
    pub terms: [(f64, [f64; N]); NODES],
    error: [f64; N],
    size: [f64; N],
}

impl<const N: usize> Panel<N> {
    fn new(low: f64, high: f64, f: &mut impl FnMut(f64) -> Result<[f64; N]>) -> Result<Self> {
        let (middle, half) = (0.5 * (low + high), 0.5 * (high - low));
        let mut terms = [(0.0, [0.0; N]); NODES];
        let (mut error, mut size) = ([0.0; N], [0.0; N]);
        for (index, term) in terms.iter_mut().enumerate() {
            let [node, kronrod, gauss] = RULE[index.min(NODES - 1 - index)];
            let x = middle + half * if index < NODES / 2 { -node } else { node };
            let values = f(x)?;
            for k in 0..N {
                error[k] += half * (kronrod - gauss) * values[k];
                size[k] += half * kronrod * values[k].abs();
            }
            *term = (x, values.map(|value| half * kronrod * value));
        }
        if !size.iter().all(|size| size.is_finite()) {
            return Err(Error::inaccurate(
                "the model gave a value that is not finite",
            ));
        }
        Ok(Self {
            ends: (low, high),
            terms,
            error: error.map(f64::abs),
            size,
        })
    }
}

/// Bisects the intervals between the ascending `edges` until the integral meets its tolerance.
pub fn refine<const N: usize>(
    edges: &[f64],
    tolerance: Tolerance<N>,
    mut f: impl FnMut(f64) -> Result<[f64; N]>,
) -> Result<Vec<Panel<N>>> {
    let mut panels = Vec::with_capacity(2 * edges.len());
    for pair in edges.windows(2).filter(|pair| pair[0] < pair[1]) {
        panels.push(Panel::new(pair[0], pair[1], &mut f)?);
    }
    for _ in 0..MAX_ROUNDS {
        let allowed: [f64; N] = std::array::from_fn(|k| {
            let size: f64 = panels.iter().map(|panel| panel.size[k]).sum();
            tolerance.relative * size + tolerance.absolute[k]
        });
        if (0..N).all(|k| panels.iter().map(|panel| panel.error[k]).sum::<f64>() <= allowed[k]) {
            return Ok(panels);
        }
        let count = panels.len();
        if count > 4 * edges.len() + MAX_EXTRA_PANELS {
            break;
        }
        for index in 0..count {
            if (0..N).any(|k| panels[index].error[k] * count as f64 > allowed[k]) {
                let (low, high) = panels[index].ends;
                panels[index] = Panel::new(low, 0.5 * (low + high), &mut f)?;
                panels.push(Panel::new(0.5 * (low + high), high, &mut f)?);
            }
        }
    }
    Err(Error::inaccurate(format!(
        "the integral missed its tolerance of {:.0e}",
        tolerance.relative
    )))
}

/// The integrals of `f` from the first of the ascending `edges` to the last.
pub fn integrate<const N: usize>(
    edges: &[f64],
    tolerance: Tolerance<N>,
    f: impl FnMut(f64) -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let panels = refine(edges, tolerance, f)?;
    let terms = || panels.iter().flat_map(|panel| &panel.terms);
    Ok(std::array::from_fn(|k| terms().map(|term| term.1[k]).sum()))
}

/// Where a density lives, and how much probability it must hold.
pub struct Support {
    /// Ascending points that roughly cover it.
    pub edges: Vec<f64>,
    /// The density is 0 below this.
    pub lowest: f64,
    pub mass: f64,
    /// Where it is sharpest, if every integrand is likely to be smooth on the whole line.
    pub focus: Option<Focus>,
}

/// Integrals against a density, which is the first value of `f` and a factor of the others.
///
/// The tails are followed until they vanish. A peak that the rule missed shows in the total mass.
pub fn expect<const N: usize>(
    support: Support,
    tolerance: Tolerance<N>,
    mut f: impl FnMut(f64) -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let mut edges = support.edges;
    let span = edges[edges.len() - 1] - edges[0];
    for direction in [1.0, -1.0] {
        let (mut end, mut step) = (edges[edges.len() - 1], span / 8.0);
        while (direction > 0.0 || end > support.lowest) && f(end)?[0] * step > 1e-13 {
            end = (end + direction * step).max(support.lowest);
            edges.push(end);
            step *= 2.0;
        }
        edges.reverse();
    }
    if let Some(focus) = support.focus {
        let ends = [edges[0], edges[edges.len() - 1]];
        if let Some(totals) = focus.expect(ends, support.mass, tolerance, &mut f)? {
            return Ok(totals);
        }
    }
    let mut mass = 0.0;
    for _ in 0..3 {
        let totals = integrate(&edges, tolerance, &mut f)?;
        mass = totals[0];
        if (mass - support.mass).abs() <= 10.0 * tolerance.relative {
            return Ok(totals);
        }
        // Thirds put new edges where bisection had none.
        let thirds =
            |pair: &[f64]| [0.0, 1.0, 2.0].map(|k| pair[0] + k * (pair[1] - pair[0]) / 3.0);
        let last = edges[edges.len() - 1];
        edges = edges.windows(2).flat_map(thirds).chain([last]).collect();
    }
    Err(Error::inaccurate(format!(
        "the model's probabilities sum to {}, not 1",
        1.0 + mass - support.mass
    )))
}

/// Ascending edges from landmarks, each a position and the width of what lies there. A landmark
/// within its own width of the edge before it is left out, unless it is the last of a cluster.
pub fn edges_from(mut landmarks: Vec<(f64, f64)>) -> Vec<f64> {
    landmarks.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut edges: Vec<f64> = Vec::with_capacity(landmarks.len());
    for (index, &(position, width)) in landmarks.iter().enumerate() {
        let ends_cluster = landmarks
            .get(index + 1)
            .is_none_or(|next| next.0 - position > 20.0 * width);
        if edges
            .last()
            .is_none_or(|&last| position - last > width || ends_cluster && position > last)
        {
            edges.push(position);
        }
    }
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_panel_is_exact_for_polynomials() {
        let panel = Panel::new(0.0, 1.0, &mut |x: f64| Ok([x.powi(19), x.powi(30)])).unwrap();
        let total: f64 = panel.terms.iter().map(|term| term.1[1]).sum();
        assert!(panel.error[0] < 1e-15 && (total * 31.0 - 1.0).abs() < 1e-14);
    }

    #[test]
    fn a_divergent_integral_is_an_error() {
        let pole = integrate(&[0.0, 1.0], Tolerance::relative(1e-8), |x| Ok([x.recip()]));
        assert!(matches!(pole, Err(Error::Inaccurate { .. })));
    }
}
