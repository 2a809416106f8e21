use std::sync::Arc;

use super::LEAST_GAIN;
use super::mixture::{Observations, Pull, pulls};
use crate::priors::Mixture;
use crate::{Component, Field, Prior, Result, Spec, parse_prior};

/// A variance falls by at most this factor at a time, since an early fit is overconfident.
const SHRINK: f64 = 4.0;
/// Parameters stay within the range that the models accept.
const SMALLEST: f64 = 1e-59;

/// The priors that a spec could mean, given what it leaves out.
#[derive(Clone, Debug)]
pub struct PriorFamily(Kind);

#[derive(Clone, Debug)]
enum Kind {
    /// A prior of the catalogue, and the keys that are left out of its spec.
    Named(Spec, Vec<&'static str>),
    /// An atom at 0 and three Gaussians.
    Mixture,
    /// Four Gaussians about 0, for the heavy tails of a picture's detail.
    Detail,
}

impl PriorFamily {
    /// The family of a spec, or `None` if it leaves out nothing that can be learned.
    pub fn of(spec: &str) -> Result<Option<Self>> {
        let spec: Spec = spec.parse()?;
        let keys: &[&str] = match spec.name() {
            "two-point" | "three-point" | "bernoulli" => &["p"],
            "gaussian" => &["mean", "var"],
            "bernoulli-gaussian" => &["p", "mean", "var"],
            "complex-gaussian" => &["var"],
            "complex-bernoulli-gaussian" => &["p", "var"],
            _ => &[],
        };
        let free: Vec<_> = keys
            .iter()
            .copied()
            .filter(|key| spec.get(key).is_none())
            .collect();
        Ok((!free.is_empty()).then_some(Self(Kind::Named(spec, free))))
    }

    /// The family that is learned when no prior is given.
    pub fn general(field: Field) -> Self {
        Self(match field {
            Field::Real => Kind::Mixture,
            Field::Complex => {
                Kind::Named(Spec::named("complex-bernoulli-gaussian"), vec!["p", "var"])
            }
        })
    }

    /// The family for any scale of a basis but the coarsest.
    pub fn for_detail(&self) -> Self {
        match self.0 {
            Kind::Mixture => Self(Kind::Detail),
            _ => self.clone(),
        }
    }

    /// Whether the signal's overall size is to be learned.
    pub fn learns_scale(&self) -> bool {
        self.is_free("var")
    }

    /// The family for measurements that cannot tell the signal's size. A `var` is then 1, unless a
    /// stated mean sets the size. A mixture stays as it is, and its user holds its power still.
    pub fn with_fixed_scale(&self) -> Self {
        match &self.0 {
            Kind::Named(spec, free)
                if self.is_free("var") && spec.get("mean").is_none_or(|mean| mean == [0.0]) =>
            {
                let free = free.iter().copied().filter(|&key| key != "var").collect();
                Self(Kind::Named(spec.clone().with("var", 1.0), free))
            }
            _ => self.clone(),
        }
    }

    /// Whether this is a mixture, with no stated value at all.
    pub fn is_general(&self) -> bool {
        !matches!(self.0, Kind::Named(..))
    }

    /// Whether the family holds the law of −X along with that of X.
    pub fn is_mirrored(&self) -> bool {
        match &self.0 {
            Kind::Named(spec, _) => {
                spec.name() != "bernoulli" && spec.get("mean").is_none_or(|mean| mean == [0.0])
            }
            _ => true,
        }
    }

    fn is_free(&self, key: &str) -> bool {
        match &self.0 {
            Kind::Named(_, free) => free.contains(&key),
            Kind::Mixture => true,
            Kind::Detail => key != "mean",
        }
    }

    /// A first guess with E|X|² near `power`, as sparse as `delta` measurements an unknown allow.
    pub fn start(&self, power: f64, delta: f64) -> Result<LearnedPrior> {
        let (p, power) = (
            (0.45 * delta).clamp(1e-4, 0.5),
            power.clamp(SMALLEST * 1e4, 1e55),
        );
        let part = |weight, mean, variance| Component {
            weight,
            mean,
            variance,
        };
        let (wide, size) = (power / p, (power / p).sqrt());
        let parts = match &self.0 {
            Kind::Mixture => vec![
                part(1.0 - p, 0.0, 0.0),
                part(0.3 * p, -0.8 * size, 0.3 * wide),
                part(0.4 * p, 0.0, 1.09 * wide),
                part(0.3 * p, 0.8 * size, 0.3 * wide),
            ],
            Kind::Detail => [(0.4, 0.01), (0.3, 0.15), (0.2, 1.0), (0.1, 7.5)]
                .map(|(weight, share)| part(weight, 0.0, share * power))
                .to_vec(),
            Kind::Named(spec, _) => {
                let p = match spec.name() {
                    "gaussian" | "complex-gaussian" => 1.0,
                    "two-point" | "three-point" => 0.5,
                    "bernoulli" => power.clamp(1e-4, 0.5),
                    _ => spec.number_or("p", p)?.max(SMALLEST),
                };
                return self.named(p, 0.0, (power / p).min(1e55));
            }
        };
        self.mixture(parts)
    }

    fn named(&self, p: f64, mean: f64, var: f64) -> Result<LearnedPrior> {
        let Kind::Named(spec, free) = &self.0 else {
            return self.start(var, p);
        };
        let values = [
            ("p", p.clamp(1e-9, 1.0 - 1e-9)),
            ("mean", mean),
            ("var", var),
        ];
        let learned = values.into_iter().filter(|(key, _)| free.contains(key));
        let spec = learned.fold(spec.clone(), |spec, (key, value)| spec.with(key, value));
        let prior = parse_prior(&spec.to_string())?;
        Ok(LearnedPrior {
            family: self.clone(),
            parts: prior.components(),
            prior,
        })
    }

    fn mixture(&self, parts: Vec<Component>) -> Result<LearnedPrior> {
        Ok(LearnedPrior {
            family: self.clone(),
            prior: Arc::new(mixture_of(&parts)?),
            parts,
        })
    }
}

fn in_range(value: f64) -> f64 {
    if value.abs() < SMALLEST {
        0.0
    } else {
        value.clamp(-1e59, 1e59)
    }
}

fn mixture_of(parts: &[Component]) -> Result<Mixture> {
    let total: f64 = parts.iter().map(|part| part.weight).sum();
    let parts: Vec<_> = parts
        .iter()
        .map(|&part| Component {
            weight: part.weight / total,
            ..part
        })
        .collect();
    let list = |value: fn(&Component) -> f64| {
        parts
            .iter()
            .map(|part| in_range(value(part)))
            .collect::<Vec<_>>()
    };
    Mixture::new(
        &list(|part| part.weight),
        &list(|part| part.mean),
        &list(|part| part.variance),
    )
}

/// The member of a [`PriorFamily`] that fits best so far.
#[derive(Clone, Debug)]
pub struct LearnedPrior {
    family: PriorFamily,
    parts: Vec<Component>,
    prior: Arc<dyn Prior>,
}

impl LearnedPrior {
    /// The prior.
    pub fn prior(&self) -> &Arc<dyn Prior> {
        &self.prior
    }

    /// The law of an entry picked from any of these priors, each with its share. Complex priors
    /// have no such mixture, so one of the same sparsity and power stands in.
    pub fn pooled(priors: &[Self], shares: &[f64]) -> Result<Arc<dyn Prior>> {
        let parts = priors.iter().zip(shares).flat_map(|(prior, share)| {
            prior.parts.iter().map(move |&part| Component {
                weight: part.weight * share,
                ..part
            })
        });
        match priors {
            [only] => Ok(Arc::clone(&only.prior)),
            [first, ..] if first.prior.field() == Field::Complex => {
                let wide = parts.filter(|part| part.variance > 0.0);
                let p: f64 = wide.clone().map(|part| part.weight).sum();
                let var = wide.map(|part| part.weight * part.variance).sum::<f64>() / p;
                Ok(first.family.named(p, 0.0, var)?.prior)
            }
            _ => Ok(Arc::new(mixture_of(&parts.collect::<Vec<_>>())?)),
        }
    }

    /// Multiplies a mixture's signal by `factor`.
    pub fn rescale(&mut self, factor: f64) -> Result<()> {
        let scaled = |part: &Component| Component {
            mean: part.mean * factor,
            variance: part.variance * factor * factor,
            ..*part
        };
        *self = self
            .family
            .mixture(self.parts.iter().map(scaled).collect())?;
        Ok(())
    }

    /// Takes a few steps of EM, and tells whether the prior changed.
    pub fn refit(&mut self, seen: &Observations) -> Result<bool> {
        let floors: Vec<f64> = self
            .parts
            .iter()
            .map(|part| part.variance / SHRINK)
            .collect();
        let count = seen.count() as f64;
        let steps = if count > 0.0 {
            (3e4 / count).clamp(1.0, 8.0) as usize
        } else {
            0
        };
        for step in 0..steps {
            let pulls = pulls(&self.parts, self.prior.field(), seen);
            let (next, gain) = match self.prior.spec().name() {
                "two-point" | "three-point" => self.step_of_atoms(&pulls, count)?,
                _ => self.step_of_parts(pulls, count, &floors)?,
            };
            if gain < LEAST_GAIN.max(2e-6 * count) {
                return Ok(step > 0);
            }
            *self = next;
        }
        Ok(steps > 0)
    }

    /// The prior after one step, and roughly the log-likelihood gained.
    fn step_of_parts(&self, pulls: Vec<Pull>, count: f64, floors: &[f64]) -> Result<(Self, f64)> {
        let mut parts = self.parts.clone();
        let moves = (parts.iter_mut().zip(pulls).zip(floors).enumerate()).map(
            |(index, ((part, pull), &floor))| self.family.improve(index, part, pull, count, floor),
        );
        let (gain, last) = (moves.sum::<f64>(), parts[parts.len() - 1]);
        Ok(match self.family.0 {
            _ if !gain.is_finite() => (self.clone(), 0.0),
            Kind::Named(..) => (
                self.family.named(
                    last.weight,
                    in_range(last.mean),
                    last.variance.clamp(SMALLEST, 1e59),
                )?,
                gain,
            ),
            // A step that leaves no variance at all is not taken.
            _ => self
                .family
                .mixture(parts)
                .map_or_else(|_| (self.clone(), 0.0), |next| (next, gain)),
        })
    }

    /// The same where p moves the atoms as well as their weights, by Fisher's scoring.
    fn step_of_atoms(&self, pulls: &[Pull], count: f64) -> Result<(Self, f64)> {
        let p = self.prior.spec().number("p")?;
        let change = 1e-3 * p.min(1.0 - p).copysign(0.5 - p);
        let (mut score, mut information) = (0.0, 0.0);
        for ((part, near), pull) in self
            .parts
            .iter()
            .zip(self.family.named(p + change, 0.0, 1.0)?.parts)
            .zip(pulls)
        {
            let (weight, mean) = (
                (near.weight - part.weight) / change,
                (near.mean - part.mean) / change,
            );
            score += pull.mass * weight / part.weight + pull.mean[0] * mean;
            information += count * weight * weight / part.weight + pull.mean[1] * mean * mean;
        }
        let step = score / information;
        if !step.is_finite() {
            return Ok((self.clone(), 0.0));
        }
        let next = (p + step).clamp(p / 2.0, (1.0 + p) / 2.0);
        Ok((self.family.named(next, 0.0, 1.0)?, 0.5 * score * (next - p)))
    }
}

impl PriorFamily {
    /// Moves one component, and returns roughly the log-likelihood gained.
    ///
    /// Means and variances go straight to the likelihood's maximum given the responsibilities.
    /// Plain EM would crawl there wherever a component is narrower than the noise.
    fn improve(
        &self,
        index: usize,
        part: &mut Component,
        pull: Pull,
        count: f64,
        floor: f64,
    ) -> f64 {
        let mut gain = 0.0;
        if self.is_free("p") {
            let weight = pull.mass.max(0.01) / count;
            gain += count * (weight * (weight / part.weight).ln() - weight + part.weight);
            part.weight = weight;
        }
        let is_atom = match self.0 {
            Kind::Named(..) => part.variance == 0.0,
            Kind::Mixture => index == 0,
            Kind::Detail => false,
        };
        if is_atom || pull.mass < 0.1 {
            return gain;
        }
        let mut shift = 0.0;
        if self.is_free("mean") {
            shift = pull.mean[0] / pull.mean[1];
            gain += 0.5 * shift * pull.mean[0];
            part.mean += shift;
        }
        if self.is_free("var") {
            let best = part.variance + pull.variance[0] / pull.variance[1] - shift * shift;
            // No narrower than its mean is uncertain, or it would close on a single entry.
            let uncertainty = (1.0 / pull.mean[1] - part.variance / pull.mass).max(0.0);
            let variance = best.max(floor).max(3.0 * uncertainty).max(SMALLEST);
            gain += 0.25 * (variance - part.variance).powi(2) * pull.variance[1];
            part.variance = variance;
        }
        gain
    }
}
