//! The posterior along the axes: y = R·x + noise, where x is a Gaussian spike in every entry, plus a
//! Gaussian slab in the active ones.
//!
//! The spike only colours the noise. Given the active entries, their slabs and the noise's size are
//! integrated out too, which leaves two ratios to sample.

use std::sync::Arc;

use faer::linalg::solvers::Llt;
use faer::{Mat, Side};
use glm_core::simd::{dot, sum_of};
use glm_core::special::ln;

use super::axes::Axes;
use crate::Result;
use crate::dense::{apply, product};
use crate::vector::energy;

/// The least misfit, as a share of y's energy. Below it rounding would rule.
const LEAST_MISFIT: f64 = 1e-12;
/// The prior on the slab's variance falls away below this many times that of an entry's least-squares
/// error. An effect that the data could not show belongs to the spike.
const DETECTABLE: f64 = 4.0;

/// The variances of the spike and of the slab, over that of the noise.
#[derive(Clone, Copy)]
pub(super) struct Ratios {
    pub spike: f64,
    pub slab: f64,
}

pub(super) struct Target<'a> {
    pub axes: Arc<Axes<'a>>,
    pub y: Vec<f64>,
    /// The energy of y, and of its part that no x can explain.
    pub energy: f64,
    pub rest: f64,
    /// The measurements that carry noise of their own.
    pub freedom: f64,
    /// `None` samples it.
    pub noise: Option<f64>,
    /// The spike's ratio at which it gives z the noise's variance.
    pub unit: f64,
}

/// The active columns under the noise that one spike colours.
pub(super) struct Coloured {
    gram: Mat<f64>,
    pulls: Vec<f64>,
    energy: f64,
    log_determinant: f64,
    /// The mean precision with which y sees an entry.
    pub clarity: f64,
}

/// The law of the active entries' slabs.
pub(super) struct Slabs {
    /// Of their precision, over the noise's.
    pub factor: Llt<f64>,
    /// L⁻¹ times their pulls.
    pub pulls: Mat<f64>,
    pub misfit: f64,
    /// The log density of the logarithms of the ratios.
    pub score: f64,
}

impl<'a> Target<'a> {
    /// For one value in each row, with the noise sampled. `count` is their number, with every copy.
    pub fn new(axes: Arc<Axes<'a>>, values: &[f64], count: f64) -> Result<Self> {
        let whitened = axes.whiten(values);
        let (y, total) = (axes.project(&whitened)?, energy(&whitened));
        Ok(Self {
            rest: (total - energy(&y)).max(0.0),
            energy: total,
            freedom: (count - f64::from(axes.intercept_variance > 0.0)).max(1.0),
            noise: None,
            unit: count
                / axes
                    .values
                    .iter()
                    .sum::<f64>()
                    .max(f64::MIN_POSITIVE.sqrt()),
            y,
            axes,
        })
    }

    /// The least variance of the noise.
    pub fn least_noise(&self) -> f64 {
        (LEAST_MISFIT * self.energy / self.freedom).max(1e-24)
    }

    pub fn colour(&self, active: &[usize], spike: f64) -> Coloured {
        let (axes, values) = (&self.axes, &self.axes.values);
        let precisions = Vec::from_iter(values.iter().map(|value| (1.0 + spike * value).recip()));
        let roots = Vec::from_iter(precisions.iter().map(|precision| precision.sqrt()));
        let mut columns = Mat::zeros(values.len(), active.len());
        for (place, &index) in active.iter().enumerate() {
            let entries = axes.column(index).iter().zip(&roots);
            (columns.col_as_slice_mut(place).iter_mut().zip(entries))
                .for_each(|(out, (&entry, root))| *out = f64::from(entry) * root);
        }
        let y = Vec::from_iter(self.y.iter().zip(&roots).map(|(y, root)| y * root));
        Coloured {
            gram: product(columns.transpose(), columns.as_ref()),
            pulls: apply(columns.transpose(), &y),
            energy: dot(&y, &y) + self.rest,
            log_determinant: -sum_of(
                &precisions,
                &precisions,
                #[inline(always)]
                |precision, _| ln(precision),
            ),
            clarity: (dot(values, &precisions) / axes.gains.len() as f64).max(1e-30),
        }
    }

    /// `None` where rounding would rule.
    pub fn slabs(&self, coloured: &Coloured, Ratios { spike, slab }: Ratios) -> Option<Slabs> {
        let (count, largest) = (
            coloured.pulls.len(),
            self.axes.values.first().unwrap_or(&0.0),
        );
        if spike * largest > LEAST_MISFIT.recip() || slab * coloured.clarity > LEAST_MISFIT.recip()
        {
            return None;
        }
        let mut precision = coloured.gram.clone();
        (0..count).for_each(|place| precision[(place, place)] += slab.recip());
        let factor = precision.llt(Side::Lower).ok()?;
        let mut pulls = Mat::from_fn(count, 1, |place, _| coloured.pulls[place]);
        factor.L().solve_lower_triangular_in_place(pulls.as_mut());
        let floor = self.least_noise() * self.freedom;
        let misfit = (coloured.energy - energy(pulls.col_as_slice(0))).max(0.0) + floor;
        let volume: f64 = (0..count)
            .map(|place| (slab * factor.L()[(place, place)].powi(2)).ln())
            .sum();
        let deviance = self
            .noise
            .map_or(self.freedom * misfit.ln(), |noise| misfit / noise);
        // The spike's deviation is half a Cauchy variable, and the slab's variance an inverse gamma one.
        let (share, strength) = (spike / self.unit, slab * coloured.clarity);
        let prior = 0.5 * (share / strength).ln() - share.ln_1p() - DETECTABLE / strength;
        let score = prior - 0.5 * (deviance + volume + coloured.log_determinant);
        score.is_finite().then_some(Slabs {
            factor,
            pulls,
            misfit,
            score,
        })
    }

    /// The likeliest ratios with no active entry, and their score.
    pub fn densest(&self) -> (Ratios, f64) {
        let tried = (-8..56).map(|step| {
            let spike = self.unit * (0.5 * f64::from(step)).exp();
            let coloured = self.colour(&[], spike);
            let ratios = Ratios {
                spike,
                slab: 2.0 * DETECTABLE / coloured.clarity,
            };
            (
                ratios,
                self.slabs(&coloured, ratios)
                    .map_or(f64::MIN, |slabs| slabs.score),
            )
        });
        tried
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
            .expect("the grid is not empty")
    }
}
