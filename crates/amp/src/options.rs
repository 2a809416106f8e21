use sc_design::Layout;

use crate::{Error, Result, Status};

/// How a solver runs. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The most iterations. The default, 1000 plus 50 for each column block, lets a slow wave cross.
    pub max_iterations: Option<usize>,
    /// A block has settled when its input moves, in mean square, by less than this share of its
    /// own uncertainty. With 0, every iteration is run on every block.
    pub tolerance: f64,
    /// Run the textbook iteration and nothing more, as state evolution describes it: no widening,
    /// damping, skipping, sign repair or random start.
    pub plain: bool,
    /// The seed of the random start, which a symmetric problem needs.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_iterations: None,
            tolerance: 1e-6,
            plain: false,
            seed: 0,
        }
    }
}

impl Options {
    /// Refuses values that make no sense.
    pub fn check(&self) -> Result<()> {
        if !(0.0..1.0).contains(&self.tolerance) {
            let tolerance = self.tolerance;
            return Err(Error::Invalid(format!(
                "the tolerance must be at least 0 and below 1, not {tolerance}"
            )));
        }
        if self.max_iterations == Some(0) {
            return Err(Error::Invalid(
                "the iteration limit must be at least 1".into(),
            ));
        }
        Ok(())
    }

    /// Whether a run that ended so was stopped by the user's own limit.
    pub(crate) fn has_cut_short(&self, status: Status) -> bool {
        status == Status::IterationLimit && (self.max_iterations.is_some() || self.tolerance == 0.0)
    }

    /// The iteration limit for a design.
    pub fn iteration_limit(&self, layout: &Layout) -> usize {
        self.max_iterations
            .unwrap_or(1000 + 50 * layout.columns().count())
    }
}
