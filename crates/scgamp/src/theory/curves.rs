//! Predicted error against δ.

use rayon::prelude::*;
use sc_design::Coupling;
use se::{Limits, Target, Theory};

use crate::Result;

/// Points (δ, MSE).
pub type Curve = Vec<(f64, f64)>;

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
        let (mut curve, mut deltas) = (Curve::new(), grid.collect::<Vec<_>>());
        for _ in 0..=HALVINGS {
            let points: Result<Curve> = deltas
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
        Ok(curve)
    }
}
