use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::tilted::{Tilted, merge};
use crate::error::{require, require_finite, require_non_negative};
use crate::fold::Fold;
use crate::simd::map_entries;
use crate::special::{larger, log_normal_density, log_sum_exp};
use crate::{Component, Error, Level, Parameter, Posterior, Prior, Result, Spec};

/// A mixture of Gaussians and atoms: P(x) = Σ wₖ·N(x; μₖ, vₖ), where vₖ may be 0.
///
/// ```
/// use glm_core::{Prior, priors::Mixture};
/// let sparse = Mixture::bernoulli_gaussian(0.1, 0.0, 2.0)?;
/// assert!((sparse.variance() - 0.2).abs() < 1e-15);
/// # Ok::<(), glm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mixture {
    spec: Spec,
    components: Vec<Component>,
    /// The heaviest component's mean. Exponents are taken about it, or a mean far from 0 would
    /// cost all their digits.
    centre: f64,
    least_precision: f64,
    /// Whether the first component is a narrow Gaussian that stands for no effect.
    pub(super) has_spike: bool,
    pub(super) parameters: Vec<Parameter>,
    /// Makes the mixture with other values of the parameters.
    pub(super) remake: Remake,
}

type Remake = fn(&[f64]) -> Result<Mixture>;

#[inline(always)]
fn tilt(component: Component, centre: f64, r: f64, f: f64) -> Tilted {
    let (offset, r) = (component.mean - centre, (-f).mul_add(centre, r));
    let shrink = (1.0 + f * component.variance).recip();
    let (variance, pulled) = (component.variance * shrink, offset * shrink);
    Tilted {
        exponent: r.mul_add(
            r.mul_add(0.5 * variance, pulled),
            -0.5 * f * offset * pulled,
        ),
        factor: component.weight * shrink.sqrt(),
        mean: r.mul_add(variance, pulled + centre),
        variance,
    }
}

/// Merges the components one by one. The state is r, then the fields of a [`Tilted`].
#[derive(Clone, Copy)]
struct Merging<'a> {
    first: Component,
    others: &'a [Component],
    centre: f64,
    least_precision: f64,
}

impl Fold<5> for Merging<'_> {
    type Step = Component;

    #[inline(always)]
    fn steps(self) -> impl Iterator<Item = Component> {
        self.others.iter().copied()
    }

    #[inline(always)]
    fn start(self, r: f64, _: f64, f: f64) -> [f64; 5] {
        let part = tilt(self.first, self.centre, r, larger(f, self.least_precision));
        [r, part.exponent, part.factor, part.mean, part.variance]
    }

    #[inline(always)]
    fn advance(
        self,
        [r, exponent, factor, mean, variance]: [f64; 5],
        next: Component,
        f: f64,
    ) -> [f64; 5] {
        let f = larger(f, self.least_precision);
        let both = merge(
            Tilted {
                exponent,
                factor,
                mean,
                variance,
            },
            tilt(next, self.centre, r, f),
        );
        [r, both.exponent, both.factor, both.mean, both.variance]
    }

    #[inline(always)]
    fn finish(self, [.., mean, variance]: [f64; 5], _: f64) -> (f64, f64) {
        (mean, variance)
    }
}

impl Mixture {
    /// The most components that a mixture may have.
    pub const MAX_COMPONENTS: usize = 1024;

    pub(super) fn named(spec: Spec, weights: &[f64], means: &[f64], vars: &[f64]) -> Result<Self> {
        require(
            weights.len() == means.len() && means.len() == vars.len(),
            || "the lists must have the same length".into(),
        )?;
        require(weights.len() <= Self::MAX_COMPONENTS, || {
            format!("a prior has at most {} components", Self::MAX_COMPONENTS)
        })?;
        let total: f64 = weights.iter().sum();
        let mut components = Vec::new();
        for ((&weight, &mean), &variance) in weights.iter().zip(means).zip(vars) {
            require_non_negative("a probability", weight)?;
            require_finite("a value", mean)?;
            require_non_negative("a variance", variance)?;
            if weight > 0.0 {
                let weight = weight / total;
                components.push(Component {
                    weight,
                    mean,
                    variance,
                });
            }
        }
        // Loose enough for thirds typed as 0.333.
        require((total - 1.0).abs() < 2e-3, || {
            format!("the probabilities must sum to 1, not {total}")
        })?;
        let heaviest = components
            .iter()
            .max_by(|a, b| a.weight.total_cmp(&b.weight));
        let widest = components.iter().map(|c| c.variance).fold(0.0, f64::max);
        let mixture = Self {
            spec,
            centre: heaviest.map_or(0.0, |component| component.mean),
            // Halfway to improper: a posterior is then at most twice as wide as its component.
            least_precision: -0.5 / widest,
            components,
            has_spike: false,
            parameters: Vec::new(),
            remake: |_| Err(Error::Parameter("this mixture has no parameters".into())),
        };
        require(mixture.variance() > 0.0, || {
            "the prior has variance 0, so there is nothing to recover".into()
        })?;
        Ok(mixture)
    }

    /// The mixture with parameters that can be learned, which join its spec.
    pub(super) fn adjustable(self, parameters: Vec<Parameter>, remake: Remake) -> Self {
        let spec = (parameters.iter()).fold(self.spec, |spec, own| spec.with(own.name, own.value));
        Self {
            spec,
            parameters,
            remake,
            ..self
        }
    }

    fn merging(&self) -> Merging<'_> {
        Merging {
            first: self.components[0],
            others: &self.components[1..],
            centre: self.centre,
            least_precision: self.least_precision,
        }
    }
}

impl Prior for Mixture {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let f = f.max(self.least_precision);
        let [_, top, total, mean, variance] = crate::simd::dispatch(
            #[inline(always)]
            || self.merging().fold_one(r, r, f),
        );
        Posterior {
            log_partition: total.ln() + top + self.centre * (r - 0.5 * f * self.centre),
            mean,
            variance,
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        let running_totals = self.components.iter().scan(0.0, |total, component| {
            *total += component.weight;
            Some(*total)
        });
        let edges: Vec<f64> = running_totals.take(self.components.len() - 1).collect();
        for x in x {
            let draw: f64 = rng.random();
            let component = self.components[edges.partition_point(|&edge| edge <= draw)];
            *x = component.mean;
            if component.variance > 0.0 {
                *x += component.variance.sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
        }
    }

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.parameters.clone()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Prior>> {
        Ok(Arc::new((self.remake)(values)?))
    }

    fn mean(&self) -> f64 {
        self.components.iter().map(|c| c.weight * c.mean).sum()
    }

    fn is_symmetric(&self) -> bool {
        let weight_at = |mean: f64, variance: f64| -> f64 {
            let alike = |c: &&Component| c.mean == mean && c.variance == variance;
            self.components.iter().filter(alike).map(|c| c.weight).sum()
        };
        self.components
            .iter()
            .all(|c| (weight_at(c.mean, c.variance) - weight_at(-c.mean, c.variance)).abs() < 1e-12)
    }

    fn components(&self) -> Vec<Component> {
        self.components.clone()
    }

    fn null_component(&self) -> Option<usize> {
        (self.has_spike.then_some(0)).or(self.components.iter().position(Component::is_zero))
    }

    fn is_mixture(&self) -> bool {
        true
    }

    fn least_precision(&self) -> f64 {
        self.least_precision
    }

    fn log_observation_density(&self, u: f64, snr: f64) -> f64 {
        log_sum_exp(
            self.components
                .iter()
                .map(|c| c.weight.ln() + log_normal_density(u - c.mean, c.variance + snr.recip())),
        )
    }

    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        let (merging, outputs) = (self.merging(), (mean, variance));
        match *merging.others {
            // The commonest priors need no state in memory.
            [second] => map_entries(
                (r, r),
                f,
                outputs,
                #[inline(always)]
                move |r, _, f| {
                    merging.finish(merging.advance(merging.start(r, r, f), second, f), f)
                },
            ),
            [second, third] => map_entries(
                (r, r),
                f,
                outputs,
                #[inline(always)]
                move |r, _, f| {
                    let state = merging.advance(merging.start(r, r, f), second, f);
                    merging.finish(merging.advance(state, third, f), f)
                },
            ),
            _ => merging.fold_entries((r, r), f, outputs),
        }
        Ok(())
    }
}
