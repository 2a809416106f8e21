//! The linear step: the picture near a given one that fits the measurements.

use glm_core::Field;
use sensing::{Matrix, Products};

use crate::Result;
use crate::vector::{blend, dot, energy};

/// Conjugate gradients have finished when this share of the first gradient's energy is left.
const EXACT: f64 = 1e-20;
/// They stop sooner, at a step with this share of the longest one's energy, since the next call goes on from there.
const SHORT: f64 = 3e-3;
const MOST_STEPS: usize = 6;
/// The measurements that are held out for a while: enough to tell an error to about 8%, but at most
/// one in this many.
const HELD: usize = 320;
const HELD_SPACING: usize = 12;

/// A matrix as a real map between slices of numbers.
pub(super) struct Linear<'a> {
    pub matrix: &'a Matrix<'a>,
    /// Whether z is real or complex.
    pub field: Field,
    /// The measurements that are left out of the fit.
    pub held: Vec<usize>,
}

impl Linear<'_> {
    /// The numbers in z, and in x.
    pub fn numbers(&self) -> [usize; 2] {
        self.matrix
            .shape()
            .map(|side| side * self.matrix.field().width())
    }

    /// A row's `colours` are held out together, since each would betray the others' error.
    pub fn hold_out(&mut self, colours: usize) {
        let m = self.numbers()[0] / self.field.width() / colours;
        // Such a step shares no factor with the usual widths.
        let step = ((m / HELD).max(HELD_SPACING)..)
            .find(|step| step % 2 == 1 && step % 3 != 0)
            .unwrap_or(m);
        self.held = (0..m)
            .step_by(step)
            .skip(1)
            .flat_map(|row| row * colours..(row + 1) * colours)
            .collect();
    }

    pub fn forward(&self, x: &[f64]) -> Result<Vec<f64>> {
        let mut z = vec![0.0; self.numbers()[0]];
        self.matrix.forward(x, &mut z)?;
        Ok(z)
    }

    pub fn adjoint(&self, s: &[f64]) -> Result<Vec<f64>> {
        let mut r = vec![0.0; self.numbers()[1]];
        self.matrix.adjoint(s, &mut r)?;
        Ok(r)
    }

    /// y − z, with 0 for what is held out.
    pub fn residual(&self, y: &[f64], z: &[f64]) -> Vec<f64> {
        let mut residual = y.to_vec();
        blend(&mut residual, 1.0, z, -1.0);
        for &row in &self.held {
            residual[self.field.span(row..row + 1)].fill(0.0);
        }
        residual
    }

    /// Moves `shift` towards the d that minimises ‖y − A(`near` + d)‖² + `ridge`·‖d‖². Returns
    /// x = `near` + d, and Ax.
    pub fn fit(
        &self,
        y: &[f64],
        near: &[f64],
        ridge: f64,
        shift: &mut [f64],
    ) -> Result<[Vec<f64>; 2]> {
        let shifted = |shift: &[f64]| {
            Vec::from_iter(near.iter().zip(shift).map(|(near, shift)| near + shift))
        };
        let mut z = self.forward(&shifted(shift))?;
        let (mut direction, mut before, mut first) = (vec![0.0; near.len()], f64::INFINITY, None);
        let mut longest = 0f64;
        for _ in 0..MOST_STEPS {
            let mut gradient = self.adjoint(&self.residual(y, &z))?;
            blend(&mut gradient, 1.0, shift, -ridge);
            let left = energy(&gradient);
            if left <= EXACT * *first.get_or_insert(left) {
                break;
            }
            let exact = self.matrix.ridge_inverse(ridge, &gradient);
            let descent = exact.as_ref().unwrap_or(&gradient);
            let slope = dot(descent, &gradient);
            blend(&mut direction, slope / before, descent, 1.0);
            let image = self.forward(&direction)?;
            let held = self
                .held
                .iter()
                .flat_map(|&row| &image[self.field.span(row..row + 1)]);
            let seen = (energy(&image) - held.map(|value| value * value).sum::<f64>()).max(0.0);
            let size = energy(&direction);
            let length = dot(&direction, &gradient) / (seen + ridge * size);
            blend(shift, 1.0, &direction, length);
            blend(&mut z, 1.0, &image, length);
            before = slope;
            longest = longest.max(length * length * size);
            if exact.is_some() && self.held.is_empty() || length * length * size < SHORT * longest {
                break;
            }
        }
        Ok([shifted(shift), z])
    }
}
