use glm_core::{Field, parse_channel, parse_channel_in, parse_denoiser, parse_prior};
use sc_design::Coupling;
use sensing::{Basis, BasisKind, Design, Ensemble};

use crate::{DesignSource, Error, Optimizer, Result, design, in_basis};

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
}

impl DesignOptions {
    /// The design of `source` with these choices.
    pub fn apply(&self, source: &DesignSource) -> Result<Design> {
        let (stored, n) = (source.stored(), source.n(self.n())?);
        let made = design(
            &source.coupling(),
            source.ensemble(self.ensemble, Field::Real),
            n,
            source.deltas(self.delta.map(|delta| vec![delta]))?[0],
            self.seed.or(stored.map(|design| design.seed)).unwrap_or(0),
        )?;
        let basis = self
            .basis
            .or((made.ensemble == Ensemble::Picture && self.shape.is_some())
                .then_some(BasisKind::Dct));
        match (Self { basis, ..*self }).basis(n, stored.and_then(|design| design.basis))? {
            Some(basis) => in_basis(made, basis.kind, Some(basis.shape)),
            None => Ok(made.check().map(|()| made)?),
        }
    }

    /// The design for a picture's prior, or `None` for any other. It needs no search, so `is_tuned`, which
    /// says that the user has set an option of one, is refused.
    pub fn for_pictures(
        &self,
        prior: &str,
        channel: &str,
        is_tuned: bool,
    ) -> Result<Option<Design>> {
        let input = parse_denoiser(prior)?;
        let Some(field) = input.picture().and(input.field()) else {
            return Ok(None);
        };
        if is_tuned || self.basis.is_some() || self.shape.is_none() || self.delta.is_none() {
            let cause = "a design for pictures needs `shape` and `delta`, and takes no `basis`, `success`, `target_mse` or `trials`";
            return Err(Error::Invalid(cause.into()));
        }
        // Any other channel clips the large low frequencies, or loses their signs.
        let is_plain = parse_channel_in(channel, field)?.is_additive()
            && field == Field::Real
            && self.delta <= Some(1.0);
        let ensemble = self.ensemble.unwrap_or(if is_plain {
            Ensemble::Picture
        } else {
            Ensemble::default_for(field)
        });
        let shape = self.shape.filter(|_| ensemble == Ensemble::Picture);
        let options = Self {
            n: self.n(),
            ensemble: Some(ensemble),
            shape,
            ..*self
        };
        options
            .apply(&DesignSource::Coupling(Coupling::iid()))
            .map(Some)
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

    fn n(&self) -> Option<usize> {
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
