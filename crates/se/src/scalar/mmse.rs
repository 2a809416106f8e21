use std::sync::Arc;

use glm_core::{Prior, Structure};

use super::{Observation, structured};
use crate::error::require;
use crate::numeric::integral::Tolerance;
use crate::numeric::scalar::integrate_decades;
use crate::numeric::table::{Axis, Table};
use crate::{Error, Result};

const TOLERANCE: f64 = 1e-8;

/// mmse(snr) of a prior, at every snr.
///
/// The table holds ln(mmse/(E X² − mmse)) against ln snr. That keeps the digits of a tiny error,
/// and those of a tiny gain, which decide whether a symmetric problem leaves Var X.
pub struct Mmse {
    pub prior: Arc<dyn Prior>,
    pub observation: Observation,
    pub variance: f64,
    pub power: f64,
    /// The weight d of the prior's continuous part.
    pub continuous_weight: f64,
    /// The largest mean square distance of a component from E X.
    pub widest: f64,
    /// The range of the table.
    lowest: f64,
    highest: f64,
    /// snr·mmse − d at `highest`, from where it falls as 1/√snr; none if that is not yet so.
    excess: Option<f64>,
    table: Table<1>,
}

/// mmse and E X² − mmse.
fn integrals(observation: &Observation, snr: f64, tolerance: f64) -> Result<(f64, f64)> {
    let prior = &observation.prior;
    match prior.structure() {
        Structure::Sections(size) => return Ok(structured::sections(size, snr)),
        Structure::Ring(order) => return structured::ring(order, snr, tolerance),
        Structure::Joint(columns) => {
            return structured::joint(
                prior.components()[1],
                [columns as f64, prior.field().width() as f64],
                snr,
                tolerance,
            );
        }
        Structure::Entries | Structure::Parts(_) => {}
    }
    let totals = observation.expect(snr, &[], Tolerance::relative(tolerance), |_, posterior| {
        Ok([1.0, posterior.variance, posterior.mean * posterior.mean])
    });
    let [mass, error, rest] = totals.map_err(|error| {
        let prior = observation.prior.spec();
        error.computing(format_args!(
            "the mmse of the prior `{prior}` at snr {snr:.3e}"
        ))
    })?;
    Ok((error / mass, rest / mass))
}

/// The highest snr to tabulate, and the excess there.
fn reach(observation: &Observation, variance: f64, weight: f64) -> Result<(f64, Option<f64>)> {
    let components = &observation.components;
    let atoms: Vec<_> = components.iter().filter(|c| c.variance == 0.0).collect();
    let gaps = atoms
        .windows(2)
        .map(|pair| (pair[1].mean - pair[0].mean).powi(2));
    let scales = gaps.chain(components.iter().map(|c| c.variance));
    let finest = scales.filter(|&scale| scale > 0.0).fold(f64::MAX, f64::min);
    if weight == 0.0 {
        // The nearest two atoms are confused with probability exp(−snr·gap²/8).
        let finest = match observation.prior.structure() {
            Structure::Sections(size) => 2.0 * size as f64,
            Structure::Ring(order) => 8.0 * (std::f64::consts::PI / order as f64).sin().powi(2),
            _ => finest,
        };
        return Ok((800.0 / finest, Some(0.0)));
    }
    // Go as far as the prior's own rounding error allows.
    let mut snr = 1e14 / finest.max(1e-16 * variance);
    loop {
        match integrals(observation, snr, 0.1 * TOLERANCE) {
            Ok((error, _)) => {
                return Ok((snr, (snr * finest > 999.0).then_some(snr * error - weight)));
            }
            Err(error) if snr * variance < 2e3 => return Err(error),
            Err(_) => snr /= 10.0,
        }
    }
}

impl Mmse {
    pub fn new(prior: Arc<dyn Prior>) -> Result<Self> {
        let (mean, variance, power) = (prior.mean(), prior.variance(), prior.power());
        let continuous_weight = prior.continuous_weight();
        require(
            prior.is_symmetric() || !matches!(prior.structure(), Structure::Joint(_)),
            || "state evolution needs signals with one support to have the mean 0".into(),
        )?;
        let observation = Observation::new(match prior.structure() {
            Structure::Parts(part) => part,
            _ => Arc::clone(&prior),
        });
        let distances =
            (observation.components.iter()).map(|c| (c.mean - mean).powi(2) + c.variance);
        let widest = distances.fold(0.0, f64::max);
        require(
            variance > 0.0 && widest > 0.0 && (power + widest).is_finite(),
            || {
                format!(
                    "the prior needs components and a finite variance above 0, but has variance {variance}"
                )
            },
        )?;
        let lowest = 1e-10 / widest;
        let (highest, excess) = reach(&observation, variance, continuous_weight)?;
        let table =
            Table::new([Axis::new(lowest.ln(), highest.ln(), 2.0)]).coarser(prior.roughness());
        Ok(Self {
            prior,
            observation,
            variance,
            power,
            continuous_weight,
            widest,
            lowest,
            highest,
            excess,
            table,
        })
    }

    #[inline]
    pub fn at(&self, snr: f64) -> Result<f64> {
        if snr < self.lowest {
            return Ok(self.variance * (1.0 - snr * self.variance));
        }
        if snr > self.highest {
            return self.beyond_table(snr);
        }
        let log_odds = self.table.get([snr.ln()], |[log_snr]| {
            let (error, rest) = integrals(&self.observation, log_snr.exp(), TOLERANCE)?;
            Ok((rest / error).ln())
        });
        match log_odds {
            Ok(log_odds) => Ok((self.power / (1.0 + log_odds.exp())).min(self.variance)),
            Err(error) => Err(error.computing(format_args!("the prior's mmse at snr {snr:.3e}"))),
        }
    }

    fn beyond_table(&self, snr: f64) -> Result<f64> {
        let excess = self.excess.ok_or_else(|| {
            Error::inaccurate("rounding hides the prior's narrowest component")
                .computing(format_args!("the prior's mmse at snr {snr:.3e}"))
        })?;
        Ok((self.continuous_weight + excess * (self.highest / snr).sqrt()) / snr)
    }

    /// ∫ mmse between two values of snr.
    pub fn area(&self, from: f64, to: f64) -> Result<f64> {
        let head = |snr: f64| self.variance * snr.min(self.lowest);
        let is_discrete = self.continuous_weight == 0.0;
        let end = |snr: f64| {
            snr.clamp(
                self.lowest,
                if is_discrete { self.highest } else { f64::MAX },
            )
        };
        Ok(head(to) - head(from) + integrate_decades(end(from), end(to), |snr| self.at(snr))?)
    }
}
