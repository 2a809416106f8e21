//! A record of an experiment, so that trials of different ones are never mixed.

use std::fmt::Debug;

use amp::{MethodChoice, Options};
use glm_core::{Estimator, Spec, parse_channel, parse_prior};
use sc_design::Coupling;
use serde::{Deserialize, Serialize};

use crate::design_file::Run;
use crate::{Experiment, Result};

/// Everything that fixes a trial's outcome, apart from its m and its index.
///
/// Every later release must read it, so a new field needs a serde default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    version: String,
    pub(crate) prior: String,
    pub(crate) channel: String,
    assumed_prior: String,
    assumed_channel: String,
    pub(crate) variance: f64,
    pub(crate) ensemble: String,
    pub(crate) n: usize,
    seed: u64,
    /// None for `auto`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    max_iterations: Option<usize>,
    tolerance: f64,
    plain: bool,
    design: Blocks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Blocks {
    base_matrix: Vec<Run>,
    /// The shares of the row blocks and of the column blocks, unless they are equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    shares: Option<[Vec<f64>; 2]>,
}

/// A model's spec, or for want of one its fields.
fn describe(spec: Spec, model: &dyn Debug) -> String {
    match spec.name() {
        "custom" => format!("{model:?}"),
        _ => spec.to_string(),
    }
}

impl Setup {
    pub(super) fn of(experiment: &Experiment) -> Self {
        // No `..`, so that a new field cannot be left out of the record.
        let Experiment {
            prior,
            channel,
            estimator,
            coupling,
            ensemble,
            n,
            options,
            seed,
        } = experiment;
        let Options {
            method,
            max_iterations,
            tolerance,
            plain,
            seed: _,
        } = *options;
        let (input, output) = (&estimator.input, &estimator.output);
        let is_even = *coupling == coupling.base().clone().into();
        let shares = [coupling.row_shares(), coupling.column_shares()];
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            prior: describe(prior.spec(), prior),
            channel: describe(channel.spec(), channel),
            assumed_prior: match input.prior() {
                Some(prior) => describe(prior.spec(), prior),
                None => format!("{input:?}"),
            },
            assumed_channel: match output.channel() {
                Some(channel) => describe(channel.spec(), channel),
                None => format!("{output:?}"),
            },
            variance: prior.variance(),
            ensemble: ensemble.to_string(),
            n: *n,
            seed: *seed,
            method: (method != MethodChoice::Auto).then(|| method.to_string()),
            max_iterations,
            tolerance,
            plain,
            design: Blocks {
                base_matrix: Run::of(coupling.base()),
                shares: (!is_even).then(|| shares.map(|shares| shares.to_vec())),
            },
        }
    }

    /// The experiment again, if all of its models have specs.
    pub(super) fn experiment(&self) -> Result<Experiment> {
        Ok(Experiment {
            prior: parse_prior(&self.prior)?,
            channel: parse_channel(&self.channel)?,
            estimator: Estimator::bayes(
                parse_prior(&self.assumed_prior)?,
                parse_channel(&self.assumed_channel)?,
            ),
            coupling: self.coupling()?,
            ensemble: self.ensemble.parse()?,
            n: self.n,
            options: Options {
                method: self.method.as_deref().unwrap_or("auto").parse()?,
                max_iterations: self.max_iterations,
                tolerance: self.tolerance,
                plain: self.plain,
                ..Options::default()
            },
            seed: self.seed,
        })
    }

    pub(crate) fn coupling(&self) -> Result<Coupling> {
        let base = Run::join(&self.design.base_matrix)?;
        Ok(match &self.design.shares {
            Some([rows, columns]) => Coupling::new(base, rows, columns)?,
            None => base.into(),
        })
    }

    pub(crate) fn runs_bayes_to_its_end(&self) -> bool {
        self.assumed_prior == self.prior
            && self.assumed_channel == self.channel
            && self.max_iterations.is_none()
    }

    /// The first way in which this differs from `other`, in words.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        let [own, other] = [self, other].map(|setup| serde_json::json!(setup));
        let mut keys = own.as_object()?.keys().chain(other.as_object()?.keys());
        let key = keys.find(|&key| own[key] != other[key])?;
        let value = &own[key];
        Some(match value.is_object() {
            true => format!("its {key} differs"),
            false => format!("its {key} is {value}, not {}", other[key]),
        })
    }
}
