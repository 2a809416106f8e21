//! The mixtures that have a name of their own.

use super::Mixture;
use crate::error::{require, require_finite, require_non_negative};
use crate::{Result, Spec};

fn require_probability(p: f64, may_be_one: bool) -> Result<()> {
    require(p > 0.0 && (p < 1.0 || may_be_one && p == 1.0), || {
        let top = if may_be_one { "at most" } else { "below" };
        format!("p must be above 0 and {top} 1, not {p}")
    })?;
    require_finite("p", p)
}

fn require_gaussian(mean: f64, var: f64) -> Result<()> {
    require_finite("mean", mean)?;
    require_non_negative("var", var)
}

impl Mixture {
    /// +a with probability `p`, else −a, where a gives variance 1.
    pub fn two_point(p: f64) -> Result<Self> {
        require_probability(p, false)?;
        let a = 0.5 / (p * (1.0 - p)).sqrt();
        let spec = Spec::named("two-point").with("p", p);
        Self::named(spec, &[1.0 - p, p], &[-a, a], &[0.0; 2])
    }

    /// 0 with probability 1 − `p`, else ±1/√p.
    pub fn three_point(p: f64) -> Result<Self> {
        require_probability(p, true)?;
        let b = p.sqrt().recip();
        let spec = Spec::named("three-point").with("p", p);
        Self::named(spec, &[p / 2.0, 1.0 - p, p / 2.0], &[-b, 0.0, b], &[0.0; 3])
    }

    /// 1 with probability `p`, else 0.
    pub fn bernoulli(p: f64) -> Result<Self> {
        require_probability(p, false)?;
        let spec = Spec::named("bernoulli").with("p", p);
        Self::named(spec, &[1.0 - p, p], &[0.0, 1.0], &[0.0; 2])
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
        require_gaussian(mean, var)?;
        let spec = Spec::named("gaussian").with("mean", mean).with("var", var);
        Self::named(spec, &[1.0], &[mean], &[var])
    }

    /// N(`mean`, `var`) with probability `p`, else 0.
    pub fn bernoulli_gaussian(p: f64, mean: f64, var: f64) -> Result<Self> {
        require_probability(p, true)?;
        require_gaussian(mean, var)?;
        let spec = Spec::named("bernoulli-gaussian").with("p", p);
        let spec = spec.with("mean", mean).with("var", var);
        Self::named(spec, &[1.0 - p, p], &[0.0, mean], &[0.0, var])
    }

    /// N(`means[k]`, `vars[k]`) with probability `weights[k]`.
    pub fn new(weights: &[f64], means: &[f64], vars: &[f64]) -> Result<Self> {
        let spec = Spec::named("mixture")
            .with_list("weights", weights.to_vec())
            .with_list("means", means.to_vec())
            .with_list("vars", vars.to_vec());
        Self::named(spec, weights, means, vars)
    }
}
