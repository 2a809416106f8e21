//! Predicted error against δ.

use ndarray::iter::IntoIter;
use ndarray::{Array1, Ix1};
use rayon::prelude::*;
use sc_design::Coupling;
use se::{Limits, Target, Theory};

use crate::Result;

/// An error against δ. It iterates over its points (δ, MSE).
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// Ascending.
    pub delta: Array1<f64>,
    /// The error at each δ.
    pub mse: Array1<f64>,
}

impl FromIterator<(f64, f64)> for Curve {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(points: I) -> Self {
        let mut points = Vec::from_iter(points);
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (delta, mse): (Vec<_>, Vec<_>) = points.into_iter().unzip();
        Self {
            delta: delta.into(),
            mse: mse.into(),
        }
    }
}

impl IntoIterator for Curve {
    type Item = (f64, f64);
    type IntoIter = std::iter::Zip<IntoIter<f64, Ix1>, IntoIter<f64, Ix1>>;

    fn into_iter(self) -> Self::IntoIter {
        self.delta.into_iter().zip(self.mse)
    }
}

/// The predicted curves of one model over a range of δ. They close in on each jump.
#[derive(Clone, Copy, Debug)]
pub struct Curves<'a> {
    /// The model.
    pub theory: &'a Theory,
    /// The first and the last δ.
    pub range: (f64, f64),
    /// The lowest error that is resolved; 0 gives the true limit.
    pub mse_floor: f64,
}

impl Curves<'_> {
    /// The MMSE of an iid design.
    pub fn mmse(&self) -> Result<Curve> {
        self.sample(|delta| {
            Ok(self
                .theory
                .potential(delta)?
                .landscape(self.mse_floor)?
                .minimizer)
        })
    }

    /// The error at which Bayes GAMP ends on a design.
    pub fn gamp(&self, coupling: &Coupling) -> Result<Curve> {
        let limits = Limits::reaching(
            Target::EveryBlock(self.mse_floor),
            Limits::default().max_iterations,
        );
        self.sample(|delta| {
            Ok(match coupling.base().is_iid() {
                true => {
                    self.theory
                        .potential(delta)?
                        .landscape(self.mse_floor)?
                        .amp_mse
                }
                false => self
                    .theory
                    .evolve(coupling, delta, &limits)?
                    .mse
                    .max(self.mse_floor),
            })
        })
    }

    fn sample(&self, mse: impl Fn(f64) -> Result<f64> + Sync) -> Result<Curve> {
        const INTERVALS: u32 = 60;
        const HALVINGS: usize = 6;
        let ((low, high), variance) = (self.range, self.theory.variance());
        let is_steep = |a: f64, b: f64| {
            (a - b).abs() > 0.02 * variance || a.max(b) > 10.0 * a.min(b) + 1e-9 * variance
        };
        let grid =
            (0..=INTERVALS).map(|k| low + (high - low) * f64::from(k) / f64::from(INTERVALS));
        let (mut curve, mut deltas) = (Vec::new(), grid.collect::<Vec<_>>());
        for _ in 0..=HALVINGS {
            let points: Result<Vec<_>> = deltas
                .par_iter()
                .map(|&delta| Ok((delta, mse(delta)?)))
                .collect();
            curve.extend(points?);
            curve.sort_by(|a, b| a.0.total_cmp(&b.0));
            let steep = curve
                .windows(2)
                .filter(|pair| is_steep(pair[0].1, pair[1].1));
            deltas = steep.map(|pair| 0.5 * (pair[0].0 + pair[1].0)).collect();
        }
        Ok(Curve::from_iter(curve))
    }
}
