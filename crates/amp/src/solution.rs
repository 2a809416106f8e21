use std::fmt;

use glm_core::{Spec, Values};
use ndarray::{Array1, Array2, ArrayD};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The iteration settled and y fits the estimate, so the estimated MSE can be trusted. It may
    /// well be large: too few measurements is a result, not a failure.
    Converged,
    /// The iteration had not settled at the limit.
    IterationLimit,
    /// The iteration blew up, even with damping.
    Diverged,
    /// The iteration settled, but y fits worse than the estimated error allows.
    ModelMismatch,
}

impl Status {
    /// Every status.
    pub const ALL: [Self; 4] = [
        Self::Converged,
        Self::IterationLimit,
        Self::Diverged,
        Self::ModelMismatch,
    ];

    /// The name used in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration-limit",
            Self::Diverged => "diverged",
            Self::ModelMismatch => "model-mismatch",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The algorithm behind a solution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    /// GAMP on one block.
    Gamp,
    /// GAMP on the blocks of a coupled design or a banded matrix.
    CoupledGamp,
    /// VAMP, with one factorisation.
    Vamp,
    /// VAMP, with conjugate gradients in place of a factorisation.
    IterativeVamp,
    /// Belief propagation on a very sparse matrix.
    Propagation,
    /// The posterior sampler.
    Sampler,
    /// The sampler of the `spike-slab` prior, which integrates the spike out.
    SpikeSlab,
    /// ADMM, with a denoiser of whole pictures.
    Admm,
    /// Expectation propagation and a search, for the symbols of a constellation.
    Detection,
}

impl MethodKind {
    /// The name used in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gamp => "gamp",
            Self::CoupledGamp => "sc-gamp",
            Self::Vamp => "vamp",
            Self::IterativeVamp => "vamp-cg",
            Self::Propagation => "bp",
            Self::Sampler => "sampler",
            Self::SpikeSlab => "spike-slab",
            Self::Admm => "admm",
            Self::Detection => "ep-search",
        }
    }
}

/// What predictions need, beyond the estimate.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// A matrix E whose EEᵀ is the covariance of x and, in its last row, the intercept. It is made of
    /// a few hundred draws, so each variance is good to about a tenth.
    pub errors: Array2<f64>,
    /// The mean of each z, with the intercept, as the other measurements predict it.
    pub held_out_means: Array1<f64>,
    /// The variance of that prediction.
    pub held_out_variances: Array1<f64>,
}

/// What a run found. Every number in it is finite, whatever the status.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// x̂, in the user's order.
    pub estimate: Values<'static>,
    /// The posterior variance of each entry; ∂η/∂r for a g_in that is no posterior mean.
    pub variances: Array1<f64>,
    /// b in z = Ax + b, if it was asked for.
    pub intercept: Option<f64>,
    /// If it was asked for, with a real matrix and no basis.
    pub posterior: Option<Posterior>,
    /// If they were asked for: with an atom or a spike at 0, each entry's chance of lying outside it; with any
    /// other discrete prior, an n × atoms table. None for any other prior, or with a basis.
    pub probabilities: Option<ArrayD<f64>>,
    /// The expected ‖x̂ − x‖²/n, up to the global sign where the model cannot tell it.
    pub estimated_mse: f64,
    /// Whether the solver vouches for `estimated_mse`.
    pub status: Status,
    /// The iterations run.
    pub iterations: usize,
    /// The algorithm that found it.
    pub method: MethodKind,
    /// The prior, with what was learned; none for a g_in that has no name. With a prior
    /// for each scale, this is their mixture.
    pub prior: Option<Spec>,
    /// The prior of each scale of a basis, from the coarsest, if they were learned apart.
    pub scale_priors: Vec<Spec>,
    /// The channel, with what was learned.
    pub channel: Option<Spec>,
    /// The likely cause of any status but [`Status::Converged`].
    pub doubt: Option<String>,
}
