//! One iteration of ADMM, and the Gaussian stand-in for the measurements that it fits.

use glm_core::{Channel, Level};

use super::linear::Linear;
use crate::Result;
use crate::vector::{blend, mean};

/// The over-relaxation, which about halves the iterations needed.
pub(super) const RELAXATION: f64 = 1.6;
/// The share that is taken of a new stand-in.
const DAMPING: f64 = 0.7;

/// The state of the iteration.
#[derive(Clone)]
pub(super) struct Iterate {
    /// The result of the linear step, and its product with the matrix.
    pub x: Vec<f64>,
    pub z: Vec<f64>,
    /// The result of the denoiser, and what it took away.
    pub clean: Vec<f64>,
    pub removed: Vec<f64>,
    /// The last move of the linear step, from which the next one starts.
    pub shift: Vec<f64>,
    /// z plus Gaussian noise: y itself, or what stands in for it.
    pub target: Vec<f64>,
    /// The variance of that noise in each number.
    pub noise: f64,
}

impl Iterate {
    pub fn new(linear: &Linear<'_>, x: Vec<f64>) -> Result<Self> {
        let (z, zeros) = (linear.forward(&x)?, vec![0.0; x.len()]);
        Ok(Self {
            clean: x.clone(),
            x,
            target: z.clone(),
            z,
            removed: zeros.clone(),
            shift: zeros,
            noise: f64::INFINITY,
        })
    }

    /// Fits the target, and then applies `denoise` to a noisy picture and the last clean one.
    pub fn step(
        &mut self,
        linear: &Linear<'_>,
        deviation: f64,
        relaxation: f64,
        denoise: impl FnOnce(&[f64], &[f64]) -> Result<Vec<f64>>,
    ) -> Result<()> {
        let mut near = self.clean.clone();
        blend(&mut near, 1.0, &self.removed, -1.0);
        [self.x, self.z] = linear.fit(
            &self.target,
            &near,
            self.noise / deviation.powi(2),
            &mut self.shift,
        )?;
        let noisy = &mut self.removed;
        blend(noisy, 1.0, &self.x, relaxation);
        blend(noisy, 1.0, &self.clean, 1.0 - relaxation);
        self.clean = denoise(noisy, &self.clean)?;
        blend(noisy, 1.0, &self.clean, -1.0);
        Ok(())
    }

    /// Makes the target what g_out says of `y`, if each number of z is predicted with the variance `tau`.
    /// Returns those predictions.
    pub fn observe(
        &mut self,
        linear: &Linear<'_>,
        channel: &dyn Channel,
        y: &[f64],
        tau: f64,
    ) -> Result<Vec<f64>> {
        let width = linear.field.width();
        let mut p = linear.residual(&self.target, &self.z);
        blend(&mut p, -tau / self.noise, &self.z, 1.0);
        let (mut s, mut slopes, whole) =
            (p.clone(), vec![0.0; p.len() / width], tau * width as f64);
        channel.scores(&p, y, Level::Uniform(whole), &mut s, &mut slopes)?;
        // The share of τ that y takes away. Counting negative slopes, or more than half, would lengthen the
        // step past what is stable.
        slopes
            .iter_mut()
            .for_each(|slope| *slope = (*slope * whole).clamp(0.0, 1.0));
        let told = mean(&slopes).clamp(1e-9, 0.5);
        let (noise, take) = (
            tau * (told.recip() - 1.0),
            if self.noise.is_finite() { DAMPING } else { 1.0 },
        );
        blend(&mut s, whole / told, &p, 1.0);
        blend(&mut self.target, 1.0 - take, &s, take);
        self.noise = noise;
        Ok(p)
    }

    /// Forgets what the measurements and the denoiser have pulled the picture by.
    pub fn release(&mut self) {
        self.removed.fill(0.0);
        self.shift.fill(0.0);
    }

    /// Multiplies the picture by a factor.
    pub fn rescale(&mut self, factor: f64) {
        for values in [&mut self.x, &mut self.z, &mut self.clean, &mut self.target] {
            values.iter_mut().for_each(|value| *value *= factor);
        }
    }
}
