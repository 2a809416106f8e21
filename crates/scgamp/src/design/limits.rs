//! What a lab can pipette.

use sensing::{Design, Ensemble};

use super::pooling::plan;
use crate::{Error, Result};

/// With only the size of the pools limited, a sample is split no more than this.
const USUAL_SPLITS: usize = 8;

/// The limits on a plan of pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolLimits {
    /// The most samples in one pool.
    pub max_pool_size: Option<usize>,
    /// The most pools that one sample joins.
    pub max_splits: Option<usize>,
}

impl PoolLimits {
    pub(super) fn are_set(self) -> bool {
        self != Self::default()
    }

    pub(super) fn check(self) -> Result<()> {
        match [self.max_pool_size, self.max_splits].contains(&Some(0)) {
            true => Err(Error::Invalid(
                "the limits on the pool size and the splits must be at least 1".into(),
            )),
            false => Ok(()),
        }
    }

    /// The most splits of `n` samples among `m` pools of even size.
    pub(super) fn most_splits(self, m: usize, n: usize) -> usize {
        let by_size = self
            .max_pool_size
            .map_or(usize::MAX, |size| size.saturating_mul(m) / n.max(1));
        by_size
            .min(self.max_splits.unwrap_or(usize::MAX))
            .min(Ensemble::MAX_SPLITS)
    }

    /// The fewest pools for `n` samples with these splits.
    pub(super) fn fewest_tests(self, splits: usize, n: usize) -> usize {
        self.max_pool_size
            .map_or(0, |size| n.saturating_mul(splits).div_ceil(size))
            .max(splits)
    }

    pub(super) fn too_few(self, m: usize, n: usize) -> Error {
        Error::Invalid(format!(
            "{m} pools are too few to hold {n} samples within the limits"
        ))
    }

    /// The plan on a design's layout with the most splits that the limits allow.
    pub(super) fn fit(self, design: Design) -> Result<Design> {
        self.check()?;
        let (m, n) = (design.layout.m(), design.layout.n());
        let most = self.most_splits(m, n).min(match design.ensemble {
            Ensemble::Plan { splits } if self.max_splits.is_none() => splits.into(),
            _ => self.max_splits.unwrap_or(USUAL_SPLITS),
        });
        for splits in (1..=most).rev() {
            let design = Design {
                ensemble: Ensemble::plan(splits as f64)?,
                ..design.clone()
            };
            // The middle of a coupled plan has larger pools than its ends.
            let is_even = design.layout.base().is_iid();
            let fits = |size: usize| {
                Ok::<_, Error>(is_even || plan(&design)?.iter().all(|pool| pool.len() <= size))
            };
            if design.check().is_ok() && self.max_pool_size.map_or(Ok(true), fits)? {
                return Ok(design);
            }
        }
        Err(self.too_few(m, n))
    }
}
