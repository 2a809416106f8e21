use glm_core::{Role, Values};
use ndarray::Array1;
use sensing::BasisPlan;

use crate::method::Belief;
use crate::model::Model;
use crate::{MethodKind, Result, Snapshot, Solution, Status};

/// How one attempt on one y ended.
pub(crate) struct Outcome {
    pub belief: Belief,
    pub model: Model,
    pub kind: MethodKind,
    pub iterations: usize,
    pub verdict: Verdict,
}

/// What the diagnosis says of a run.
pub(crate) struct Verdict {
    pub status: Status,
    /// The likely cause of any status but `Converged`.
    pub doubt: Option<String>,
    /// The log-likelihood that held-out predictions gain over knowing nothing. It is measured only
    /// where there is doubt.
    pub evidence: f64,
}

impl Verdict {
    pub const VOUCHED: Self = Self {
        status: Status::Converged,
        doubt: None,
        evidence: f64::INFINITY,
    };
}

impl Outcome {
    pub fn is_vouched_for(&self) -> bool {
        self.verdict.status == Status::Converged
    }

    /// Puts the noise back into the units of the `user`'s model, where it is `factor` times larger.
    pub fn restore_noise(&mut self, user: &Model, factor: f64) -> Result<()> {
        let channel = &mut self.model.channel;
        if let Some(noise) = channel
            .noise()
            .filter(|&noise| noise > 0.0 && factor != 1.0)
        {
            let stated = user
                .channel
                .noise()
                .filter(|_| !channel.learns(Role::Noise));
            *channel = channel.with_noise(stated.unwrap_or(factor * noise))?;
        }
        Ok(())
    }

    /// The result for the user, whose signal has its coefficients in `basis` if there is one.
    pub fn into_solution(self, basis: Option<&BasisPlan>) -> Solution {
        let (field, model) = (self.belief.field(), self.model);
        let Belief {
            mut estimate,
            mut variances,
            mse,
        } = self.belief;
        if let Some(basis) = basis {
            basis.synthesise(&mut estimate);
            basis.spread_variances(&mut variances);
        }
        let scales = model.priors.iter().filter(|_| model.priors.len() > 1);
        Solution {
            estimate: Values::vector(field, estimate),
            variances: variances.into(),
            estimated_mse: mse,
            status: self.verdict.status,
            iterations: self.iterations,
            method: self.kind,
            prior: model.input.spec(),
            scale_priors: scales.filter_map(|prior| prior.function().spec()).collect(),
            channel: model.channel().map(|channel| channel.spec()),
            doubt: self.verdict.doubt,
        }
    }
}

impl Snapshot for Outcome {
    fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimate(&self) -> Values<'static> {
        Values::vector(self.belief.field(), self.belief.estimate.clone())
    }

    fn block_mse(&self) -> Array1<f64> {
        Array1::from_elem(1, self.belief.mse)
    }

    fn estimated_mse(&self) -> f64 {
        self.belief.mse
    }
}
