//! A model as state evolution sees it on an ensemble.
//!
//! Only pools change it: their noise is in counts, and weighs more on a layout with small blocks
//! than on a large design, which `None` stands for.

use std::sync::Arc;

use glm_core::channels::Linear;
use glm_core::{Channel, ChannelFamily, Estimator, Field, Prior, channel_in};
use sc_design::{Blocks, Coupling, Layout};
use se::Theory;
use sensing::Ensemble;

use crate::{DesignSource, Error, PlanModel, Result};

fn pooled(family: &ChannelFamily, layout: Option<&Layout>) -> Result<ChannelFamily> {
    let large = Coupling::iid().layout(Blocks::MAX_TOTAL, Blocks::MAX_TOTAL)?;
    Ok(amp::standard_channel(family, layout.unwrap_or(&large))?)
}

/// The theory of a model on an ensemble, and for pools on a `layout`.
pub fn theory_for(
    prior: &Arc<dyn Prior>,
    channel: &Arc<dyn Channel>,
    ensemble: Ensemble,
    layout: Option<&Layout>,
) -> Result<Theory> {
    if ensemble == Ensemble::Picture {
        return Err(Error::Invalid(
            "a design for pictures has no theory, as its entries are not alike".into(),
        ));
    }
    if PlanModel::of(&**prior, &**channel, ensemble)?.is_some() {
        return Err(Error::Invalid("a sparse plan of pools has no potential and no sharp threshold; `predict` gives its errors".into()));
    }
    let mut channel = channel_in(Arc::clone(channel), prior.field())?;
    if ensemble.in_field(prior.field())? == Ensemble::Pooling {
        let noise = pooled(&channel.into(), layout)?.noise();
        channel = Arc::new(Linear::new(noise.unwrap_or_default())?);
    }
    Ok(Theory::new(Arc::clone(prior), channel)?)
}

/// What a solver assumes, in the terms of [`theory_for`].
pub fn estimator_for(
    estimator: Estimator,
    ensemble: Ensemble,
    layout: Option<&Layout>,
) -> Result<Estimator> {
    if ensemble != Ensemble::Pooling {
        return Ok(estimator);
    }
    let output = Arc::clone(pooled(&ChannelFamily::known(estimator.output), layout)?.function());
    Ok(Estimator {
        output,
        ..estimator
    })
}

impl DesignSource {
    /// [`theory_for`] the ensemble that is `given`, or else a design file's.
    pub fn theory(
        &self,
        prior: &Arc<dyn Prior>,
        channel: &Arc<dyn Channel>,
        given: Option<Ensemble>,
    ) -> Result<Theory> {
        theory_for(
            prior,
            channel,
            self.ensemble(given, prior.field()),
            self.layout(),
        )
    }

    /// [`estimator_for`] the same.
    pub fn estimator(&self, estimator: Estimator, given: Option<Ensemble>) -> Result<Estimator> {
        estimator_for(estimator, self.ensemble(given, Field::Real), self.layout())
    }

    fn layout(&self) -> Option<&Layout> {
        self.stored().map(|design| &design.layout)
    }
}
