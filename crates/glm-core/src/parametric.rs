use std::fmt::Debug;
use std::sync::Arc;

use crate::channels::Shifted;
use crate::{Bayes, Channel, Denoiser, Error, Field, OutputStep, Parameter, Prior, Result, Role};

/// A g_in or a g_out, with the parameters of the model behind it.
pub trait Adjustable: Debug {
    /// The parameters; none for a function that comes from no model.
    fn parameters(&self) -> Vec<Parameter>;

    /// The function with these values of its parameters.
    fn with_parameters(&self, values: &[f64]) -> Result<Arc<Self>>;
}

fn no_model() -> Error {
    Error::Parameter("only a prior or a channel has parameters".into())
}

impl Adjustable for dyn Denoiser {
    fn parameters(&self) -> Vec<Parameter> {
        self.prior().map(Prior::parameters).unwrap_or_default()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<Self>> {
        let prior = self.prior().ok_or_else(no_model)?;
        Ok(Arc::new(Bayes(prior.with_parameters(values)?)))
    }
}

impl Adjustable for dyn OutputStep {
    fn parameters(&self) -> Vec<Parameter> {
        self.channel().map(Channel::parameters).unwrap_or_default()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<Self>> {
        let channel = self.channel().ok_or_else(no_model)?;
        Ok(Arc::new(Bayes(channel.with_parameters(values)?)))
    }
}

/// A model whose parameters are each known or learned.
///
/// Parsed from a spec, it learns those that the spec leaves out. Made from an object, it learns
/// those that are named in [`learning`](Self::learning).
#[derive(Debug)]
pub struct Parametric<F: ?Sized> {
    function: Arc<F>,
    is_learned: Vec<bool>,
}

/// The priors that a solver may choose from, or any other g_in.
pub type PriorFamily = Parametric<dyn Denoiser>;
/// The channels that a solver may choose from, or any other g_out.
pub type ChannelFamily = Parametric<dyn OutputStep>;

impl<F: ?Sized> Clone for Parametric<F> {
    fn clone(&self) -> Self {
        Self {
            function: Arc::clone(&self.function),
            is_learned: self.is_learned.clone(),
        }
    }
}

impl<F: Adjustable + ?Sized> Parametric<F> {
    /// A function that is used as it is.
    pub fn known(function: Arc<F>) -> Self {
        let is_learned = Vec::new();
        Self {
            function,
            is_learned,
        }
    }

    /// Learns the parameters of these names, and no others.
    pub fn learning(self, names: &[&str]) -> Result<Self> {
        let own = self.function.parameters();
        match (names.iter()).find(|&&name| own.iter().all(|parameter| parameter.name != name)) {
            Some(name) => Err(Error::Parameter(format!(
                "the model has no parameter `{name}` to learn"
            ))),
            None => Ok(self.learning_if(|parameter| names.contains(&parameter.name))),
        }
    }

    pub(crate) fn learning_if(self, picks: impl Fn(&Parameter) -> bool) -> Self {
        let is_learned = self.function.parameters().iter().map(picks).collect();
        Self { is_learned, ..self }
    }

    /// The function, with the values that it has now.
    pub fn function(&self) -> &Arc<F> {
        &self.function
    }

    /// Whether anything is learned.
    pub fn is_open(&self) -> bool {
        self.is_learned.contains(&true)
    }

    /// The learned parameters, each with its place among all.
    pub fn learned(&self) -> Vec<(usize, Parameter)> {
        let own = self.is_open().then(|| self.function.parameters());
        let own = own.into_iter().flatten().enumerate();
        own.filter(|(index, _)| self.is_learned[*index]).collect()
    }

    /// Whether a parameter of this role is learned.
    pub fn learns(&self, role: Role) -> bool {
        self.learned().iter().any(|own| own.1.role == role)
    }

    /// The family with the `value` that each parameter is given from its place, and none changed
    /// where that is `None`.
    pub(crate) fn changed(&self, value: impl Fn(usize, Parameter) -> Option<f64>) -> Result<Self> {
        let own = self.function.parameters().into_iter().enumerate();
        let values = own.map(|(index, own)| value(index, own).unwrap_or(own.value));
        Ok(Self {
            function: self.function.with_parameters(&values.collect::<Vec<_>>())?,
            is_learned: self.is_learned.clone(),
        })
    }

    /// The same for the learned parameters alone.
    pub(crate) fn moved(&self, value: impl Fn(Parameter) -> Option<f64>) -> Result<Self> {
        let is_learned = |index: usize| self.is_learned.get(index) == Some(&true);
        self.changed(|index, own| value(own).filter(|_| is_learned(index)))
    }

    /// The value of the parameter of this role, if there is one.
    pub fn value(&self, role: Role) -> Option<f64> {
        let mut own = self.function.parameters().into_iter();
        own.find(|own| own.role == role).map(|own| own.value)
    }

    /// The family with another value for this role, as near to `value` as a model may be.
    pub fn with_value(&self, role: Role, value: f64) -> Result<Self> {
        self.changed(|_, own| (own.role == role).then_some(crate::error::in_range(value)))
    }

    /// The family with every parameter of this role known.
    pub fn holding(mut self, role: Role) -> Self {
        for (index, own) in self.learned() {
            self.is_learned[index] = own.role != role;
        }
        self
    }
}

impl From<Arc<dyn Prior>> for PriorFamily {
    fn from(prior: Arc<dyn Prior>) -> Self {
        Self::known(Arc::new(Bayes(prior)))
    }
}

impl From<Arc<dyn Channel>> for ChannelFamily {
    fn from(channel: Arc<dyn Channel>) -> Self {
        Self::known(Arc::new(Bayes(channel)))
    }
}

impl PriorFamily {
    /// The family for `columns` signals with one support, of which this describes each.
    pub fn joint(&self, columns: usize) -> Result<Self> {
        let entry = self.function.prior().ok_or_else(no_model)?;
        if matches!(entry.structure(), crate::Structure::Joint(own) if own == columns) {
            return Ok(self.clone());
        }
        let values = Vec::from_iter(entry.parameters().iter().map(|own| own.value));
        let joint: Arc<dyn Prior> = Arc::new(crate::priors::Joint::new(
            entry.with_parameters(&values)?,
            columns,
        )?);
        Ok(Self {
            is_learned: self.is_learned.clone(),
            ..joint.into()
        })
    }
}

impl ChannelFamily {
    /// The family as it acts on a signal of `field`.
    pub fn in_field(&self, field: Field) -> Result<Self> {
        let mut family = self.clone();
        if let Some(channel) = (self.function.channel()).filter(|own| own.field() != field) {
            family.function = Arc::new(Bayes(channel.converted(field)?));
        }
        Ok(family)
    }

    /// The variance of the noise, if the channel has any to state.
    pub fn noise(&self) -> Option<f64> {
        self.value(Role::Noise)
    }

    /// The family with another noise, as near to `variance` as a model may be.
    pub fn with_noise(&self, variance: f64) -> Result<Self> {
        self.with_value(Role::Noise, variance)
    }

    /// The family that also learns an intercept, in place of any background that it was to learn.
    pub fn with_intercept(&self) -> Result<Self> {
        let own = match self.learns(Role::Background) {
            true => self
                .with_value(Role::Background, 0.0)?
                .holding(Role::Background),
            false => self.clone(),
        };
        let inner = own.function.shared_channel().ok_or_else(no_model)?;
        let mut is_learned = [vec![true], own.is_learned].concat();
        is_learned.resize(1 + inner.parameters().len(), false);
        let shifted: Arc<dyn Channel> = Arc::new(Shifted {
            inner,
            intercept: 0.0,
        });
        Ok(Self {
            is_learned,
            ..shifted.into()
        })
    }

    /// The family that learns its noise, whatever was stated.
    pub fn learning_noise(&self) -> Self {
        let learned = self.learned();
        (self.clone()).learning_if(|own| {
            own.role == Role::Noise || learned.iter().any(|other| other.1 == *own)
        })
    }

    /// The family that is known to have no noise.
    pub fn noiseless(&self) -> Result<Self> {
        Ok(self.with_noise(0.0)?.holding(Role::Noise))
    }
}
