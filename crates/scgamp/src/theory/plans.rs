//! Predictions for sparse plans of pools.

use std::f64::consts::LN_2;

use glm_core::{Channel, Estimator, Prior};
use ndarray::Array2;
use sc_design::Coupling;
use se::pools::Plan;
use sensing::Ensemble;

use crate::{Error, PredictedPoint, Prediction, Progress, Result};

/// Density evolution stops after this many iterations unless it is told otherwise.
const ITERATIONS: usize = 1000;
/// It draws every item of a pool, so it takes no larger ones.
const MOST_POOL_SIZE: f64 = 5000.0;

/// The splits that make about half of the pools positive, so that a yes or no tells the most.
pub(crate) fn telling_splits(prevalence: f64, delta: f64) -> usize {
    ((LN_2 * delta / prevalence).round() as usize).clamp(1, Ensemble::MAX_SPLITS)
}

/// Items that are 0 or 1, in a sparse plan.
#[derive(Clone, Copy, Debug)]
pub struct PlanModel<'a> {
    /// The chance that an item is positive.
    pub prevalence: f64,
    /// The law of a test.
    pub channel: &'a dyn Channel,
    /// The pools of each item; by default, as many as suit the prevalence and δ.
    pub splits: Option<usize>,
}

impl<'a> PlanModel<'a> {
    /// The model, if the channel or the ensemble calls for a sparse plan.
    pub fn of(
        prior: &dyn Prior,
        channel: &'a dyn Channel,
        ensemble: Ensemble,
    ) -> Result<Option<Self>> {
        let refuse = |cause: &str| Err(Error::Invalid(cause.into()));
        let splits = match ensemble {
            Ensemble::Plan { splits } => Some(splits.into()),
            _ if !channel.is_yes_or_no() => return Ok(None),
            _ if ensemble == Ensemble::Pooling || ensemble == Ensemble::default() => None,
            _ => {
                return refuse(
                    "`any-positive` needs pools, so its ensemble is `pooling` or `plan:splits=D`",
                );
            }
        };
        match prior.prevalence() {
            Some(prevalence) if channel.is_yes_or_no() || channel.is_additive() => Ok(Some(Self {
                prevalence,
                channel,
                splits,
            })),
            _ => refuse(
                "a plan of pools needs the prior `bernoulli`, and the channel `any-positive` or `linear`",
            ),
        }
    }

    /// Refuses an estimator that assumes another model, which density evolution does not follow.
    pub fn require_own(&self, estimator: &Estimator) -> Result<()> {
        match estimator.model().is_some_and(|(prior, channel)| {
            prior.prevalence() == Some(self.prevalence) && channel.spec() == self.channel.spec()
        }) {
            true => Ok(()),
            false => Err(Error::Invalid(
                "a plan of pools is predicted only for a solver that knows the model".into(),
            )),
        }
    }

    /// The plan with `delta` tests for each item.
    pub fn at(&self, coupling: &'a Coupling, delta: f64) -> Plan<'a> {
        let Self {
            prevalence,
            channel,
            splits,
        } = *self;
        Plan {
            prevalence,
            channel,
            coupling,
            splits: splits.unwrap_or(telling_splits(prevalence, delta)),
            delta,
        }
    }

    /// Predicts belief propagation's errors at each δ, by density evolution.
    pub fn predict(
        &self,
        coupling: &Coupling,
        deltas: &[f64],
        max_iterations: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<Prediction> {
        progress.begin("density evolution", deltas.len());
        let point = |&delta: &f64| {
            let plan = self.at(coupling, delta);
            sc_design::measurements(1, delta)?;
            if (0..coupling.base().row_count()).any(|row| plan.pool_size(row) > MOST_POOL_SIZE) {
                return Err(Error::Invalid(format!(
                    "at delta = {delta}, a pool would hold more than {MOST_POOL_SIZE} items"
                )));
            }
            let errors = plan.evolve(max_iterations.unwrap_or(ITERATIONS), || {
                !progress.is_cancelled()
            });
            progress.advance();
            let point = PredictedPoint {
                delta,
                mse: errors.mse,
                mmse: f64::NAN,
                rate: None,
                mutual_information: f64::NAN,
                false_positive_rate: Some(errors.false_positive_rate),
                false_negative_rate: Some(errors.false_negative_rate),
                counting_bound: Some(plan.counting_bound()),
                converged: errors.has_settled,
                trace: errors.trace.into(),
                block_trace: Array2::zeros((0, coupling.base().column_count())),
            };
            if progress.is_cancelled() {
                Err(Error::Interrupted)
            } else {
                Ok(point)
            }
        };
        Ok(Prediction {
            points: deltas.iter().map(point).collect::<Result<_>>()?,
        })
    }
}
