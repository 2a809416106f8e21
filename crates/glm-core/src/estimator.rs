use std::fmt::Debug;
use std::sync::Arc;

use crate::pictures::PictureDenoiser;
use crate::{Channel, Field, Level, Prior, Result, Spec, channel_in};

/// How much of the signal a g_in must see at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granularity {
    /// It treats each entry on its own, so it can be fused into a pass over the matrix.
    Entry,
    /// It sees whole runs of this many consecutive entries.
    Group(usize),
    /// It sees the whole signal.
    Whole,
}

/// Any g_in: an estimate x̂ = η(r; f) with its derivative.
pub trait Denoiser: Debug + Send + Sync {
    /// Writes η(r; f) to `estimate` and ∂η/∂r to `derivative`.
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        estimate: &mut [f64],
        derivative: &mut [f64],
    ) -> Result<()>;

    /// How much of the signal one call of [`denoise`](Self::denoise) must hold.
    fn granularity(&self) -> Granularity {
        Granularity::Entry
    }

    /// The name and every parameter, if it has a name.
    fn spec(&self) -> Option<Spec> {
        self.prior().map(Prior::spec)
    }

    /// Whether it takes real or complex signals; `None` if it takes either.
    fn field(&self) -> Option<Field> {
        self.prior().map(Prior::field)
    }

    /// The x̂ and v that the iteration starts from.
    fn start(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    /// The lowest f to pass to [`denoise`](Self::denoise).
    fn least_precision(&self) -> f64 {
        f64::MIN_POSITIVE.sqrt()
    }

    /// Values of r at which η has a corner or a jump.
    fn corners(&self, _f: f64) -> Vec<f64> {
        Vec::new()
    }

    /// The denoiser of whole pictures that this stands for, if any.
    fn picture(&self) -> Option<&dyn PictureDenoiser> {
        None
    }

    /// The prior whose posterior mean this is, if any.
    fn prior(&self) -> Option<&dyn Prior> {
        None
    }
}

/// Any g_out: a function s(p, y; τ) with its slope.
pub trait OutputStep: Debug + Send + Sync {
    /// Writes s to `s` and −∂s/∂p to `slope`.
    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()>;

    /// The channel whose score this is, if any.
    fn channel(&self) -> Option<&dyn Channel> {
        None
    }

    /// The same, to keep.
    fn shared_channel(&self) -> Option<Arc<dyn Channel>> {
        None
    }
}

/// The Bayes g_in of a prior, or the Bayes g_out of a channel.
#[derive(Debug)]
pub struct Bayes<T: ?Sized>(pub Arc<T>);

impl Denoiser for Bayes<dyn Prior> {
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        self.0.denoise(r, f, mean, variance)
    }

    fn granularity(&self) -> Granularity {
        match self.0.group() {
            1 => Granularity::Entry,
            size => Granularity::Group(size),
        }
    }

    fn start(&self) -> (f64, f64) {
        (self.0.mean(), self.0.variance())
    }

    fn least_precision(&self) -> f64 {
        self.0.least_precision()
    }

    fn prior(&self) -> Option<&dyn Prior> {
        Some(&*self.0)
    }
}

impl OutputStep for Bayes<dyn Channel> {
    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        self.0.scores(p, y, tau, s, slope)
    }

    fn channel(&self) -> Option<&dyn Channel> {
        Some(&*self.0)
    }

    fn shared_channel(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::clone(&self.0))
    }
}

/// The pair of functions that define a GAMP iteration.
#[derive(Clone, Debug)]
pub struct Estimator {
    /// g_in.
    pub input: Arc<dyn Denoiser>,
    /// g_out.
    pub output: Arc<dyn OutputStep>,
}

impl Estimator {
    /// The Bayes estimator of a model.
    pub fn bayes(prior: Arc<dyn Prior>, channel: Arc<dyn Channel>) -> Self {
        Self::with_denoiser(Arc::new(Bayes(prior)), channel)
    }

    /// Any g_in, with a channel's Bayes g_out. A complex prior makes the channel complex.
    pub fn with_denoiser(input: Arc<dyn Denoiser>, channel: Arc<dyn Channel>) -> Self {
        let field = input.prior().map_or(channel.field(), |prior| prior.field());
        // A channel that cannot follow is refused by whatever runs the estimator.
        let channel = channel_in(Arc::clone(&channel), field).unwrap_or(channel);
        Self {
            input,
            output: Arc::new(Bayes(channel)),
        }
    }

    /// The estimator for z of this mean `power`, if its channel was stated by its `snr`.
    pub fn at_power(&self, power: f64) -> Result<Self> {
        let Some(channel) = self.output.shared_channel() else {
            return Ok(self.clone());
        };
        Ok(Self {
            input: Arc::clone(&self.input),
            output: Arc::new(Bayes(crate::at_power(&channel, power)?)),
        })
    }

    /// The prior and the channel, if both functions are Bayes ones.
    pub fn model(&self) -> Option<(&dyn Prior, &dyn Channel)> {
        self.input.prior().zip(self.output.channel())
    }
}
