//! First guesses of a prior, and their improvement.

use std::sync::Arc;

use super::ascent::{LEAST_GAIN, climb};
use super::mixture::{Observations, Pull, pulls};
use crate::error::in_range;
use crate::priors::{ComplexGaussian, Mixture};
use crate::{Component, Denoiser, Field, Prior, PriorFamily, Result, Role};

/// A variance falls by at most this factor at a time, since an early fit is overconfident.
const SHRINK: f64 = 4.0;
/// No learned weight reaches 0 or 1, from where it could not return.
const LEAST_WEIGHT: f64 = 1e-9;
/// A first guess has this many entries that are not 0 for each measurement, which can still be solved.
const FIRST_DENSITY: f64 = 0.45;

/// Weights, means and variances: an atom at 0, and three Gaussians that together have power 1.
const GENERAL: [[f64; 3]; 4] = [
    [0.5, 0.0, 0.0],
    [0.15, -0.8, 0.3],
    [0.2, 0.0, 1.09],
    [0.15, 0.8, 0.3],
];
/// Four Gaussians about 0, for the heavy tails of a picture's detail.
const DETAIL: [[f64; 3]; 4] = [
    [0.4, 0.0, 0.01],
    [0.3, 0.0, 0.15],
    [0.2, 0.0, 1.0],
    [0.1, 0.0, 7.5],
];

fn family_of(prior: impl Prior + 'static) -> PriorFamily {
    (Arc::new(prior) as Arc<dyn Prior>).into()
}

impl PriorFamily {
    /// The family that is learned when no prior is given.
    pub fn general(field: Field) -> Result<Self> {
        let family = match field {
            Field::Real => family_of(Mixture::free(GENERAL.as_flattened())?),
            Field::Complex => family_of(ComplexGaussian::sparse(0.5, 1.0)?),
        };
        Ok(family.learning_if(|own| ![Role::Mean(0), Role::Variance(0)].contains(&own.role)))
    }

    /// The Gaussians, under which the estimate from additive noise is the best linear one.
    pub fn gaussian(field: Field) -> Result<Self> {
        let family = match field {
            Field::Real => family_of(Mixture::gaussian(0.0, 1.0)?),
            Field::Complex => family_of(ComplexGaussian::new(1.0)?),
        };
        Ok(family.learning_if(|_| true))
    }

    /// The general family for any scale of a basis but the coarsest.
    pub fn detail(field: Field) -> Result<Self> {
        match field {
            Field::Real => Ok(family_of(Mixture::free(DETAIL.as_flattened())?)
                .learning_if(|own| !matches!(own.role, Role::Mean(_)))),
            Field::Complex => Self::general(field),
        }
    }

    /// The law of an entry picked from any of these priors, each with its share. Complex priors
    /// have no such mixture, so one of the same sparsity and power stands in.
    pub fn pooled(priors: &[Self], shares: &[f64]) -> Result<Arc<dyn Denoiser>> {
        if let [only] = priors {
            return Ok(Arc::clone(only.function()));
        }
        let parts = priors.iter().zip(shares).flat_map(|(prior, share)| {
            let parts = prior.parts().into_iter();
            parts.map(move |part| [part.weight * share, part.mean, part.variance])
        });
        let pooled = if priors[0].function().field() == Some(Field::Complex) {
            let wide = parts.filter(|part| part[2] > 0.0);
            let p: f64 = wide.clone().map(|part| part[0]).sum();
            let var = wide.map(|part| part[0] * part[2]).sum::<f64>() / p;
            family_of(ComplexGaussian::sparse(p.min(1.0), in_range(var))?)
        } else {
            family_of(Mixture::free(&parts.flatten().collect::<Vec<_>>())?)
        };
        Ok(Arc::clone(pooled.function()))
    }

    fn parts(&self) -> Vec<Component> {
        let prior = self.function().prior();
        prior.map(Prior::components).unwrap_or_default()
    }

    /// The roles of the learned parameters that set a size.
    fn sizes(&self) -> Vec<Role> {
        let roles = self.learned().into_iter().map(|own| own.1.role);
        roles
            .filter(|role| matches!(role, Role::Variance(_) | Role::Scale))
            .collect()
    }

    /// Whether the signal's overall size is learned.
    pub fn learns_scale(&self) -> bool {
        !self.sizes().is_empty()
    }

    /// Whether the weights are learned.
    pub fn learns_weights(&self) -> bool {
        (self.learned().iter()).any(|own| matches!(own.1.role, Role::Weight(_)))
    }

    /// Whether the family holds the law of −X along with that of X, as it stands before learning.
    pub fn is_mirrored(&self) -> bool {
        let parts = self.parts();
        let has_mirror = |part: &Component| parts.iter().any(|other| other.mean == -part.mean);
        self.is_open() && parts.iter().all(has_mirror)
    }

    /// The family for measurements that cannot tell the signal's size, and whether its user must
    /// hold its power still. A single variance just keeps its value, unless a stated mean sets the
    /// size.
    pub fn without_scale(self) -> (Self, bool) {
        match self.sizes()[..] {
            [only] if only == Role::Scale || self.is_mirrored() => (self.holding(only), false),
            [] | [_] => (self, false),
            _ => (self, true),
        }
    }

    /// Takes the learned parameters from these components. If their number differs, the result is
    /// just their mixture.
    pub fn with_parts(&self, parts: &[Component]) -> Result<Self> {
        if parts.len() != self.parts().len() {
            let values = parts
                .iter()
                .flat_map(|part| [part.weight.max(LEAST_WEIGHT), part.mean, part.variance]);
            let mixture = Mixture::free(&values.map(in_range).collect::<Vec<_>>())?;
            return Ok(family_of(mixture).learning_if(|_| true));
        }
        self.moved(|own| match own.role {
            Role::Weight(k) => Some(parts[k].weight.clamp(LEAST_WEIGHT, 1.0 - LEAST_WEIGHT)),
            Role::Mean(k) => Some(in_range(parts[k].mean)),
            Role::Variance(k) => Some(in_range(parts[k].variance.max(f64::MIN_POSITIVE))),
            _ => None,
        })
    }

    /// The family with its learned means and deviations multiplied by `factor`.
    pub fn rescaled(&self, factor: f64) -> Result<Self> {
        let mut parts = self.parts();
        for part in &mut parts {
            (part.mean, part.variance) = (part.mean * factor, part.variance * factor * factor);
        }
        (self.with_parts(&parts)?)
            .moved(|own| (own.role == Role::Scale).then(|| in_range(own.value * factor)))
    }

    /// A first guess with E|X|² near `power`, as sparse as `delta` measurements an unknown allow.
    pub fn first_guess(&self, power: f64, delta: f64) -> Result<Self> {
        if let Some(prior) = self.function().prior().filter(|_| self.learns(Role::Scale)) {
            return self.rescaled((power / prior.power()).sqrt());
        }
        let mut parts = self.parts();
        let mut p = 1.0;
        if let [atom, others @ ..] = &mut parts[..]
            && atom.is_zero()
        {
            let before = 1.0 - atom.weight;
            p = match others {
                _ if !self.learns_weights() => before,
                // The weight alone sets the power.
                [only] if only.variance == 0.0 => (power / only.mean.powi(2)).clamp(1e-4, 0.5),
                _ => (FIRST_DENSITY * delta).clamp(1e-4, 0.5),
            };
            atom.weight = 1.0 - p;
            others.iter_mut().for_each(|part| part.weight *= p / before);
        }
        self.with_parts(&parts)?.rescaled((power / p).sqrt())
    }

    /// Takes a few steps towards the likeliest prior, and tells whether it changed.
    pub fn refit(&mut self, seen: &Observations) -> Result<bool> {
        /// Each trial of a value weighs this many entries, one at a time.
        const SUBSAMPLE: usize = 1 << 12;
        if seen.count() == 0 {
            return Ok(false);
        }
        let mut has_moved = self.refit_parts(seen);
        for (index, own) in self.learned() {
            if !own.role.is_of_component() {
                let fit = |input: &(dyn Denoiser + 'static)| {
                    Ok((input.prior()).map_or(0.0, |prior| seen.log_likelihood(prior, SUBSAMPLE)))
                };
                let next = climb(self, index, f64::MIN, fit)?;
                has_moved |= next.map(|next| *self = next).is_some();
            }
        }
        Ok(has_moved)
    }

    /// EM for the parameters of the components. Few entries get several steps, which cost little.
    fn refit_parts(&mut self, seen: &Observations) -> bool {
        let (first, count) = (self.parts(), seen.count() as f64);
        if !self
            .learned()
            .iter()
            .any(|own| own.1.role.is_of_component())
        {
            return false;
        }
        let field = self.function().field().unwrap_or_default();
        for step in 0..(3e4 / count).clamp(1.0, 8.0) as usize {
            let (mut parts, mut gain) = (self.parts(), 0.0);
            for (k, pull) in pulls(&parts, field, seen).into_iter().enumerate() {
                gain += self.improve(k, &mut parts[k], pull, count, first[k].variance / SHRINK);
            }
            match self.with_parts(&parts) {
                Ok(next) if gain.is_finite() && gain >= LEAST_GAIN.max(2e-6 * count) => {
                    *self = next
                }
                _ => return step > 0,
            }
        }
        true
    }

    /// Moves one component, and returns roughly the log-likelihood gained.
    ///
    /// Means and variances go straight to the likelihood's maximum given the responsibilities.
    /// Plain EM would crawl there wherever a component is narrower than the noise.
    fn improve(&self, k: usize, part: &mut Component, pull: Pull, count: f64, floor: f64) -> f64 {
        let (mut gain, mut shift) = (0.0, 0.0);
        if self.learns_weights() {
            let weight = pull.mass.max(0.01) / count;
            gain += count * (weight * (weight / part.weight).ln() - weight + part.weight);
            part.weight = weight;
        }
        if pull.mass < 0.1 {
            return gain;
        }
        if self.learns(Role::Mean(k)) {
            shift = pull.mean[0] / pull.mean[1];
            gain += 0.5 * shift * pull.mean[0];
            part.mean += shift;
        }
        if self.learns(Role::Variance(k)) {
            let best = part.variance + pull.variance[0] / pull.variance[1] - shift * shift;
            // No narrower than its mean is uncertain, or it would close on a single entry.
            let uncertainty = (1.0 / pull.mean[1] - part.variance / pull.mass).max(0.0);
            let variance = best.max(floor).max(3.0 * uncertainty);
            gain += 0.25 * (variance - part.variance).powi(2) * pull.variance[1];
            part.variance = variance;
        }
        gain
    }
}
