use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;

use rand::Rng;

use crate::{Error, Field, Level, Parameter, Result, Role, Spec, Values};

/// What one measurement y says about Z ~ N(p, τ).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// ln P(y | p, τ): a probability where y is an atom of the output, and a density elsewhere.
    pub log_evidence: f64,
    /// g_out = (E[Z | p, y] − p)/τ, which is the derivative of `log_evidence` in p.
    pub s: f64,
    /// −∂s/∂p.
    pub slope: f64,
}

/// The values that a channel can give.
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs {
    /// Values that have positive probability.
    pub atoms: Vec<f64>,
    /// The lower end of the half-line on which y has a density; −∞ for the whole line.
    pub density_from: Option<f64>,
}

impl Outputs {
    /// Any real number.
    pub const ANY: Self = Self {
        atoms: Vec::new(),
        density_from: Some(f64::NEG_INFINITY),
    };

    /// Any number from 0 upwards.
    pub const NON_NEGATIVE: Self = Self {
        atoms: Vec::new(),
        density_from: Some(0.0),
    };

    /// These values and no others.
    pub fn only(atoms: Vec<f64>) -> Self {
        Self {
            atoms,
            density_from: None,
        }
    }

    /// Whether `y` is one of the outputs.
    pub fn contains(&self, y: f64) -> bool {
        y.is_finite() && (self.density_from.is_some_and(|low| y >= low) || self.atoms.contains(&y))
    }
}

impl fmt::Display for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.density_from {
            Some(f64::NEG_INFINITY) => f.write_str("finite numbers"),
            Some(low) => write!(f, "finite numbers that are not below {low}"),
            None => write!(f, "only the values {:?}", self.atoms),
        }
    }
}

/// What kind of computation a channel's score is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// It is quick, and good to rounding.
    Exact,
    /// It comes from a table, and is good to a few parts in a million.
    Tabulated,
    /// The same, and it depends on y − p alone.
    TabulatedNoise,
    /// It is quick only for many entries at once.
    Batched,
}

/// The law of a measurement y given z.
///
/// Only [`score`](Self::score) and [`sample`](Self::sample) are required. A channel whose output
/// is restricted, symmetric or noiseless should say so too.
pub trait Channel: Debug + Send + Sync {
    /// The score of `y` when Z ~ N(`p`, `tau`).
    ///
    /// Compute s and the slope directly: differences of posterior moments cancel when τ is far
    /// below the noise.
    fn score(&self, p: f64, y: f64, tau: f64) -> Score;

    /// Draws `y[i]` given `z[i]`.
    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]);

    /// The name and every parameter.
    fn spec(&self) -> Spec {
        Spec::named("custom")
    }

    /// The parameters that can be learned.
    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// The channel with other `values` of its [`parameters`](Self::parameters), in their order.
    fn with_parameters(&self, _values: &[f64]) -> Result<Arc<dyn Channel>> {
        Err(self.spec().error("its parameters cannot be changed"))
    }

    /// Whether z is real or complex.
    ///
    /// A complex channel implements [`scores`](Self::scores) itself. If its y is real, it must be
    /// blind to phase, and its scalar [`score`](Self::score) takes p on the real axis.
    fn field(&self) -> Field {
        Field::Real
    }

    /// The channel of the same name for complex z, if there is one.
    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        None
    }

    /// Whether y is real or complex.
    fn output_field(&self) -> Field {
        Field::Real
    }

    /// The values that y can take.
    fn outputs(&self) -> Outputs {
        Outputs::ANY
    }

    /// Whether y is a count. Its [`outputs`](Self::outputs) are then a half-line, and its
    /// [`score`](Self::score) must be smooth between the whole numbers.
    fn gives_counts(&self) -> bool {
        false
    }

    /// The places, among the atoms of [`outputs`](Self::outputs), of all that are not negligible when
    /// z ~ N(p, τ). The range may pass their end. A channel with many spares the theory the rest.
    fn likely_atoms(&self, _p: f64, _tau: f64) -> Range<usize> {
        0..usize::MAX
    }

    /// Any z but 0 at which the law of y has a corner. The theory finds the edges of bins by itself.
    fn corners(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Where y is z plus a mixture of Gaussian noises, their variances. They guide the theory's integrals.
    fn noise_scales(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Whether y is blind to the sign of z.
    fn is_symmetric(&self) -> bool {
        false
    }

    /// Whether y only tells if a pool holds any positive item. Such a channel needs a plan of pools.
    fn is_yes_or_no(&self) -> bool {
        false
    }

    /// Whether y is z plus Gaussian noise.
    fn is_additive(&self) -> bool {
        false
    }

    /// The variance by which the channel blurs z before it is seen. It sets the scale of z where
    /// the size of y cannot.
    fn blur(&self) -> f64 {
        let noises = self.parameters().into_iter();
        let noises = noises.filter(|own| own.role == Role::Noise);
        noises.map(|own| own.value).sum()
    }

    /// κ, the limit of τ·F(τ) at τ = 0: the share of z that y fixes exactly. Noise makes it 0.
    fn exact_share(&self) -> f64 {
        0.0
    }

    /// σ², if y = q(z + N(0, σ²)) for a q with no scale of its own, such as a sign or a square.
    ///
    /// (τ + σ²)·F then depends on one ratio alone, which makes state evolution much faster.
    fn scale_free_noise(&self) -> Option<f64> {
        None
    }

    /// s and the slope of many entries.
    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        for (index, (&p, &y)) in p.iter().zip(y).enumerate() {
            let score = self.score(p, y, tau.at(index));
            (s[index], slope[index]) = (score.s, score.slope);
        }
        Ok(())
    }

    /// ln P(y | p, τ) of many entries, up to a constant. A real y of a complex z sees only |p|.
    fn log_evidences(&self, p: &[f64], y: &[f64], tau: &[f64]) -> Result<Vec<f64>> {
        let sizes = p
            .chunks(self.field().width())
            .map(|p| p.get(1).map_or(p[0], |im| p[0].hypot(*im)));
        Ok(sizes
            .zip(y)
            .zip(tau)
            .map(|((p, &y), &tau)| self.score(p, y, tau).log_evidence)
            .collect())
    }

    /// z's mean power over the noise's, if the channel was stated so. [`at_power`] then fixes its noise.
    fn snr(&self) -> Option<f64> {
        None
    }

    /// How much state evolution can ask of [`score`](Self::score).
    fn cost(&self) -> Cost {
        Cost::Exact
    }

    /// Σ ln P(`y[i]` | Z ~ N(`z[i]`, `tau`)), for a real channel and `tau` above 0.
    ///
    /// A sampler uses `tau` to temper, so a channel may blur in a cheaper way that agrees at 0.
    fn log_likelihood(&self, z: &[f64], y: &[f64], tau: f64) -> f64 {
        let scores = z.iter().zip(y).map(|(&z, &y)| self.score(z, y, tau));
        scores.map(|score| score.log_evidence).sum()
    }

    /// Whether [`log_likelihood`](Self::log_likelihood) is vectorised, as the sampler needs.
    fn is_sampled_quickly(&self) -> bool {
        false
    }

    /// Refuses measurements that the channel cannot produce.
    fn check(&self, y: &[f64]) -> Result<()> {
        let (outputs, counts) = (self.outputs(), self.gives_counts());
        match y
            .iter()
            .position(|&value| !outputs.contains(value) || counts && value.fract() != 0.0)
        {
            None => Ok(()),
            Some(index) => Err(Error::ImpossibleOutput {
                index: index / self.output_field().width(),
                value: y[index],
                channel: self.spec().to_string(),
                outputs: if counts {
                    "whole numbers that are not below 0".into()
                } else {
                    outputs.to_string()
                },
            }),
        }
    }
}

impl dyn Channel + '_ {
    /// Draws y given `z`.
    pub fn measure<'a>(
        &self,
        rng: &mut dyn Rng,
        z: impl Into<Values<'a>>,
    ) -> Result<Values<'static>> {
        let z = z.into();
        let converted = (z.field() != self.field()).then(|| self.converted(z.field()));
        let converted = converted.transpose()?;
        let channel = converted.as_deref().unwrap_or(self);
        let (count, field) = (z.shape()[0], channel.output_field());
        let mut y = vec![0.0; count * field.width()];
        channel.sample(rng, &z.numbers(), &mut y);
        Ok(Values::vector(field, y))
    }

    /// The channel for signals of `field`, which is not its own.
    pub(crate) fn converted(&self, field: Field) -> Result<Arc<dyn Channel>> {
        let converted = self.for_complex().filter(|_| field == Field::Complex);
        let cause = || format!("this channel does not take a {field} signal");
        converted.ok_or_else(|| self.spec().error(cause()))
    }
}

/// `channel` as it acts on a signal of `field`.
pub fn channel_in(channel: Arc<dyn Channel>, field: Field) -> Result<Arc<dyn Channel>> {
    match channel.field() == field {
        true => Ok(channel),
        false => channel.converted(field),
    }
}

/// `channel` for z of this mean `power`, which matters only if it was stated by its `snr`.
pub fn at_power(channel: &Arc<dyn Channel>, power: f64) -> Result<Arc<dyn Channel>> {
    match channel.snr() {
        Some(snr) => with_noise(&**channel, power / snr),
        None => Ok(Arc::clone(channel)),
    }
}

pub(crate) fn with_noise(channel: &dyn Channel, noise: f64) -> Result<Arc<dyn Channel>> {
    let values = channel.parameters().into_iter().map(|own| {
        if own.role == Role::Noise {
            noise
        } else {
            own.value
        }
    });
    channel.with_parameters(&values.collect::<Vec<_>>())
}
