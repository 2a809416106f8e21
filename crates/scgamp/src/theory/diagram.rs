//! Thresholds over a range of one parameter.

use glm_core::{parse_channel, parse_prior};
use rayon::prelude::*;
use sensing::Ensemble;
use serde::Serialize;

use crate::lists::parse_list;
use crate::{DesignSource, Error, Progress, Result, Theory, Thresholds, thresholds};

/// Each value needs a theory of its own.
const MOST_VALUES: usize = 1000;

/// The thresholds at one value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct DiagramPoint {
    /// The parameter's value.
    pub value: f64,
    /// The thresholds there.
    #[serde(flatten)]
    pub thresholds: Thresholds,
    /// The δ that the least ℓ1 norm needs without noise, if the channel is `linear` and the prior has an atom at 0.
    pub delta_l1: Option<f64>,
}

/// A phase diagram.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagram {
    /// The name of the parameter that varies.
    pub parameter: String,
    /// One for each of its values.
    pub points: Vec<DiagramPoint>,
    /// Whether the design is coupled.
    #[serde(skip)]
    pub(crate) is_coupled: bool,
}

/// The specs of a prior and a channel, in which one parameter is given as `from:to:step`.
#[derive(Clone, Copy, Debug)]
pub struct Ranged<'a> {
    specs: [&'a str; 2],
    key: &'a str,
    range: &'a str,
}

impl<'a> Ranged<'a> {
    /// `None` if no parameter is a range.
    pub fn find(prior: &'a str, channel: &'a str) -> Result<Option<Self>> {
        let specs = [prior, channel];
        let parameters = specs
            .into_iter()
            .filter_map(|spec| spec.split_once(':'))
            .flat_map(|parts| parts.1.split(','));
        let ranges = Vec::from_iter(
            parameters
                .filter_map(|parameter| parameter.split_once('='))
                .filter(|pair| pair.1.contains(':')),
        );
        match ranges[..] {
            [] => Ok(None),
            [(key, range)] => Ok(Some(Self { specs, key, range })),
            _ => Err(Error::Invalid("only one parameter may be a range".into())),
        }
    }

    /// The thresholds at each value, for a design. `prepare` sees each theory first.
    pub fn diagram(
        &self,
        (source, ensemble): (&DesignSource, Option<Ensemble>),
        mse_floor: f64,
        prepare: impl Fn(Theory) -> Theory + Sync,
        progress: &dyn Progress,
    ) -> Result<Diagram> {
        let (parameter, coupling) = (self.key.trim().to_lowercase(), source.coupling());
        let values = parse_list(&parameter, self.range, true)?;
        if values.len() > MOST_VALUES {
            return Err(Error::Invalid(format!(
                "a phase diagram has at most {MOST_VALUES} values"
            )));
        }
        progress.begin("thresholds", values.len());
        let point = |value: f64| {
            let [prior, channel] = self
                .specs
                .map(|spec| spec.replace(self.range, &value.to_string()));
            let theory = prepare(source.theory(
                &parse_prior(&prior)?,
                &parse_channel(&channel)?,
                ensemble,
            )?);
            let delta_l1 = theory
                .l1_threshold()?
                .filter(|_| theory.channel().is_additive());
            let thresholds = thresholds(&theory, &coupling, mse_floor)?;
            progress.advance();
            Ok(DiagramPoint {
                value,
                thresholds,
                delta_l1,
            })
        };
        Ok(Diagram {
            points: values.into_par_iter().map(point).collect::<Result<_>>()?,
            parameter,
            is_coupled: !coupling.base().is_iid(),
        })
    }
}
