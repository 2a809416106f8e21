use std::f64::consts::TAU;
use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::named::require_probability;
use super::tilted::{Tilted, merge};
use crate::entry::Entry;
use crate::error::require_positive;
use crate::simd::{dispatch, map_entries};
use crate::special::{hazard, larger, log_normal_density, log_sum_exp, scaled_normal_cdf};
use crate::{Component, Level, Parameter, Posterior, Prior, Result, Role, Spec};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[
    Entry {
        example: "laplace:scale=1",
        make: |spec| {
            Ok(Arc::new(Exponential::laplace(
                spec.number_or("scale", 1.0)?,
            )?))
        },
    },
    Entry {
        example: "bernoulli-exponential:p=0.1,mean=1",
        make: |spec| {
            Ok(Arc::new(Exponential::sparse(
                spec.number("p")?,
                spec.number_or("mean", 1.0)?,
            )?))
        },
    },
];

/// An exponential law above 0, with either its mirror image or an atom at 0.
#[derive(Clone, Copy, Debug)]
pub struct Exponential {
    /// The probability of X > 0.
    p: f64,
    scale: f64,
    is_mirrored: bool,
}

/// The mean and variance of N(u, 1), given that it is positive.
#[inline(always)]
fn truncated(u: f64) -> (f64, f64) {
    /// Below this the direct forms cancel, and Laplace's continued fraction is exact to rounding.
    const FAR: f64 = -12.0;
    let (h, derivative) = hazard(-u);
    // Scaled by powers of u, so that the fraction takes two divisions and cannot overflow.
    let (inverse, mut near, mut far) = (-u.recip(), 1.0, 1.0);
    for k in (3..14).rev() {
        (near, far) = ((f64::from(k) * inverse * inverse).mul_add(far, near), near);
    }
    let second = 2.0 * inverse * far / near;
    let mean = (second - u).recip();
    if u < FAR {
        (mean, mean * (second - mean))
    } else {
        (u + h, 1.0 - derivative)
    }
}

impl Exponential {
    /// The density exp(−|x|/`scale`)/(2·`scale`).
    pub fn laplace(scale: f64) -> Result<Self> {
        require_positive("scale", scale).map(|()| Self {
            p: 0.5,
            scale,
            is_mirrored: true,
        })
    }

    /// An exponential value of this `mean` with probability `p`, else 0.
    pub fn sparse(p: f64, mean: f64) -> Result<Self> {
        require_probability(p, true)?;
        require_positive("mean", mean).map(|()| Self {
            p,
            scale: mean,
            is_mirrored: false,
        })
    }

    /// The part on one `side` of 0, which is ±1.
    #[inline(always)]
    fn tail(self, side: f64, r: f64, f: f64) -> Tilted {
        let (rate, width) = (self.scale.recip(), f.sqrt().recip());
        let u = (side * r - rate) * width;
        let ((factor, exponent), (mean, variance)) = (scaled_normal_cdf(u), truncated(u));
        Tilted {
            exponent,
            factor: self.p * rate * TAU.sqrt() * width * factor,
            mean: side * width * mean,
            variance: width * width * variance,
        }
    }

    #[inline(always)]
    fn tilt<const IS_MIRRORED: bool>(self, r: f64, f: f64) -> Tilted {
        // With no precision a large r would make the tail improper, so r² stands in: that is its mean.
        let least = self.least_precision();
        let f = if f > least { f } else { larger(r * r, least) };
        let atom = Tilted {
            exponent: 0.0,
            factor: larger(1.0 - self.p, 1e-200),
            mean: 0.0,
            variance: 0.0,
        };
        merge(
            self.tail(1.0, r, f),
            if IS_MIRRORED {
                self.tail(-1.0, r, f)
            } else {
                atom
            },
        )
    }

    fn denoise_as<const IS_MIRRORED: bool>(
        self,
        r: &[f64],
        f: Level<'_>,
        outputs: (&mut [f64], &mut [f64]),
    ) {
        map_entries(
            (r, r),
            f,
            outputs,
            #[inline(always)]
            move |r, _, f| {
                let Tilted { mean, variance, .. } = self.tilt::<IS_MIRRORED>(r, f);
                (mean, variance)
            },
        );
    }
}

impl Prior for Exponential {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let Tilted {
            exponent,
            factor,
            mean,
            variance,
        } = dispatch(
            #[inline(always)]
            || match self.is_mirrored {
                true => self.tilt::<true>(r, f),
                false => self.tilt::<false>(r, f),
            },
        );
        Posterior {
            log_partition: factor.ln() + exponent,
            mean,
            variance,
        }
    }

    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        match self.is_mirrored {
            true => self.denoise_as::<true>(r, f, (mean, variance)),
            false => self.denoise_as::<false>(r, f, (mean, variance)),
        }
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        for x in x {
            *x = match (rng.random::<f64>() < self.p, self.is_mirrored) {
                (true, _) => self.scale * rng.sample::<f64, _>(Exp1),
                (false, true) => -self.scale * rng.sample::<f64, _>(Exp1),
                (false, false) => 0.0,
            };
        }
    }

    fn spec(&self) -> Spec {
        let name = if self.is_mirrored {
            "laplace"
        } else {
            "bernoulli-exponential"
        };
        (self.parameters().iter()).fold(Spec::named(name), |spec, own| {
            spec.with(own.name, own.value)
        })
    }

    fn parameters(&self) -> Vec<Parameter> {
        match self.is_mirrored {
            true => vec![Parameter::new("scale", self.scale, Role::Scale)],
            false => vec![
                Parameter::new("p", self.p, Role::Fraction),
                Parameter::new("mean", self.scale, Role::Scale),
            ],
        }
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Prior>> {
        Ok(Arc::new(match self.is_mirrored {
            true => Self::laplace(values[0])?,
            false => Self::sparse(values[0], values[1])?,
        }))
    }

    fn mean(&self) -> f64 {
        if self.is_mirrored {
            0.0
        } else {
            self.p * self.scale
        }
    }

    fn variance(&self) -> f64 {
        self.scale
            * self.scale
            * if self.is_mirrored {
                2.0
            } else {
                self.p * (2.0 - self.p)
            }
    }

    fn is_symmetric(&self) -> bool {
        self.is_mirrored
    }

    fn components(&self) -> Vec<Component> {
        let part = |weight, mean: f64| Component {
            weight,
            mean,
            variance: mean * mean,
        };
        let other = part(
            1.0 - self.p,
            if self.is_mirrored { -self.scale } else { 0.0 },
        );
        let parts = [other, part(self.p, self.scale)].into_iter();
        parts.filter(|part| part.weight > 0.0).collect()
    }

    fn least_precision(&self) -> f64 {
        1e-16 / (self.scale * self.scale)
    }

    fn log_observation_density(&self, u: f64, snr: f64) -> f64 {
        let tail = |u: f64| {
            let rate = self.scale.recip();
            let (factor, exponent) = scaled_normal_cdf((u * snr - rate) / snr.sqrt());
            let decay = if exponent > 0.0 {
                rate * (0.5 * rate / snr - u)
            } else {
                -0.5 * snr * u * u
            };
            (self.p * rate * factor).ln() + decay
        };
        let other = match self.is_mirrored {
            true => tail(-u),
            false => (1.0 - self.p).ln() + log_normal_density(u, snr.recip()),
        };
        log_sum_exp([tail(u), other].into_iter())
    }
}
