//! The posterior to be sampled.

use std::sync::Arc;

use glm_core::{Channel, Component, Field};

use super::columns::Columns;

/// Which parts of a prior are sampled too. Atoms never move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Learned {
    /// The weights of all components.
    pub weights: bool,
    /// The means of the Gaussian components. Those of a complex prior stay 0.
    pub means: bool,
    /// The variances of the Gaussian components.
    pub variances: bool,
}

/// The law of y given z = Ax.
#[derive(Clone, Debug)]
pub enum Likelihood {
    /// y = z + Gaussian noise, real or complex.
    Gaussian {
        /// The noise's variance, which may be 0. `None` learns it.
        noise: Option<f64>,
    },
    /// A real channel that is noisy or has discrete outputs.
    Channel {
        /// The channel, with any noise that is stated.
        channel: Arc<dyn Channel>,
        /// Whether Gaussian noise of a learned variance is added to z before the channel.
        learns_noise: bool,
        /// A rough mean square of z, which centres the priors of learned parameters.
        z_power: f64,
    },
}

/// A posterior, and how hard to try.
#[derive(Clone, Debug)]
pub struct Target {
    /// The matrix.
    pub columns: Columns,
    /// One measurement for each row, with complex parts interleaved.
    pub y: Vec<f64>,
    /// The components, with a first guess at their learned parts. `None` learns an atom at 0 and
    /// two Gaussians.
    pub prior: Option<(Vec<Component>, Learned)>,
    /// The likelihood.
    pub likelihood: Likelihood,
    /// The factor on the limit of work. At 1 the limit is about 1.2 s of one core. Above 1, the
    /// Monte Carlo variance at which the chains stop falls by this factor too.
    pub effort: f64,
}

/// What the cost of sampling depends on. Sparse matrices cost as much as dense ones.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// m.
    pub rows: usize,
    /// n.
    pub columns: usize,
    /// How many entries are expected to differ from the prior's heaviest atom.
    pub active: usize,
    /// Whether the prior has only atoms.
    pub is_discrete: bool,
    /// Whether the likelihood is [`Likelihood::Gaussian`].
    pub is_gaussian: bool,
    /// Whether the signal is real or complex.
    pub field: Field,
}
