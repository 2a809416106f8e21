use std::sync::Arc;

use rand::{Rng, RngExt};

use super::sign::half_line;
use crate::entry::Entry;
use crate::special::{log_normal_cdf, log_sum_exp};
use crate::{Channel, Error, Outputs, Parameter, Result, Role, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "any-positive:sensitivity=0.95,specificity=0.99",
    make: |spec| {
        Ok(Arc::new(AnyPositive::new(
            spec.number_or("sensitivity", 1.0)?,
            spec.number_or("specificity", 1.0)?,
        )?))
    },
}];

/// A pool holds a positive item if z, their count, is above this.
const THRESHOLD: f64 = 0.5;

/// y is 1 if a pool tests positive, and else 0.
#[derive(Clone, Copy, Debug)]
pub struct AnyPositive {
    sensitivity: f64,
    specificity: f64,
}

impl AnyPositive {
    /// The test that is right with these chances, on a pool with a positive item and on one without.
    pub fn new(sensitivity: f64, specificity: f64) -> Result<Self> {
        match sensitivity <= 1.0 && specificity <= 1.0 && sensitivity + specificity > 1.0 {
            true => Ok(Self {
                sensitivity,
                specificity,
            }),
            false => Err(Error::Parameter(format!(
                "sensitivity and specificity must each be at most 1, and add up to more than 1, but they are {sensitivity} and {specificity}"
            ))),
        }
    }
}

impl Channel for AnyPositive {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let (side, [right, wrong]) = match y > 0.5 {
            true => (1.0, [self.sensitivity, 1.0 - self.specificity]),
            false => (-1.0, [self.specificity, 1.0 - self.sensitivity]),
        };
        // y has the chance `wrong` anyhow, and more on its own side of the threshold.
        let sided = (right - wrong).ln() + log_normal_cdf(side * (p - THRESHOLD) / tau.sqrt());
        let log_evidence = log_sum_exp([sided, wrong.ln()].into_iter());
        let (share, (s, slope)) = (
            (sided - log_evidence).exp(),
            half_line(p - THRESHOLD, side, tau),
        );
        Score {
            log_evidence,
            s: share * s,
            slope: share * (slope - (1.0 - share) * s * s),
        }
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        for (y, &z) in y.iter_mut().zip(z) {
            let chance = if z > THRESHOLD {
                self.sensitivity
            } else {
                1.0 - self.specificity
            };
            *y = f64::from(rng.random::<f64>() < chance);
        }
    }

    fn spec(&self) -> Spec {
        Spec::named("any-positive")
            .with("sensitivity", self.sensitivity)
            .with("specificity", self.specificity)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::new("sensitivity", self.sensitivity, Role::Fraction),
            Parameter::new("specificity", self.specificity, Role::Fraction),
        ]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self::new(values[0], values[1])?))
    }

    fn outputs(&self) -> Outputs {
        Outputs::only(vec![0.0, 1.0])
    }

    fn is_yes_or_no(&self) -> bool {
        true
    }
}
