//! Runs a search, and reports what it found.

use sensing::Design;
use serde::Serialize;

use super::trials::{Bench, Choice};
use super::{Optimizer, budget, fewest, noise};
use crate::{Progress, Result};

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
    /// For a discrete prior, the bits that each measurement carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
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

impl Optimizer {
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
            rate: self
                .prior
                .entropy()
                .map(|bits| bits / design.layout.delta()),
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
}
