use std::sync::Arc;

use glm_core::{Channel, Cost};

use super::OutputLaw;
use super::fisher::Fisher;
use super::sampled::Sampled;
use crate::Result;
use crate::error::{Interrupt, require};
use crate::numeric::table::{Axis, Table};

/// Below this (ρ − τ)/τ, F is constant, or proportional to it if the channel is symmetric.
const LEAST_RATIO: f64 = 1e-9;

/// F(τ, ρ) of a channel, at every τ and ρ.
pub struct Precision {
    fisher: Fisher,
    is_symmetric: bool,
    shape: Shape,
}

enum Shape {
    ScaleFree(Curve),
    General(Surface),
    Sampled(Sampled),
}

impl Precision {
    /// The precision of a channel whose z has a variance of about `power`.
    pub fn new(channel: Arc<dyn Channel>, power: f64) -> Result<Self> {
        let (is_symmetric, noise) = (channel.is_symmetric(), channel.scale_free_noise());
        let fisher = Fisher::new(OutputLaw::new(channel, power.sqrt()));
        let shape = match noise {
            _ if fisher.law.channel.cost() == Cost::Batched => {
                Ok(Shape::Sampled(Sampled::new(power)))
            }
            Some(noise) => Curve::new(&fisher, noise, power).map(Shape::ScaleFree),
            None => Surface::new(&fisher, power).map(Shape::General),
        };
        Ok(Self {
            shape: shape
                .map_err(|error| error.computing(format_args!("the channel's precision")))?,
            fisher,
            is_symmetric,
        })
    }

    pub fn law(&self) -> &OutputLaw {
        &self.fisher.law
    }

    pub fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.fisher.interrupt = interrupt;
    }

    #[inline]
    pub fn at(&self, tau: f64, rho: f64) -> Result<f64> {
        let (spread, least) = match &self.shape {
            Shape::ScaleFree(curve) => (rho - tau, LEAST_RATIO * (tau + curve.noise)),
            _ => (rho - tau, LEAST_RATIO * tau),
        };
        let precision = match &self.shape {
            Shape::ScaleFree(curve) => curve.at(&self.fisher, tau, spread.max(least)),
            Shape::Sampled(sampled) => sampled.at(
                &*self.law().channel,
                tau,
                spread.max(least),
                &self.fisher.interrupt,
            ),
            Shape::General(surface) => surface.at(&self.fisher, tau, spread.max(least)),
        };
        match precision {
            Ok(precision) if self.is_symmetric && spread < least => {
                Ok(precision * spread.max(0.0) / least)
            }
            Ok(precision) => Ok(precision),
            Err(error) => Err(error.computing(format_args!(
                "the channel's precision at τ = {tau:.3e}, ρ = {rho:.3e}"
            ))),
        }
    }
}

/// ln((τ + σ²)·F) against ln((ρ − τ)/(τ + σ²)), for a scale-free channel.
struct Curve {
    noise: f64,
    /// The one τ at which the integrals are taken.
    tau: f64,
    /// Past the table, (τ + σ²)·F = `limit` + `excess`/√ratio.
    limit: f64,
    excess: f64,
    table: Table<1>,
}

impl Curve {
    const MOST_RATIO: f64 = 1e10;

    fn new(fisher: &Fisher, noise: f64, power: f64) -> Result<Self> {
        let mut curve = Self {
            noise,
            tau: power + noise,
            limit: 0.0,
            excess: 0.0,
            table: Table::new([Axis::new(LEAST_RATIO.ln(), Self::MOST_RATIO.ln(), 2.0)]),
        };
        let last = curve.share(fisher, Self::MOST_RATIO)?;
        let limit = 2.0 * last - curve.share(fisher, Self::MOST_RATIO / 4.0)?;
        curve.limit = if limit < 1e-7 { 0.0 } else { limit };
        curve.excess = (last - curve.limit) * Self::MOST_RATIO.sqrt();
        Ok(curve)
    }

    fn share(&self, fisher: &Fisher, ratio: f64) -> Result<f64> {
        let total = self.tau + self.noise;
        Ok(total * fisher.mean(self.tau, ratio * total)?)
    }

    #[inline]
    fn at(&self, fisher: &Fisher, tau: f64, spread: f64) -> Result<f64> {
        let inverse = (tau + self.noise).recip();
        let ratio = spread * inverse;
        if ratio > Self::MOST_RATIO {
            return Ok((self.limit + self.excess / ratio.sqrt()) * inverse);
        }
        let log_share = |[log_ratio]: [f64; 1]| Ok(self.share(fisher, log_ratio.exp())?.ln());
        Ok(self.table.get([ratio.ln()], log_share)?.exp() * inverse)
    }
}

/// ln F against ln(√τ + `knee`) and ln(ρ − τ), for any channel.
///
/// Far below the noise F is a smooth function of √τ, so the knee fits all such τ into one cell.
struct Surface {
    power: f64,
    knee: f64,
    /// Below this ln(√τ + `knee`), ln F is nearly a line, and a table with wider cells holds it.
    bend: f64,
    tables: Box<[Table<2>; 2]>,
}

impl Surface {
    /// The table's range, as multiples of the signal's power.
    const LEAST_TAU: f64 = 1e-16;
    const LEAST_SPREAD: f64 = 1e-26;
    const MOST: f64 = 1e16;

    fn new(fisher: &Fisher, power: f64) -> Result<Self> {
        let least_tau = Self::LEAST_TAU * power;
        let typical = [-2.0, -0.5, 0.5, 2.0].map(|k| k * power.sqrt());
        let mut sharpest = power.recip();
        for &p in typical.iter().chain(fisher.law.corners()) {
            sharpest = sharpest.max(fisher.at(p, least_tau, power.recip())?);
        }
        // Where a count's mean reaches 0, F grows as ln τ however small that is.
        let knee = 0.1
            * if fisher.law.channel.gives_counts() {
                least_tau.sqrt()
            } else {
                sharpest.sqrt().recip()
            };
        let tau_axis = |tau: f64| (tau.sqrt() + knee).ln();
        let most = Self::MOST * power;
        let spreads = Axis::new((Self::LEAST_SPREAD * power).ln(), most.ln(), 2.0);
        let (least, bend) = (tau_axis(least_tau), (1e-4 * power).sqrt().ln());
        let tables = [
            (least.min(bend - 1.0), bend, 5.0),
            (least.max(bend), tau_axis(most), 1.0),
        ]
        .map(|(low, high, width)| {
            Table::new([Axis::new(low, high, width), spreads]).coarser(fisher.law.roughness)
        });
        Ok(Self {
            power,
            knee,
            bend,
            tables: tables.into(),
        })
    }

    fn at(&self, fisher: &Fisher, tau: f64, spread: f64) -> Result<f64> {
        require(tau + spread <= Self::MOST * self.power, || {
            format!(
                "z's variance is more than {:e} times the signal's",
                Self::MOST
            )
        })?;
        let least_tau = Self::LEAST_TAU * self.power;
        if tau < least_tau {
            // F grows as 1/τ for exact outputs, as 1/√τ for noiseless bins, and not at all with noise.
            let last = self.at(fisher, least_tau, spread)?;
            let halves = (last / self.at(fisher, 4.0 * least_tau, spread)?)
                .log2()
                .round();
            return Ok(last * (least_tau / tau).powf(0.5 * halves.max(0.0)));
        }
        let spread = spread.max(Self::LEAST_SPREAD * self.power);
        // Keeps the logarithm finite where y says nothing about z.
        let floor = |tau: f64, spread: f64| 1e-14 / (tau + spread + self.power);
        let at = [(tau.sqrt() + self.knee).ln(), spread.ln()];
        let log_precision =
            self.tables[usize::from(at[0] >= self.bend)].get(at, |[log_root, log_spread]| {
                let (tau, spread) = ((log_root.exp() - self.knee).powi(2), log_spread.exp());
                Ok((fisher.mean(tau, spread)? + floor(tau, spread)).ln())
            })?;
        Ok((log_precision.exp() - floor(tau, spread)).max(0.0))
    }
}
