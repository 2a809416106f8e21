use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::{require, require_finite, require_non_negative};
use crate::simd::map_entries;
use crate::special::{exp, larger, log_normal_density, log_sum_exp, shares};
use crate::{Component, Level, Posterior, Prior, Result, Spec};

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
}

/// One component under the weight exp(rx − fx²/2). Its mass is `factor`·exp(`exponent`).
#[derive(Clone, Copy)]
struct Tilted {
    exponent: f64,
    factor: f64,
    mean: f64,
    variance: f64,
}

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

/// The mean and variance, then the total mass as a factor and an exponent.
#[inline(always)]
fn combine(components: &[Component], centre: f64, r: f64, f: f64) -> [f64; 4] {
    let (mut top, mut origin) = (f64::MIN, 0.0);
    for &component in components {
        let part = tilt(component, centre, r, f);
        origin = if part.exponent > top {
            part.mean
        } else {
            origin
        };
        top = larger(part.exponent, top);
    }
    // Moments about the leading component keep a tiny variance accurate.
    let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
    for &component in components {
        let part = tilt(component, centre, r, f);
        let (mass, offset) = (part.factor * exp(part.exponent - top), part.mean - origin);
        total += mass;
        first = mass.mul_add(offset, first);
        second = mass.mul_add(offset.mul_add(offset, part.variance), second);
    }
    let inverse = total.recip();
    let shift = first * inverse;
    let variance = larger(second * inverse - shift * shift, 0.0);
    [origin + shift, variance, total, top]
}

/// [`combine`] for two components, with one exponential.
#[inline(always)]
fn combine_pair([a, b]: [Component; 2], centre: f64, r: f64, f: f64) -> (f64, f64) {
    let (a, b) = (tilt(a, centre, r, f), tilt(b, centre, r, f));
    let (share_a, share_b) = shares(a.exponent - b.exponent, a.factor, b.factor);
    let gap = a.mean - b.mean;
    let mean = if share_a > 0.5 {
        (-share_b).mul_add(gap, a.mean)
    } else {
        share_a.mul_add(gap, b.mean)
    };
    let spread = (share_b * gap).mul_add(gap, a.variance);
    (mean, share_a.mul_add(spread, share_b * b.variance))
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
        };
        require(mixture.variance() > 0.0, || {
            "the prior has variance 0, so there is nothing to recover".into()
        })?;
        Ok(mixture)
    }

    /// A fixed component count lets the compiler unroll the components and vectorise the entries.
    fn denoise_padded<const K: usize>(
        &self,
        r: &[f64],
        f: Level<'_>,
        out: (&mut [f64], &mut [f64]),
    ) {
        let mut components = [Component {
            weight: 0.0,
            ..self.components[0]
        }; K];
        components[..self.components.len()].copy_from_slice(&self.components);
        let (centre, least) = (self.centre, self.least_precision);
        map_entries(
            (r, r),
            f,
            out,
            #[inline(always)]
            move |r, _, f| {
                let f = larger(f, least);
                if let [a, b] = components[..] {
                    return combine_pair([a, b], centre, r, f);
                }
                let [mean, variance, ..] = combine(&components, centre, r, f);
                (mean, variance)
            },
        );
    }
}

impl Prior for Mixture {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let f = f.max(self.least_precision);
        let [mean, variance, total, top] = crate::simd::dispatch(
            #[inline(always)]
            || combine(&self.components, self.centre, r, f),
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
        let out = (mean, variance);
        match self.components.len() {
            1 | 2 => self.denoise_padded::<2>(r, f, out),
            3 => self.denoise_padded::<3>(r, f, out),
            4 => self.denoise_padded::<4>(r, f, out),
            _ => map_entries(
                (r, r),
                f,
                out,
                #[inline(always)]
                |r, _, f| {
                    let f = larger(f, self.least_precision);
                    let [mean, variance, ..] = combine(&self.components, self.centre, r, f);
                    (mean, variance)
                },
            ),
        }
        Ok(())
    }
}
