use std::sync::Arc;

use glm_core::{Channel, Denoiser};
use sensing::BasisKind;

/// A prior or a channel, as the user gives it.
#[derive(Debug)]
pub enum Given<T: ?Sized> {
    /// A spec. Its `noise-var`, `p`, `mean` and `var` are learned where they are left out.
    Spec(String),
    /// An object, which is used as it is. [`Bayes`](glm_core::Bayes) makes a g_in of a prior.
    Object(Arc<T>),
}

impl<T: ?Sized> From<&str> for Given<T> {
    fn from(spec: &str) -> Self {
        Self::Spec(spec.to_owned())
    }
}

/// What a user knows of the signal and of its measurements. The rest is learned.
#[derive(Debug)]
pub struct Assumptions {
    /// The prior, or any other g_in. With none, a mixture is learned.
    pub prior: Option<Given<dyn Denoiser>>,
    /// The channel.
    pub channel: Given<dyn Channel>,
    /// The basis whose coefficients the prior describes. A design may bring its own.
    pub basis: Option<BasisKind>,
    /// The signal's rows and columns, for the basis. With none it is a series.
    pub shape: Option<[usize; 2]>,
}

impl Assumptions {
    /// Assumptions from specs, with no basis.
    pub fn new(prior: Option<&str>, channel: &str) -> Self {
        Self {
            prior: prior.map(Given::from),
            channel: channel.into(),
            basis: None,
            shape: None,
        }
    }
}
