use std::sync::Arc;

use glm_core::{Channel, Prior};
use sc_design::Coupling;
use se::{Limits, Theory};
use sensing::{Basis, Design, Ensemble};

use crate::{Error, Result, design, in_basis};

/// The highest success rate that can be asked for, which takes 5,000 trials to confirm.
const MOST_SUCCESS: f64 = 0.999;
const USUAL_SUCCESS: f64 = 0.95;
const MOST_TRIALS: usize = 100_000;

/// A search for the best design for one model and one size.
///
/// ```
/// use scgamp::{Optimizer, Silent, parse_channel, parse_prior};
///
/// let (prior, channel) = (parse_prior("two-point:p=0.5")?, parse_channel("linear")?);
/// let optimizer = Optimizer { success: Some(0.8), ..Optimizer::new(prior, channel, 2000) };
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
    /// The basis whose coefficients the design measures, and the prior describes.
    pub basis: Option<Basis>,
    /// The share of trials that must succeed, by default 0.95. A search with a budget takes none.
    pub success: Option<f64>,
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

impl Optimizer {
    /// A search for the least δ at which 95% of trials reach the low-error fixed point, on the
    /// default ensemble and with seed 0.
    pub fn new(prior: Arc<dyn Prior>, channel: Arc<dyn Channel>, n: usize) -> Self {
        Self {
            ensemble: Ensemble::default_for(prior.field()),
            prior,
            channel,
            n,
            basis: None,
            success: None,
            target_mse: None,
            delta: None,
            trials: None,
            seed: 0,
        }
    }

    /// The share of trials that must succeed.
    pub fn success(&self) -> f64 {
        self.success.unwrap_or(USUAL_SUCCESS)
    }

    pub(super) fn check(&self) -> Result<()> {
        let (refuse, success) = (|cause| Err(Error::Invalid(cause)), self.success());
        if !(success > 0.0 && success <= MOST_SUCCESS) {
            return refuse(format!(
                "the success rate must be above 0 and at most {MOST_SUCCESS}, not {success}"
            ));
        }
        if self.delta.is_some() && self.success.is_some() {
            return refuse(
                "`success` has no effect with `delta`, which asks for the lowest error at that \
                 budget; give only one of them"
                    .into(),
            );
        }
        // With fewer, a single failure is already too many, so any higher rate is the same demand.
        let fewest = (1.0 / (1.0 - success) - 1e-9).ceil() as usize;
        match self.trials {
            Some(trials) if !(1..=MOST_TRIALS).contains(&trials) => refuse(format!(
                "a design is confirmed by 1 to {MOST_TRIALS} trials, not {trials}"
            )),
            Some(trials) if trials < fewest && self.delta.is_none() => refuse(format!(
                "{trials} trials cannot confirm a success rate of {success}; \
                 give at least {fewest}, or a lower `success`"
            )),
            _ => {
                let delta = self.delta.unwrap_or(1.0 / self.n.max(1) as f64);
                self.design_at(&Coupling::iid(), delta).map(drop)
            }
        }
    }

    pub(super) fn design(&self, coupling: &Coupling, m: usize) -> Result<Design> {
        self.design_at(coupling, m as f64 / self.n.max(1) as f64)
    }

    fn design_at(&self, coupling: &Coupling, delta: f64) -> Result<Design> {
        let ensemble = self.ensemble.in_field(self.prior.field())?;
        let design = design(
            &crate::simulate::coupling_for(&*self.prior, coupling),
            ensemble,
            self.n,
            delta,
            self.seed,
        )?;
        match self.basis {
            Some(basis) => in_basis(design, basis.kind, Some(basis.shape)),
            None => Ok(design),
        }
    }

    /// The theory of the model on a design, or on any large one.
    pub(super) fn theory(&self, design: Option<&Design>) -> Result<Theory> {
        let layout = design.map(|design| &design.layout);
        crate::theory_for(&self.prior, &self.channel, self.ensemble, layout)
    }

    pub(super) fn predicted_mse(&self, theory: &Theory, design: &Design) -> Result<f64> {
        let own = (self.ensemble == Ensemble::Pooling)
            .then(|| self.theory(Some(design)))
            .transpose()?;
        let (theory, layout) = (own.as_ref().unwrap_or(theory), &design.layout);
        let outcome = theory.evolve(&layout.into(), layout.delta(), &Limits::default())?;
        Ok(outcome.mse)
    }
}
