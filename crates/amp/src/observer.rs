use std::ops::ControlFlow;

use glm_core::Values;
use ndarray::Array1;

/// A run between two iterations.
pub trait Snapshot {
    /// The iterations of this attempt so far.
    fn iterations(&self) -> usize;

    /// The current x̂, in the user's order; its coefficients if there is a basis.
    fn estimate(&self) -> Values<'static>;

    /// The estimated MSE of each column block.
    fn block_mse(&self) -> Array1<f64>;

    /// The estimated MSE of the whole signal.
    fn estimated_mse(&self) -> f64;
}

/// Sees a run before its first iteration and after each one, and may interrupt it. Of several y it
/// sees one at a time. It sees the start again and again during any long work that comes first.
pub type Observer<'a> = dyn FnMut(&dyn Snapshot) -> ControlFlow<()> + 'a;
