use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glm_core::{Estimator, Field, Granularity, Spec, Structure};
use ndarray::{Array1, Array2, ArrayView1, AsArray, aview1};
use rayon::prelude::*;
use sc_design::Coupling;
use se::{Limits, Outcome, Stop, Theory};
use serde::Serialize;

use super::error_rates::error_rates;
use super::nested;
use crate::{Error, Progress, Result};

/// The most numbers that the block traces of one prediction may hold together.
const MAX_TRACE: usize = 30_000_000;
/// The default budget of an estimator that is not the Bayes one, whose every step is an integral.
const GENERAL_ITERATIONS: usize = 1000;

/// State evolution of one model on one design.
#[derive(Clone, Debug)]
pub struct Predictor<'a> {
    /// The model that the data come from.
    pub theory: &'a Theory,
    /// The design.
    pub coupling: &'a Coupling,
    /// What the solver assumes. For any but the Bayes estimator, the prediction is that of the
    /// plain iteration.
    pub estimator: Estimator,
    /// The lowest `mse` and `mmse` that are resolved; 0 gives the true limit.
    pub mse_floor: f64,
    /// Stop after this many iterations. The default is 20,000, or 1,000 for a non-Bayes estimator.
    pub max_iterations: Option<usize>,
    /// Whether to keep the error of every block at every iteration.
    pub keep_blocks: bool,
}

/// The prediction at one δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PredictedPoint {
    /// Measurements for each unknown.
    pub delta: f64,
    /// For a discrete prior, the bits that each measurement carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Where GAMP ends; infinite if it diverges.
    pub mse: f64,
    /// The least error of any estimator on an iid design.
    pub mmse: f64,
    /// I(x; y)/n on an iid design, in nats.
    pub mutual_information: f64,
    /// For a prior of two values: the share of the low entries that Bayes GAMP ends by judging more
    /// likely high. In group testing, those are the sound items that are called defective.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_positive_rate: Option<f64>,
    /// Likewise, the share of the high entries that it judges more likely low.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_negative_rate: Option<f64>,
    /// For a sparse plan of pools: the δ below which no plan could find every positive. Such a plan has
    /// NaN as its `mmse` and `mutual_information`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counting_bound: Option<f64>,
    /// Whether state evolution came to rest within its budget.
    pub converged: bool,
    /// The error after each iteration, from that of the start.
    #[serde(serialize_with = "nested::vector")]
    pub trace: Array1<f64>,
    /// The same for each column block: iterations × blocks, with no rows unless it was asked for.
    #[serde(serialize_with = "nested::table")]
    pub block_trace: Array2<f64>,
}

/// The prediction at each δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    /// One for each δ.
    pub points: Vec<PredictedPoint>,
}

impl<'a> Predictor<'a> {
    /// The Bayes estimator, with no floor.
    pub fn new(theory: &'a Theory, coupling: &'a Coupling) -> Self {
        Self {
            theory,
            coupling,
            estimator: Estimator::bayes(theory.prior().clone(), theory.channel().clone()),
            mse_floor: 0.0,
            max_iterations: None,
            keep_blocks: true,
        }
    }

    /// Whether the estimator assumes the true prior and the true channel.
    pub fn is_bayes(&self) -> bool {
        // A user's own models may share a spec, so they count only if they are one object.
        let is_same = |a: Spec, b: Spec| a == b && a.name() != "custom";
        let (prior, channel) = (&**self.theory.prior(), &**self.theory.channel());
        self.estimator.model().is_some_and(|assumed| {
            (std::ptr::addr_eq(assumed.0, prior) || is_same(assumed.0.spec(), prior.spec()))
                && (std::ptr::addr_eq(assumed.1, channel)
                    || is_same(assumed.1.spec(), channel.spec()))
        })
    }

    /// The same for a theory whose `snr` has become a noise at `delta`.
    fn under<'t>(&'t self, theory: &'t Theory, delta: f64) -> Result<Predictor<'t>> {
        Ok(Predictor {
            theory,
            estimator: self.estimator.at_power(theory.prior().power() / delta)?,
            ..*self
        })
    }

    /// Runs the recursion that suits the estimator, showing `observer` the blocks' errors.
    pub(crate) fn evolve(
        &self,
        delta: f64,
        observer: impl FnMut(ArrayView1<'_, f64>) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        if let Some(theory) = self.theory.at_delta(delta)? {
            return self.under(&theory, delta)?.evolve(delta, observer);
        }
        let is_scalar = matches!(self.theory.prior().structure(), Structure::Entries)
            && self.estimator.input.granularity() == Granularity::Entry;
        let channel = self.theory.channel();
        if !(self.is_bayes()
            || is_scalar && (channel.output_field() == Field::Real || channel.is_additive()))
        {
            return Err(Error::Invalid(
                "this model is predicted only for a solver that knows it".into(),
            ));
        }
        let limits = |default| Limits {
            max_iterations: self.max_iterations.unwrap_or(default),
            ..Limits::default()
        };
        let Self {
            theory,
            coupling,
            estimator,
            ..
        } = self;
        let mut outcome = match self.is_bayes() {
            true => theory.trace(
                coupling,
                delta,
                &limits(Limits::default().max_iterations),
                observer,
            ),
            false => theory.trace_estimator(
                estimator,
                coupling,
                delta,
                &limits(GENERAL_ITERATIONS),
                observer,
            ),
        }?;
        if outcome.stop == Stop::Diverged {
            outcome.mse = f64::INFINITY;
        }
        Ok(outcome)
    }

    /// Predicts at each δ.
    pub fn predict<'d>(
        &self,
        deltas: impl AsArray<'d, f64>,
        progress: &dyn Progress,
    ) -> Result<Prediction> {
        let deltas = deltas.into().to_vec();
        progress.begin("state evolution", deltas.len());
        let kept = AtomicUsize::new(0);
        let points: Result<_> = deltas
            .par_iter()
            .map(|&delta| self.point(delta, &kept, progress))
            .collect();
        if kept.into_inner() > MAX_TRACE {
            return Err(Error::Invalid(format!(
                "the traces would hold more than {MAX_TRACE} numbers; ask for fewer values of delta or fewer iterations"
            )));
        }
        Ok(Prediction { points: points? })
    }

    fn point(
        &self,
        delta: f64,
        kept: &AtomicUsize,
        progress: &dyn Progress,
    ) -> Result<PredictedPoint> {
        if let Some(theory) = self.theory.at_delta(delta)? {
            return self.under(&theory, delta)?.point(delta, kept, progress);
        }
        let potential = self.theory.potential(delta)?;
        let landscape = potential.landscape(self.mse_floor)?;
        let (mut trace, mut block_trace) = (Vec::new(), Vec::new());
        let outcome = self.evolve(delta, |blocks| {
            // Summed about the least, so that equal errors have exactly that mean.
            let shares = blocks.iter().zip(self.coupling.column_shares());
            let least = blocks.iter().copied().fold(f64::INFINITY, f64::min);
            trace.push(
                least
                    + shares
                        .map(|(error, share)| (error - least) * share)
                        .sum::<f64>(),
            );
            if self.keep_blocks {
                block_trace.extend(blocks);
            }
            let count = if self.keep_blocks { blocks.len() } else { 1 };
            match kept.fetch_add(count, Relaxed) > MAX_TRACE || progress.is_cancelled() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        // Iterating slows without bound near a threshold, where the potential still knows the end.
        let end_is_known =
            self.coupling.base().is_iid() && self.is_bayes() && self.max_iterations.is_none();
        let rates = match (self.is_bayes(), end_is_known && self.mse_floor == 0.0) {
            (true, true) => error_rates(self.theory, self.coupling, aview1(&[landscape.amp_mse]))?,
            (true, false) => error_rates(self.theory, self.coupling, outcome.block_mse.view())?,
            (false, _) => None,
        };
        let width = outcome.block_mse.len();
        let block_trace = Array2::from_shape_vec((block_trace.len() / width, width), block_trace);
        progress.advance();
        Ok(PredictedPoint {
            false_positive_rate: rates.map(|rates| rates[0]),
            false_negative_rate: rates.map(|rates| rates[1]),
            counting_bound: None,
            rate: self.theory.prior().entropy().map(|bits| bits / delta),
            delta,
            mse: if end_is_known {
                landscape.amp_mse
            } else {
                outcome.mse.max(self.mse_floor)
            },
            mmse: landscape.minimizer,
            mutual_information: potential.mutual_information(landscape.minimizer)?,
            converged: outcome.stop == Stop::Converged,
            trace: trace.into(),
            block_trace: block_trace.expect("every iteration has the same blocks"),
        })
    }
}
