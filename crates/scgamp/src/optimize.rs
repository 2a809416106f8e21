//! The design that needs the fewest measurements: state evolution proposes, and trials decide.

mod budget;
mod fewest;
mod noise;
mod proposals;
mod trials;

use std::sync::Arc;

use glm_core::{Channel, Prior};
use sc_design::Coupling;
use se::search::{Margin, Shape};
use se::{Limits, Theory};
use sensing::{Design, Ensemble};
use serde::Serialize;

use self::trials::{Bench, Record};
use crate::{Error, Progress, Result, design};

/// The highest success rate that can be asked for, which takes 5,000 trials to confirm.
const MOST_SUCCESS: f64 = 0.999;
const MOST_TRIALS: usize = 100_000;

/// The margins that designs are proposed under, from the one that most often wins. The wide ones
/// give large blocks, and the last a shallow taper, for models that state evolution flatters.
const MARGINS: [Margin; 4] = [
    Margin::new(2.0, 2.0, 1.0, 1e-7),
    Margin::new(4.0, 4.0, 2.0, 1e-7),
    Margin::new(1.0, 1.0, 1.0, 1e-7),
    Margin::new(8.0, 8.0, 8.0, 1e-2),
];

/// A search for the best design for one model and one size.
///
/// ```
/// use scgamp::{Optimizer, Silent, parse_channel, parse_prior};
///
/// let (prior, channel) = (parse_prior("two-point:p=0.5")?, parse_channel("linear")?);
/// let optimizer = Optimizer { success: 0.8, ..Optimizer::new(prior, channel, 2000) };
/// let optimum = optimizer.optimize(&Silent)?;
/// assert!(optimum.success_rate >= 0.8 && optimum.gain_over_iid > Some(2.0));
/// # Ok::<(), scgamp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Optimizer {
    /// The law of the signal.
    pub prior: Arc<dyn Prior>,
    /// The law of the measurements.
    pub channel: Arc<dyn Channel>,
    /// The law of the design's blocks.
    pub ensemble: Ensemble,
    /// The number of unknowns.
    pub n: usize,
    /// The share of trials that must succeed.
    pub success: f64,
    /// The largest error of a success. The default is that of the low-error fixed point.
    pub target_mse: Option<f64>,
    /// A budget. If given, the search is for the lowest error at this δ.
    pub delta: Option<f64>,
    /// The trials that confirm the design. The default is 100 for a success rate of 0.95, and
    /// fewer where trials are slow.
    pub trials: Option<usize>,
    /// The seed of the design's matrix, and of the trials.
    pub seed: u64,
}

/// The design that a search found, and what it achieves.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Optimum {
    /// The design.
    #[serde(skip)]
    pub design: Design,
    /// The number of unknowns.
    pub n: usize,
    /// The number of measurements.
    pub m: usize,
    /// m/n.
    pub delta: f64,
    /// The name of the ensemble.
    pub ensemble: &'static str,
    /// `iid`, `flat` or `shaped`.
    pub kind: &'static str,
    /// ω, the height of a column's band.
    pub omega: usize,
    /// Λ, the number of column blocks.
    pub lambda: usize,
    /// Where state evolution ends.
    pub predicted_mse: f64,
    /// The largest error that counted as a success.
    pub target_mse: f64,
    /// The share of the confirming trials that succeeded. The search did not use their seeds.
    pub success_rate: f64,
    /// The number of confirming trials.
    pub trials: usize,
    /// Their mean error.
    pub mean_mse: f64,
    /// Their median number of iterations.
    pub expected_iterations: usize,
    /// The δ that the iid design needs in trials; `None` with a budget, or if none will do.
    pub iid_delta: Option<f64>,
    /// The same for the best flat band, or for the iid design if no band beats it.
    pub flat_delta: Option<f64>,
    /// With a budget, the iid design's mean error in trials.
    pub iid_mse: Option<f64>,
    /// With a budget, the best flat band's.
    pub flat_mse: Option<f64>,
    /// `iid_delta` over `delta`; with a budget, the ratio of the errors.
    pub gain_over_iid: Option<f64>,
    /// The same for the best flat band.
    pub gain_over_flat: Option<f64>,
    /// The largest `noise-var` that the design tolerates, if the channel has that parameter.
    pub max_noise_var: Option<f64>,
}

/// What a search settled on.
struct Choice {
    shape: Shape,
    m: usize,
    target_mse: f64,
    record: Record,
    /// The cost of the iid design, of the best flat band and of this design: δ, or with a budget
    /// the error.
    iid: Option<f64>,
    flat: Option<f64>,
    cost: f64,
}

impl Optimizer {
    /// A search for the least δ at which 95% of trials reach the low-error fixed point, on the
    /// default ensemble and with seed 0.
    pub fn new(prior: Arc<dyn Prior>, channel: Arc<dyn Channel>, n: usize) -> Self {
        Self {
            ensemble: Ensemble::default_for(prior.field()),
            prior,
            channel,
            n,
            success: 0.95,
            target_mse: None,
            delta: None,
            trials: None,
            seed: 0,
        }
    }

    /// Runs the search. The result does not depend on the number of threads.
    pub fn optimize(&self, progress: &dyn Progress) -> Result<Optimum> {
        self.check()?;
        let theory = self.theory(None)?;
        let bench = Bench::new(self, progress);
        let choice = match self.delta {
            None => fewest::choose(&theory, &bench)?,
            Some(delta) => budget::choose(&theory, &bench, delta)?,
        };
        let Choice { shape, m, .. } = choice;
        let design = self.design(&shape.coupling()?, m)?;
        let predicted_mse = self.predicted_mse(&theory, &design)?;
        let (for_fewest, for_budget) = (
            |cost: Option<f64>| cost.filter(|_| self.delta.is_none()),
            |cost: Option<f64>| cost.filter(|_| self.delta.is_some()),
        );
        Ok(Optimum {
            n: self.n,
            m,
            delta: design.layout.delta(),
            ensemble: design.ensemble.name(),
            kind: shape.kind(),
            omega: shape.omega(),
            lambda: shape.lambda(),
            predicted_mse,
            target_mse: choice.target_mse,
            success_rate: choice.record.success_rate(choice.target_mse),
            trials: choice.record.count(),
            mean_mse: choice.record.mean_mse(),
            expected_iterations: choice.record.median_iterations(),
            iid_delta: for_fewest(choice.iid),
            flat_delta: for_fewest(choice.flat),
            iid_mse: for_budget(choice.iid),
            flat_mse: for_budget(choice.flat),
            gain_over_iid: choice.iid.map(|cost| cost / choice.cost),
            gain_over_flat: choice.flat.map(|cost| cost / choice.cost),
            max_noise_var: noise::tolerated(&bench, &choice, predicted_mse)?,
            design,
        })
    }

    fn check(&self) -> Result<()> {
        if !(self.success > 0.0 && self.success <= MOST_SUCCESS) {
            return Err(Error::Invalid(format!(
                "the success rate must be above 0 and at most {MOST_SUCCESS}, not {}",
                self.success
            )));
        }
        if let Some(trials) = self.trials.filter(|t| !(1..=MOST_TRIALS).contains(t)) {
            return Err(Error::Invalid(format!(
                "a design is confirmed by 1 to {MOST_TRIALS} trials, not {trials}"
            )));
        }
        let delta = self.delta.unwrap_or(1.0 / self.n.max(1) as f64);
        design(
            &Coupling::iid(),
            self.ensemble.in_field(self.prior.field())?,
            self.n,
            delta,
            0,
        )
        .map(drop)
    }

    fn design(&self, coupling: &Coupling, m: usize) -> Result<Design> {
        let ensemble = self.ensemble.in_field(self.prior.field())?;
        let delta = m as f64 / self.n.max(1) as f64;
        design(coupling, ensemble, self.n, delta, self.seed)
    }

    /// The theory of the model on a design, or on any large one.
    fn theory(&self, design: Option<&Design>) -> Result<Theory> {
        let layout = design.map(|design| &design.layout);
        crate::theory_for(&self.prior, &self.channel, self.ensemble, layout)
    }

    fn predicted_mse(&self, theory: &Theory, design: &Design) -> Result<f64> {
        let own = (self.ensemble == Ensemble::Pooling)
            .then(|| self.theory(Some(design)))
            .transpose()?;
        let (theory, layout) = (own.as_ref().unwrap_or(theory), &design.layout);
        let outcome = theory.evolve(&layout.into(), layout.delta(), &Limits::default())?;
        Ok(outcome.mse)
    }
}
