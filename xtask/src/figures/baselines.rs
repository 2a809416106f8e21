//! Estimators for real phase retrieval, y = (Ax)², that make no use of a prior.

use scgamp::Result;
use scgamp::glm_core::simd::{dot, sum};
use scgamp::sensing::Operator;

/// Restarts of the eigenvector's Chebyshev filter, and its degree.
const RESTARTS: usize = 8;
const DEGREE: usize = 20;
const GRADIENT_STEPS: usize = 400;
/// A long first step lowers the loss too, but throws the spectral start away.
const FIRST_STEP: f64 = 1e-4;
/// Rounds of alternating minimisation, and steps of conjugate gradients in each.
const ROUNDS: usize = 50;
const CG_STEPS: usize = 6;

/// `term` of each pair of entries.
fn zipped(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(&a, &b)| term(a, b)).collect()
}

/// The top eigenvector of Aᵀ·T(y)·A, at the norm that y implies.
///
/// T(y) = (y − 1)/(y + √(2δ) − 1), for y of mean 1, is informative at every δ above ½.
pub fn spectral(a: &dyn Operator, y: &[f64]) -> Result<Vec<f64>> {
    let (delta, mean) = (a.layout().delta(), sum(y) / y.len() as f64);
    let offset = ((2.0 * delta).sqrt() - 1.0).max(0.1);
    let weights: Vec<_> = y
        .iter()
        .map(|y| (y / mean - 1.0) / (y / mean + offset))
        .collect();
    let apply = |v: &[f64]| -> Result<Vec<f64>> {
        Ok(a.adjoint(&zipped(&a.forward(v)?, &weights, |z, t| z * t))?)
    };
    let lowest = -1.1 * (1.0 + delta.sqrt().recip()).powi(2) / offset;
    let mut v = a.adjoint(&weights)?;
    for _ in 0..RESTARTS {
        // The filter damps every eigenvalue below the present Rayleigh quotient.
        let image = apply(&v)?;
        let quotient = dot(&v, &image) / dot(&v, &v);
        let (centre, radius) = (0.5 * (quotient + lowest), 0.5 * (quotient - lowest));
        let mut next = zipped(&image, &v, |image, v| (image - centre * v) / radius);
        for _ in 1..DEGREE {
            let image = zipped(&apply(&next)?, &next, |image, v| {
                (image - centre * v) / radius
            });
            v = std::mem::replace(
                &mut next,
                zipped(&image, &v, |image, before| 2.0 * image - before),
            );
        }
        let scale = (sum(y) / dot(&next, &next)).sqrt();
        v = next.iter().map(|value| scale * value).collect();
    }
    Ok(v)
}

/// Gradient descent on Σ((Ax)² − y)² from `x`, with a backtracking line search.
pub fn gradient_descent(a: &dyn Operator, y: &[f64], mut x: Vec<f64>) -> Result<Vec<f64>> {
    let loss = |z: &[f64]| sum(&zipped(z, y, |z, y| (z * z - y).powi(2)));
    let (mut z, mut step) = (a.forward(&x)?, FIRST_STEP);
    for _ in 0..GRADIENT_STEPS {
        let gradient = a.adjoint(&zipped(&z, y, |z, y| 4.0 * (z * z - y) * z))?;
        let (image, before) = (a.forward(&gradient)?, loss(&z));
        let moved = |step: f64| zipped(&z, &image, |z, image| z - step * image);
        let promised = 0.1 * dot(&gradient, &gradient);
        let mut steps = (0..40).map(|halvings| 2.0 * step * 0.5f64.powi(halvings));
        let Some(found) = steps.find(|&step| loss(&moved(step)) < before - step * promised) else {
            break;
        };
        (x, z, step) = (
            zipped(&x, &gradient, |x, slope| x - found * slope),
            moved(found),
            found,
        );
    }
    Ok(x)
}

/// From `x`, in turn takes the signs of Ax and fits x to the signed √y by least squares.
pub fn alternating_minimisation(a: &dyn Operator, y: &[f64], mut x: Vec<f64>) -> Result<Vec<f64>> {
    for _ in 0..ROUNDS {
        let mut residual =
            a.adjoint(&zipped(&a.forward(&x)?, y, |z, y| y.sqrt().copysign(z) - z))?;
        let (mut direction, mut size) = (residual.clone(), dot(&residual, &residual));
        for _ in 0..CG_STEPS {
            if size <= 1e-12 * dot(&x, &x) {
                break;
            }
            let image = a.forward(&direction)?;
            let step = size / dot(&image, &image);
            x = zipped(&x, &direction, |x, direction| x + step * direction);
            residual = zipped(&residual, &a.adjoint(&image)?, |residual, change| {
                residual - step * change
            });
            let before = std::mem::replace(&mut size, dot(&residual, &residual));
            direction = zipped(&residual, &direction, |residual, old| {
                residual + size / before * old
            });
        }
    }
    Ok(x)
}
