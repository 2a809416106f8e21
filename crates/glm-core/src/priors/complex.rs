use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Mixture;
use crate::entry::Entry;
use crate::simd::map_radial;
use crate::special::{larger, log_sum_exp, shares};
use crate::{Component, Field, Level, Parameter, Posterior, Prior, Result, Role, Spec};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[
    Entry {
        example: "complex-gaussian:var=1",
        make: |spec| Ok(Arc::new(ComplexGaussian::new(spec.number_or("var", 1.0)?)?)),
    },
    Entry {
        example: "complex-bernoulli-gaussian:p=0.1,var=1",
        make: |spec| {
            let (p, var) = (spec.number("p")?, spec.number_or("var", 1.0)?);
            Ok(Arc::new(ComplexGaussian::sparse(p, var)?))
        },
    },
];

/// A circular complex Gaussian with E|X|² = var with probability p, else 0.
///
/// The weight of a complex x is exp(2·Re(r̄x) − f|x|²). The law is blind to phase, so the scalar
/// methods take r on the real axis, and the observation's density is that of its modulus.
#[derive(Clone, Copy, Debug)]
pub struct ComplexGaussian {
    p: f64,
    var: f64,
    is_sparse: bool,
}

impl ComplexGaussian {
    /// The law with no zeros.
    pub fn new(var: f64) -> Result<Self> {
        Self::sparse(1.0, var).map(|prior| Self {
            is_sparse: false,
            ..prior
        })
    }

    /// The law that is non-zero with probability `p`.
    pub fn sparse(p: f64, var: f64) -> Result<Self> {
        // The real law has the same ranges.
        Mixture::bernoulli_gaussian(p, 0.0, var).map(|_| Self {
            p,
            var,
            is_sparse: true,
        })
    }

    /// The Gaussian part's posterior variance, and its mass as a factor of exp(variance·r²).
    #[inline(always)]
    fn tilt(self, f: f64) -> (f64, f64) {
        let shrink = (1.0 + larger(f * self.var, -0.5)).recip();
        (self.var * shrink, self.p * shrink)
    }

    #[inline(always)]
    fn mean_and_variance(self, r: f64, f: f64) -> (f64, f64) {
        let (variance, factor) = self.tilt(f);
        let (mean, (on, off)) = (variance * r, shares(variance * r * r, factor, 1.0 - self.p));
        (on * mean, on * (variance + off * mean * mean))
    }
}

impl Prior for ComplexGaussian {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let ((width, factor), (mean, variance)) = (self.tilt(f), self.mean_and_variance(r, f));
        let log_partition =
            log_sum_exp([factor.ln() + width * r * r, (1.0 - self.p).ln()].into_iter());
        Posterior {
            log_partition,
            mean,
            variance,
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        let deviation = (0.5 * self.var).sqrt();
        for x in x.as_chunks_mut::<2>().0 {
            let is_on = rng.random::<f64>() < self.p;
            x.fill_with(|| {
                if is_on {
                    deviation * rng.sample::<f64, _>(StandardNormal)
                } else {
                    0.0
                }
            });
        }
    }

    fn spec(&self) -> Spec {
        match self.is_sparse {
            true => Spec::named("complex-bernoulli-gaussian").with("p", self.p),
            false => Spec::named("complex-gaussian"),
        }
        .with("var", self.var)
    }

    fn parameters(&self) -> Vec<Parameter> {
        let index = usize::from(self.p < 1.0);
        let p = (self.is_sparse).then_some(Parameter::new("p", self.p, Role::Weight(index)));
        let var = Parameter::new("var", self.var, Role::Variance(index));
        p.into_iter().chain([var]).collect()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Prior>> {
        Ok(Arc::new(match *values {
            [p, var] => Self::sparse(p, var)?,
            _ => Self::new(values[0])?,
        }))
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn components(&self) -> Vec<Component> {
        let parts = [(1.0 - self.p, 0.0), (self.p, self.var)]
            .into_iter()
            .filter(|part| part.0 > 0.0);
        parts
            .map(|(weight, variance)| Component {
                weight,
                mean: 0.0,
                variance,
            })
            .collect()
    }

    fn is_mixture(&self) -> bool {
        true
    }

    fn least_precision(&self) -> f64 {
        -0.5 / self.var
    }

    fn log_observation_density(&self, u: f64, snr: f64) -> f64 {
        let rayleigh =
            |weight: f64, power: f64| (2.0 * weight * u.abs() / power).ln() - u * u / power;
        log_sum_exp(
            [
                rayleigh(1.0 - self.p, snr.recip()),
                rayleigh(self.p, self.var + snr.recip()),
            ]
            .into_iter(),
        )
    }

    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        let prior = *self;
        map_radial(
            (r, r),
            f,
            (mean, variance),
            #[inline(always)]
            move |r, _, f| prior.mean_and_variance(r, f),
        );
        Ok(())
    }
}
