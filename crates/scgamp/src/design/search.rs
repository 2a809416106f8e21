//! `design --optimize`, for any model.

use glm_core::{Field, parse_channel_in, parse_denoiser};
use sc_design::Coupling;
use sensing::{Design, Ensemble};
use serde_json::{Value, json};

use crate::{DesignOptions, DesignSource, Error, Optimizer, Progress, Result};

/// What a user asks of a search, beside the design's own options.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// The prior's spec.
    pub prior: String,
    /// The channel's spec.
    pub channel: String,
    /// A budget in bits a measurement, in place of δ.
    pub rate: Option<f64>,
    /// See [`Optimizer::success`].
    pub success: Option<f64>,
    /// See [`Optimizer::target_mse`].
    pub target_mse: Option<f64>,
    /// See [`Optimizer::trials`].
    pub trials: Option<usize>,
}

/// The JSON that describes a design.
pub fn design_report(design: &Design) -> Value {
    let layout = &design.layout;
    json!({
        "n": layout.n(),
        "m": layout.m(),
        "delta": layout.delta(),
        "ensemble": design.ensemble.to_string(),
        "row_blocks": layout.rows().count(),
        "column_blocks": layout.columns().count(),
    })
}

impl DesignOptions {
    /// The best design for a model, and the JSON of its report.
    pub fn search(&self, search: &Search, progress: &dyn Progress) -> Result<(Design, Value)> {
        let input = parse_denoiser(&search.prior)?;
        if let Some(field) = input.picture().and(input.field()) {
            let design = self.for_pictures(search, field)?;
            return Ok((design.clone(), design_report(&design)));
        }
        let Search {
            success,
            target_mse,
            trials,
            ..
        } = *search;
        let mut optimizer = Optimizer {
            success,
            target_mse,
            trials,
            ..self.optimizer(&search.prior, &search.channel)?
        };
        if let Some(rate) = search.rate {
            optimizer.delta = Some(super::source::delta_of_rate(
                &*optimizer.prior,
                rate,
                self.delta.is_some(),
            )?);
        }
        if self.section_size.is_some() {
            return Err(Error::Invalid(
                "a search takes the size of the sections from its prior".into(),
            ));
        }
        if !(self.limits.are_set()
            || optimizer.channel.is_yes_or_no()
            || matches!(self.ensemble, Some(Ensemble::Plan { .. })))
        {
            let optimum = optimizer.optimize(progress)?;
            let report = json!(optimum);
            return Ok((optimum.design, report));
        }
        self.require_pools()?;
        let mut limits = self.limits;
        if let Some(Ensemble::Plan { splits }) = self.ensemble {
            limits.max_splits.get_or_insert(splits.into());
        }
        let optimum = optimizer.optimize_plan(limits, progress)?;
        let mut report = design_report(&optimum.design);
        for (key, value) in json!(optimum).as_object().into_iter().flatten() {
            report[key] = value.clone();
        }
        Ok((optimum.design, report))
    }

    /// The design for a picture, which needs no trials.
    fn for_pictures(&self, search: &Search, field: Field) -> Result<Design> {
        let is_tuned = search
            .success
            .or(search.target_mse)
            .or(search.rate)
            .is_some()
            || search.trials.is_some()
            || self.limits.are_set();
        if is_tuned || self.basis.is_some() || self.shape.is_none() || self.delta.is_none() {
            let cause = "a design for pictures needs `shape` and `delta`, and takes no `basis`, `success`, `target_mse`, `trials` or limits on pools";
            return Err(Error::Invalid(cause.into()));
        }
        // Any other channel clips the large low frequencies, or loses their signs.
        let is_plain = parse_channel_in(&search.channel, field)?.is_additive()
            && field == Field::Real
            && self.delta <= Some(1.0);
        let ensemble = self.ensemble.unwrap_or(if is_plain {
            Ensemble::Picture
        } else {
            Ensemble::default_for(field)
        });
        let shape = self.shape.filter(|_| ensemble == Ensemble::Picture);
        Self {
            n: self.n(),
            ensemble: Some(ensemble),
            shape,
            ..*self
        }
        .apply(&DesignSource::Coupling(Coupling::iid()))
    }
}
