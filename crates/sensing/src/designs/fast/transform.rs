use glm_core::Field;

/// A unitary transform of one length.
pub(crate) trait Transform<T>: Send + Sync {
    const FIELD: Field = Field::Real;

    fn plan(length: usize, seed: u64) -> Self;

    fn scratch_length(&self) -> usize {
        0
    }

    fn apply(&self, values: &mut [T], scratch: &mut [T]);

    fn invert(&self, values: &mut [T], scratch: &mut [T]);
}
