use std::fmt;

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

/// What a run found. Every number in it is finite, whatever the status.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// x̂, in the user's order.
    pub estimate: Vec<f64>,
    /// The posterior variance of each entry; ∂η/∂r for a g_in that is no posterior mean.
    pub variances: Vec<f64>,
    /// The expected ‖x̂ − x‖²/n, up to the global sign where the model cannot tell it.
    pub estimated_mse: f64,
    /// Whether the solver vouches for `estimated_mse`.
    pub status: Status,
    /// The iterations run.
    pub iterations: usize,
}
