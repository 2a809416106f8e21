use std::sync::Arc;

use amp::Model;
use glm_core::learning::PriorFamily;
use glm_core::{
    Bayes, Channel, Denoiser, Estimator, Field, Spec, channel_in, parse_channel, parse_denoiser,
};
use sensing::{Basis, BasisKind};

use crate::Result;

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

    pub(crate) fn basis_for(&self, n: usize) -> Result<Option<Basis>> {
        Ok(self
            .basis
            .map(|kind| Basis::new(kind, self.shape, n))
            .transpose()?)
    }

    pub(crate) fn channel_in(&self, field: Field) -> Result<Arc<dyn Channel>> {
        let channel = match &self.channel {
            Given::Spec(spec) => parse_channel(spec)?,
            Given::Object(channel) => Arc::clone(channel),
        };
        Ok(channel_in(channel, field)?)
    }

    /// The solver's model. Where no prior says otherwise, the signal is of the `usual` field and
    /// has the `usual_prior`, or else a mixture.
    pub(crate) fn model(
        &self,
        usual: Field,
        usual_prior: Option<&str>,
        basis: Option<Basis>,
    ) -> Result<Model> {
        let learned = |family: PriorFamily| -> Result<(Arc<dyn Denoiser>, _)> {
            let stand_in = Bayes(Arc::clone(family.start(1.0, 1.0)?.prior()));
            Ok((Arc::new(stand_in), Some(family)))
        };
        let usual_prior = usual_prior.map(Given::from);
        let (input, priors) = match self.prior.as_ref().or(usual_prior.as_ref()) {
            None => learned(PriorFamily::general(usual))?,
            Some(Given::Object(input)) => (Arc::clone(input), None),
            Some(Given::Spec(spec)) => match PriorFamily::of(spec)? {
                Some(family) => learned(family)?,
                None => (parse_denoiser(spec)?, None),
            },
        };
        // The catalogue's only g_in that is no prior, soft thresholding, is real.
        let other = if matches!(self.prior, Some(Given::Spec(_))) {
            Field::Real
        } else {
            usual
        };
        let channel = self.channel_in(input.prior().map_or(other, |prior| prior.field()))?;
        let has_noise = |spec: Spec| spec.get("noise-var").is_some();
        let learns_noise = match &self.channel {
            // Only under a prior does y tell the noise from the error.
            Given::Spec(spec) => {
                input.prior().is_some() && has_noise(channel.spec()) && !has_noise(spec.parse()?)
            }
            Given::Object(_) => false,
        };
        let scales = basis
            .filter(|_| priors.is_some())
            .map(|basis| basis.scales().into());
        Ok(Model {
            estimator: Estimator::with_denoiser(input, channel),
            priors,
            learns_noise,
            scales,
        })
    }
}
