use glm_core::Values;
use glm_core::simd::{dot, sum_of};
use ndarray_linalg::{InnerProduct, Norm};

/// ‖`estimate` − `x`‖²/n, up to the global sign or phase if the model `is_blind` to it.
pub fn mean_squared_error<'a>(
    estimate: impl Into<Values<'a>>,
    x: impl Into<Values<'a>>,
    is_blind: bool,
) -> f64 {
    let (estimate, x) = (estimate.into(), x.into());
    let total = if let (Values::Real(_), Values::Real(_)) = (&estimate, &x) {
        let (estimate, x) = (estimate.numbers(), x.numbers());
        let sign = if is_blind {
            dot(&estimate, &x).signum()
        } else {
            1.0
        };
        sum_of(&estimate, &x, |estimate, x| (sign * estimate - x).powi(2))
    } else {
        let (estimate, x) = (estimate.complex(), x.complex());
        let angle = if is_blind {
            estimate.inner(&x).arg()
        } else {
            0.0
        };
        (&estimate * glm_core::Complex64::cis(angle) - x)
            .norm_l2()
            .powi(2)
    };
    total / x.shape()[0] as f64
}
