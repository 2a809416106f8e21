use sc_design::Layout;

use crate::Ensemble;
use crate::kernels::stream::{Purpose, Stream};

/// Everything that defines one sensing matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The base matrix and the block sizes.
    pub layout: Layout,
    /// The law of the blocks.
    pub ensemble: Ensemble,
    /// The seed of every random choice.
    pub seed: u64,
    /// The basis whose coefficients are measured in place of the signal itself. The
    /// [`operator`](Self::operator) acts on those coefficients.
    pub basis: Option<crate::Basis>,
}

impl Design {
    /// Deals the unknowns to the column blocks at random, since a real signal differs from one
    /// part to the next. Sections are all alike, and stay in order.
    pub(crate) fn column_order(&self) -> Option<Vec<u32>> {
        let n = self.layout.n();
        (self.layout.columns().count() > 1 && self.layout.section() == 1)
            .then(|| Stream::new(self.seed, Purpose::ColumnOrder, 0).choose(n, n))
    }
}
