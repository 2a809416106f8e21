use glm_core::{Field, parse_channel, parse_prior};
use sensing::{Basis, BasisKind, Design, Ensemble};

use crate::{DesignSource, Error, Optimizer, PoolLimits, Result, design, in_basis};

/// What a user chose of a design. The rest stays as in a design file, or else takes its default.
#[derive(Clone, Copy, Debug, Default)]
pub struct DesignOptions {
    /// The number of unknowns, which a `shape` also gives.
    pub n: Option<usize>,
    /// Measurements for each unknown.
    pub delta: Option<f64>,
    /// The law of the blocks.
    pub ensemble: Option<Ensemble>,
    /// The basis whose coefficients are measured.
    pub basis: Option<BasisKind>,
    /// The rows and columns of the signal, if the basis is for a picture.
    pub shape: Option<[usize; 2]>,
    /// The seed of the matrix.
    pub seed: Option<u64>,
    /// The size of the runs of unknowns that stay whole, as a code's sections must.
    pub section_size: Option<usize>,
    /// Any limits make the design a sparse plan of pools.
    pub limits: PoolLimits,
}

impl DesignOptions {
    /// The design of `source` with these choices.
    pub fn apply(&self, source: &DesignSource) -> Result<Design> {
        let (stored, n) = (source.stored(), source.n(self.n())?);
        // With both limits and no δ, the pools are as few as the limits allow.
        let fewest = self
            .limits
            .max_splits
            .filter(|_| self.limits.max_pool_size > Some(0) && stored.is_none());
        let delta = self
            .delta
            .or(fewest.map(|splits| self.limits.fewest_tests(splits, n) as f64 / n as f64));
        let made = design(
            &source
                .coupling()
                .in_sections(self.section_size.unwrap_or(source.coupling().section())),
            source.ensemble(self.ensemble, Field::Real),
            n,
            source.deltas(delta.map(|delta| vec![delta]))?[0],
            self.seed.or(stored.map(|design| design.seed)).unwrap_or(0),
        )?;
        if self.limits.are_set() {
            self.require_pools()?;
            return self.limits.fit(made);
        }
        let basis = self
            .basis
            .or((made.ensemble == Ensemble::Picture && self.shape.is_some())
                .then_some(BasisKind::Dct));
        match (Self { basis, ..*self }).basis(n, stored.and_then(|design| design.basis))? {
            Some(basis) => in_basis(made, basis.kind, Some(basis.shape)),
            None => Ok(made.check().map(|()| made)?),
        }
    }

    pub(super) fn require_pools(&self) -> Result<()> {
        match self.ensemble.is_none_or(Ensemble::has_pools)
            && self.basis.is_none()
            && self.shape.is_none()
        {
            true => Ok(()),
            false => Err(Error::Invalid(
                "a plan of pools takes no `basis` or `shape`, and no ensemble but `pooling`".into(),
            )),
        }
    }

    /// The search for a design with these choices, for a model's specs.
    pub fn optimizer(&self, prior: &str, channel: &str) -> Result<Optimizer> {
        let n = self
            .n()
            .ok_or_else(|| Error::Invalid("a search needs `n`".into()))?;
        let default = Optimizer::new(parse_prior(prior)?, parse_channel(channel)?, n);
        Ok(Optimizer {
            ensemble: self.ensemble.unwrap_or(default.ensemble),
            basis: self.basis(n, None)?,
            delta: self.delta,
            seed: self.seed.unwrap_or(default.seed),
            ..default
        })
    }

    pub(super) fn n(&self) -> Option<usize> {
        self.n.or(self
            .shape
            .map(|[rows, columns]| rows.saturating_mul(columns)))
    }

    fn basis(&self, n: usize, inherited: Option<Basis>) -> Result<Option<Basis>> {
        // A series has no shape to keep, and takes any length.
        let picture = inherited
            .map(|basis| basis.shape)
            .filter(|shape| shape[0] > 1);
        match self.basis.or(inherited.map(|basis| basis.kind)) {
            Some(kind) => Ok(Some(Basis::new(kind, self.shape.or(picture), n)?)),
            None if self.shape.is_none() => Ok(None),
            None => Err(Error::Invalid(
                "`shape` has no effect without a `basis`".into(),
            )),
        }
    }
}
