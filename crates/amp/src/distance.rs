use glm_core::Field;
use glm_core::simd::{dot, squared_distance, sum_of};

/// ‖`estimate` − `x`‖², up to the global sign or phase if the model `is_blind` to it.
pub fn squared_error(estimate: &[f64], x: &[f64], field: Field, is_blind: bool) -> f64 {
    if !is_blind {
        return squared_distance(estimate, x);
    }
    if field == Field::Real {
        let sign = dot(estimate, x).signum();
        return sum_of(estimate, x, |estimate, x| (sign * estimate - x).powi(2));
    }
    let pairs = || estimate.as_chunks().0.iter().zip(x.as_chunks().0);
    let cross: f64 = pairs().map(|([a, b], [c, d])| a * d - b * c).sum();
    let (sin, cos) = cross.atan2(dot(estimate, x)).sin_cos();
    pairs()
        .map(|([a, b], [c, d])| (cos * a - sin * b - c).powi(2) + (sin * a + cos * b - d).powi(2))
        .sum()
}
