use std::fmt;
use std::sync::Arc;

use glm_core::{Channel, Field, Prior, at_power, channel_in};

use crate::Result;
use crate::error::{Interrupt, require};
use crate::scalar::{Mmse, Precision};

/// An error below this share of Var X counts as 0.
pub(crate) const NEGLIGIBLE: f64 = 1e-30;
/// The share of Var X that a symmetric problem is given to start with.
pub(crate) const HEAD_START: f64 = 1e-6;

/// The theory of one prior and one channel, for every design and every δ.
///
/// Its tables fill as they are used, so the first calls are the slow ones. No result depends on
/// the order of calls or on the threads that make them.
pub struct Theory {
    pub(crate) mmse: Arc<Mmse>,
    channel: Arc<dyn Channel>,
    /// For a channel that is stated by its snr, that of the same without noise.
    pub(crate) precision: Precision,
    pub(crate) interrupt: Interrupt,
}

impl Theory {
    /// The theory of a model. A complex prior makes the channel complex.
    pub fn new(prior: Arc<dyn Prior>, channel: Arc<dyn Channel>) -> Result<Self> {
        let channel = channel_in(channel, prior.field())?;
        // A complex model's integrals are taken along one radius.
        require(prior.field() == Field::Real || prior.is_symmetric(), || {
            "state evolution needs a complex prior to be blind to phase".into()
        })?;
        Self::with_table(Arc::new(Mmse::new(prior)?), channel, Interrupt::default())
    }

    fn with_table(
        mmse: Arc<Mmse>,
        channel: Arc<dyn Channel>,
        interrupt: Interrupt,
    ) -> Result<Self> {
        let mut precision = Precision::new(at_power(&channel, 0.0)?, mmse.power)?;
        precision.set_interrupt(interrupt.clone());
        Ok(Self {
            mmse,
            channel,
            precision,
            interrupt,
        })
    }

    /// The theory with the noise that the channel's `snr` means at `delta`; `None` if it has no `snr`.
    pub fn at_delta(&self, delta: f64) -> Result<Option<Self>> {
        let fixed = |_| {
            Self::with_table(
                Arc::clone(&self.mmse),
                at_power(&self.channel, self.mmse.power / delta)?,
                self.interrupt.clone(),
            )
        };
        crate::error::require_delta(delta)?;
        self.channel.snr().map(fixed).transpose()
    }

    /// The noise on z at `delta` that the channel's precision leaves out.
    pub(crate) fn excess_noise(&self, delta: f64) -> Result<f64> {
        let Some(snr) = self.channel.snr() else {
            return Ok(0.0);
        };
        let is_on_z = self.channel.scale_free_noise().is_some()
            || self.channel.outputs().density_from.is_none();
        require(is_on_z, || {
            "this channel's noise is not added to z, so its `snr` serves only at a given delta; state `noise-var`".into()
        })?;
        Ok(self.mmse.power / (delta * snr))
    }

    /// Makes long calls poll `fired`, and fail with [`Interrupted`](crate::Error::Interrupted)
    /// once it is true. The theory stays usable afterwards.
    pub fn with_interrupt(mut self, fired: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.interrupt = Interrupt(Some(Arc::new(fired)));
        self.precision.set_interrupt(self.interrupt.clone());
        self
    }

    /// The prior.
    pub fn prior(&self) -> &Arc<dyn Prior> {
        &self.mmse.prior
    }

    /// The channel.
    pub fn channel(&self) -> &Arc<dyn Channel> {
        &self.channel
    }

    /// Var X, the error of an estimate that ignores y.
    pub fn variance(&self) -> f64 {
        self.mmse.variance
    }

    /// The least error in estimating X from √`snr`·X + N(0, 1), with circular noise if X is complex.
    pub fn mmse(&self, snr: f64) -> Result<f64> {
        require_snr(snr)?;
        self.mmse.at(snr)
    }

    /// The mutual information of that scalar channel, in nats.
    pub fn information(&self, snr: f64) -> Result<f64> {
        require_snr(snr)?;
        Ok(self.nats_per_area() * self.mmse.area(0.0, snr)?)
    }

    /// The channel's precision F(τ, ρ) = E s², where Z has variance ρ and τ of it is unknown.
    pub fn precision(&self, tau: f64, rho: f64) -> Result<f64> {
        require(tau > 0.0 && tau <= rho && rho.is_finite(), || {
            format!("the precision needs 0 < tau ≤ rho, not tau = {tau} and rho = {rho}")
        })?;
        self.precision.at(tau, rho)
    }

    /// I(snr) over ∫ mmse, which is also the mutual information over min U.
    pub(crate) fn nats_per_area(&self) -> f64 {
        0.5 * self.prior().field().width() as f64
    }

    /// Whether Var X is a fixed point at every δ.
    pub(crate) fn is_symmetric(&self) -> bool {
        self.channel().is_symmetric() && self.prior().mean().powi(2) < 1e-12 * self.variance()
    }

    /// The error that state evolution starts from.
    pub(crate) fn start(&self) -> f64 {
        self.variance()
            * if self.is_symmetric() {
                1.0 - HEAD_START
            } else {
                1.0
            }
    }

    /// The lowest error that is told apart from 0.
    pub(crate) fn resolution(&self, mse_floor: f64) -> Result<f64> {
        require((0.0..self.start()).contains(&mse_floor), || {
            let variance = self.variance();
            format!(
                "the MSE floor must be at least 0 and below Var X = {variance}, not {mse_floor}"
            )
        })?;
        Ok(mse_floor.max(NEGLIGIBLE * self.variance()))
    }

    /// S(x): the snr that an iid design gives an estimate whose error is `x`.
    pub(crate) fn snr(&self, x: f64, delta: f64) -> Result<f64> {
        let noise = self.excess_noise(delta)?;
        self.precision
            .at(x / delta + noise, self.mmse.power / delta + noise)
    }
}

fn require_snr(snr: f64) -> Result<()> {
    require(snr >= 0.0 && snr.is_finite(), || {
        format!("snr must be finite and not negative, not {snr}")
    })
}

impl fmt::Debug for Theory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Theory({}, {})",
            self.prior().spec(),
            self.channel().spec()
        )
    }
}
