//! The mixtures that have a name of their own.

use std::sync::Arc;

use super::Mixture;
use crate::entry::Entry;
use crate::error::{require, require_finite, require_non_negative};
use crate::{Parameter, Prior, Result, Role, Spec};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[
    Entry {
        example: "two-point:p=0.5",
        make: |spec| Ok(Arc::new(Mixture::two_point(spec.number("p")?)?)),
    },
    Entry {
        example: "three-point:p=0.5",
        make: |spec| Ok(Arc::new(Mixture::three_point(spec.number("p")?)?)),
    },
    Entry {
        example: "bernoulli:p=0.3",
        make: |spec| Ok(Arc::new(Mixture::bernoulli(spec.number("p")?)?)),
    },
    Entry {
        example: "discrete:values=-1/0/2,probs=0.2/0.5/0.3",
        make: |spec| {
            let (values, probs) = (spec.list("values")?, spec.list("probs")?);
            Ok(Arc::new(Mixture::discrete(values, probs)?))
        },
    },
    Entry {
        example: "gaussian:mean=0,var=1",
        make: |spec| {
            let (mean, var) = mean_and_var(spec)?;
            Ok(Arc::new(Mixture::gaussian(mean, var)?))
        },
    },
    Entry {
        example: "bernoulli-gaussian:p=0.1,mean=0,var=1",
        make: |spec| {
            let (p, (mean, var)) = (spec.number("p")?, mean_and_var(spec)?);
            Ok(Arc::new(Mixture::bernoulli_gaussian(p, mean, var)?))
        },
    },
    Entry {
        example: "spike-slab:p=0.1,spike-var=0.01,slab-var=9.91",
        make: |spec| {
            let (spike, slab) = (spec.number("spike-var")?, spec.number("slab-var")?);
            Ok(Arc::new(Mixture::spike_slab(
                spec.number("p")?,
                spike,
                slab,
            )?))
        },
    },
    Entry {
        example: "mixture:weights=0.9/0.1,means=0/0,vars=0/1",
        make: |spec| {
            let (weights, means) = (spec.list("weights")?, spec.list("means")?);
            Ok(Arc::new(Mixture::new(weights, means, spec.list("vars")?)?))
        },
    },
];

fn mean_and_var(spec: &Spec) -> Result<(f64, f64)> {
    Ok((spec.number_or("mean", 0.0)?, spec.number_or("var", 1.0)?))
}

pub(super) fn require_probability(p: f64, may_be_one: bool) -> Result<()> {
    require(p > 0.0 && (p < 1.0 || may_be_one && p == 1.0), || {
        let top = if may_be_one { "at most" } else { "below" };
        format!("p must be above 0 and {top} 1, not {p}")
    })?;
    require_finite("p", p)
}

/// The parameters of a Gaussian that is this component of its prior.
fn gaussian_part(index: usize, mean: f64, var: f64) -> Result<[Parameter; 2]> {
    require_finite("mean", mean)?;
    require_non_negative("var", var)?;
    Ok([
        Parameter::new("mean", mean, Role::Mean(index)),
        Parameter::new("var", var, Role::Variance(index)),
    ])
}

impl Mixture {
    /// +a with probability `p`, else −a, where a gives variance 1.
    pub fn two_point(p: f64) -> Result<Self> {
        require_probability(p, false)?;
        let a = 0.5 / (p * (1.0 - p)).sqrt();
        let law = Self::named(Spec::named("two-point"), &[1.0 - p, p], &[-a, a], &[0.0; 2])?;
        let own = vec![Parameter::new("p", p, Role::Fraction)];
        Ok(law.adjustable(own, |values| Self::two_point(values[0])))
    }

    /// 0 with probability 1 − `p`, else ±1/√p.
    pub fn three_point(p: f64) -> Result<Self> {
        require_probability(p, true)?;
        let (b, spec) = (p.sqrt().recip(), Spec::named("three-point"));
        let law = Self::named(spec, &[p / 2.0, 1.0 - p, p / 2.0], &[-b, 0.0, b], &[0.0; 3])?;
        let own = vec![Parameter::new("p", p, Role::Fraction)];
        Ok(law.adjustable(own, |values| Self::three_point(values[0])))
    }

    /// 1 with probability `p`, else 0.
    pub fn bernoulli(p: f64) -> Result<Self> {
        require_probability(p, false)?;
        let spec = Spec::named("bernoulli");
        let law = Self::named(spec, &[1.0 - p, p], &[0.0, 1.0], &[0.0; 2])?;
        let own = vec![Parameter::new("p", p, Role::Weight(1))];
        Ok(law.adjustable(own, |values| Self::bernoulli(values[0])))
    }

    /// `values[k]` with probability `probs[k]`.
    pub fn discrete(values: &[f64], probs: &[f64]) -> Result<Self> {
        let spec = Spec::named("discrete")
            .with_list("values", values.to_vec())
            .with_list("probs", probs.to_vec());
        Self::named(spec, probs, values, &vec![0.0; values.len()])
    }

    /// N(`mean`, `var`).
    pub fn gaussian(mean: f64, var: f64) -> Result<Self> {
        let own = gaussian_part(0, mean, var)?.into();
        let law = Self::named(Spec::named("gaussian"), &[1.0], &[mean], &[var])?;
        Ok(law.adjustable(own, |values| Self::gaussian(values[0], values[1])))
    }

    /// N(`mean`, `var`) with probability `p`, else 0.
    pub fn bernoulli_gaussian(p: f64, mean: f64, var: f64) -> Result<Self> {
        require_probability(p, true)?;
        // The atom is no component if it has no weight.
        let (index, spec) = (usize::from(p < 1.0), Spec::named("bernoulli-gaussian"));
        let mut own = vec![Parameter::new("p", p, Role::Weight(index))];
        own.extend(gaussian_part(index, mean, var)?);
        let law = Self::named(spec, &[1.0 - p, p], &[0.0, mean], &[0.0, var])?;
        Ok(law.adjustable(own, |values| {
            Self::bernoulli_gaussian(values[0], values[1], values[2])
        }))
    }

    /// N(0, `slab_var`) with probability `p`, else N(0, `spike_var`).
    pub fn spike_slab(p: f64, spike_var: f64, slab_var: f64) -> Result<Self> {
        require_probability(p, false)?;
        let own = vec![
            Parameter::new("p", p, Role::Weight(1)),
            Parameter::new("spike-var", spike_var, Role::Variance(0)),
            Parameter::new("slab-var", slab_var, Role::Variance(1)),
        ];
        let spec = Spec::named("spike-slab");
        let mut law = Self::named(spec, &[1.0 - p, p], &[0.0; 2], &[spike_var, slab_var])?;
        law.has_spike = true;
        Ok(law.adjustable(own, |values| {
            Self::spike_slab(values[0], values[1], values[2])
        }))
    }

    /// N(`means[k]`, `vars[k]`) with probability `weights[k]`.
    pub fn new(weights: &[f64], means: &[f64], vars: &[f64]) -> Result<Self> {
        let spec = Spec::named("mixture")
            .with_list("weights", weights.to_vec())
            .with_list("means", means.to_vec())
            .with_list("vars", vars.to_vec());
        Self::named(spec, weights, means, vars)
    }

    /// The mixture whose parameters are these `values`: each component's weight, mean and variance
    /// in turn. The weights need not sum to 1.
    pub(crate) fn free(values: &[f64]) -> Result<Self> {
        let list = |first: usize| Vec::from_iter(values[first..].iter().step_by(3).copied());
        let total: f64 = list(0).iter().sum();
        let weights = Vec::from_iter(list(0).iter().map(|weight| weight / total));
        let mut law = Self::new(&weights, &list(1), &list(2))?;
        for (index, part) in law.components().into_iter().enumerate() {
            law.parameters.extend([
                Parameter::new("weights", part.weight, Role::Weight(index)),
                Parameter::new("means", part.mean, Role::Mean(index)),
                Parameter::new("vars", part.variance, Role::Variance(index)),
            ]);
        }
        law.remake = Self::free;
        Ok(law)
    }
}
