use glm_core::learning::Predictions;
use glm_core::simd::squared_distance;
use glm_core::{Complex64, Component, Field, Role, Values};
use ndarray::{Array1, Array2, ArrayD, Axis};
use sensing::BasisPlan;

use super::verdict::Verdict;
use crate::method::{Belief, Observed};
use crate::model::Model;
use crate::problem::Problem;
use crate::vector::{energy, normalise};
use crate::{MethodKind, Posterior, Result, Snapshot, Solution, Status};

/// How one attempt on one y ended.
pub(crate) struct Outcome {
    pub belief: Belief,
    pub model: Model,
    pub kind: MethodKind,
    pub iterations: usize,
    pub verdict: Verdict,
    /// Whether a check of the method's assumptions has had to raise the estimated error.
    pub is_suspect: bool,
    pub seen: Option<Seen>,
    /// Every measurement's prediction from the others, if a posterior is wanted.
    pub held_out: Option<Predictions>,
    /// For the linear estimate, whose prior has no atom: the outcome that it stands in for.
    pub replaced: Option<Box<Outcome>>,
}

/// Each entry's weight exp(rx − fx²/2), in the user's order. A complex r is kept as its modulus.
pub(crate) struct Seen {
    pub r: Vec<f64>,
    pub f: Vec<f64>,
    /// The argument of each r, if the prior is a constellation.
    phases: Vec<f64>,
}

impl Seen {
    pub fn of(problem: &Problem<'_>, blocks: Vec<Observed<'_>>) -> Self {
        let is_real = problem.field == Field::Real || problem.model.is_on_real_axis;
        let join = |value: &dyn Fn(([f64; 2], f64)) -> f64| {
            let parts = blocks.iter().map(|block| {
                let entries = block.r.chunks(problem.field.width()).enumerate();
                Vec::from_iter(
                    entries.map(|(place, r)| value(problem.model.for_prior(r, block.f.at(place)))),
                )
            });
            let parts: Vec<_> = parts.collect();
            problem
                .operator
                .to_user_order(parts.iter().map(Vec::as_slice), Field::Real)
        };
        Self {
            r: join(&|([re, im], _)| if is_real { re } else { re.hypot(im) }),
            f: join(&|(_, f)| f),
            phases: if problem
                .model
                .prior()
                .is_some_and(|prior| !prior.symbols().is_empty())
            {
                join(&|([re, im], _)| im.atan2(re))
            } else {
                Vec::new()
            },
        }
    }

    /// Weights that leave no doubt about these values of a prior with this variance.
    pub fn of_atoms(values: &[f64], variance: f64) -> Self {
        let f = 1e12 / variance;
        Self {
            r: values.iter().map(|value| f * value).collect(),
            f: vec![f; values.len()],
            phases: Vec::new(),
        }
    }

    /// Each entry's chance of each symbol.
    fn symbol_chances(&self, symbols: &[Complex64]) -> Array2<f64> {
        let log = |(entry, symbol): (usize, usize)| {
            2.0 * (Complex64::from_polar(self.r[entry], -self.phases[entry]) * symbols[symbol]).re
                - self.f[entry] * symbols[symbol].norm_sqr()
        };
        let mut table = Array2::from_shape_fn((self.f.len(), symbols.len()), log);
        table
            .as_slice_mut()
            .into_iter()
            .flat_map(|all| all.chunks_mut(symbols.len()))
            .for_each(normalise);
        table
    }

    /// Each entry's chance of each component.
    fn chances(&self, parts: &[Component], field: Field) -> Array2<f64> {
        let mut table = Array2::zeros((self.f.len(), parts.len()));
        for ((mut row, &r), &f) in table.outer_iter_mut().zip(&self.r).zip(&self.f) {
            let mass = |part: &Component| {
                if f > 0.0 {
                    part.log_mass(field, r, f)
                } else {
                    part.weight.ln()
                }
            };
            row.iter_mut()
                .zip(parts)
                .for_each(|(chance, part)| *chance = mass(part));
            row.as_slice_mut().into_iter().for_each(normalise);
        }
        table
    }
}

impl Outcome {
    pub fn is_vouched_for(&self) -> bool {
        self.verdict.status == Status::Converged
    }

    /// Whether this finds no rival to an exact answer, which it only gives less sharply.
    pub fn confirms(&self, exact: &Self) -> bool {
        /// The shares of Var X below which an answer is exact, and below which it is sharp.
        const EXACT: f64 = 1e-8;
        const SHARP: f64 = 1e-3;
        let (own, other, variance) = (&self.belief, &exact.belief, exact.model.input.start().1);
        let distance =
            squared_distance(&own.estimate, &other.estimate) / own.variances.len() as f64;
        !exact.is_suspect
            && other.mse < EXACT * variance
            && own.mse < SHARP * variance
            && distance < 4.0 * own.mse
    }

    /// A real estimate's degrees of freedom, if what it saw was kept. Entries so small that they only
    /// fit the rounding of y do not count.
    pub fn freedom(&self) -> f64 {
        const ROUNDING: f64 = 1e-10;
        let (
            Belief {
                estimate,
                variances,
                ..
            },
            seen,
        ) = (&self.belief, self.seen.iter());
        let least = ROUNDING * energy(estimate) / variances.len() as f64;
        let entries = seen.flat_map(|seen| &seen.f).zip(variances).zip(estimate);
        let entries = entries.filter(|((_, variance), x)| *x * *x + **variance > least);
        entries
            .map(|((f, variance), _)| (f * variance).min(1.0))
            .sum()
    }

    /// Puts the noise back into the units of the `user`'s model, where it is `factor` times larger.
    pub fn restore_noise(&mut self, user: &Model, factor: f64) -> Result<()> {
        let channel = &mut self.model.channel;
        if let Some(noise) = channel
            .noise()
            .filter(|&noise| noise > 0.0 && factor != 1.0)
        {
            let stated = user
                .channel
                .noise()
                .filter(|_| !channel.learns(Role::Noise));
            *channel = channel.with_noise(stated.unwrap_or(factor * noise))?;
        }
        Ok(())
    }

    /// See [`Solution::probabilities`].
    fn probabilities(&self) -> Option<ArrayD<f64>> {
        if let Some(replaced) = &self.replaced {
            return replaced.probabilities();
        }
        let prior = self.model.prior()?;
        if prior.group() > 1 {
            let Seen { r, f, .. } = self.seen.as_ref()?;
            return Some(Array1::from(prior.activities(r, f)?).into_dyn());
        } else if !prior.symbols().is_empty() {
            let table = self
                .belief
                .chances
                .clone()
                .or_else(|| Some(self.seen.as_ref()?.symbol_chances(prior.symbols())));
            return table.map(Array2::into_dyn);
        }
        let (parts, zero) = (prior.components(), prior.null_component());
        if let Some(zero) = zero.filter(|_| !prior.is_mixture() && prior.field() == Field::Real) {
            // Only the atom is exact among these components.
            let (Seen { r, f, .. }, atom) = (self.seen.as_ref()?, parts[zero].weight.ln());
            let chance = |(&r, &f)| {
                -(atom - prior.posterior(r, f).log_partition)
                    .min(0.0)
                    .exp_m1()
            };
            return Some(Array1::from_iter(r.iter().zip(f).map(chance)).into_dyn());
        }
        if zero.is_none() && parts.iter().any(|part| part.variance > 0.0) {
            return None;
        }
        let table = self.belief.chances.clone();
        let mut table =
            table.or_else(|| Some(self.seen.as_ref()?.chances(&parts, prior.field())))?;
        let Some(zero) = zero else {
            return Some(table.into_dyn());
        };
        // A sum, since 1 less the atom's chance would lose a small one.
        table.column_mut(zero).fill(0.0);
        Some(
            table
                .sum_axis(Axis(1))
                .mapv(|chance| chance.min(1.0))
                .into_dyn(),
        )
    }

    /// The result for the user, whose signal has its coefficients in `basis` if there is one. It has
    /// an intercept, which is 0 if there was none to learn.
    pub fn into_solution(
        mut self,
        basis: Option<&BasisPlan>,
        with_probabilities: bool,
    ) -> Solution {
        if self.model.is_on_real_axis {
            self.belief.estimate = self.belief.estimate.iter().step_by(2).copied().collect();
        }
        let probabilities = (with_probabilities && basis.is_none())
            .then(|| self.probabilities())
            .flatten();
        let (field, model) = (self.belief.field(), self.model);
        let Belief {
            mut estimate,
            mut variances,
            mse,
            intercept,
            errors,
            ..
        } = self.belief;
        let shift = model.channel.value(Role::Intercept).unwrap_or(0.0);
        let posterior = errors
            .zip(self.held_out)
            .map(|(errors, held_out)| Posterior {
                errors,
                held_out_means: Array1::from(held_out.p) + shift,
                held_out_variances: held_out.tau.into(),
            });
        if let Some(basis) = basis {
            basis.synthesise(&mut estimate);
            basis.spread_variances(&mut variances);
        }
        let scales = model.priors.iter().filter(|_| model.priors.len() > 1);
        Solution {
            estimate: Values::vector(field, estimate),
            variances: variances.into(),
            intercept: Some(intercept + shift),
            posterior,
            probabilities,
            estimated_mse: mse,
            status: self.verdict.status,
            iterations: self.iterations,
            method: self.kind,
            prior: model.input.spec(),
            scale_priors: scales.filter_map(|prior| prior.function().spec()).collect(),
            channel: model.channel().map(|channel| channel.spec()),
            doubt: self.verdict.doubt(),
        }
    }
}

impl Snapshot for Outcome {
    fn iterations(&self) -> usize {
        self.iterations
    }

    fn estimate(&self) -> Values<'static> {
        Values::vector(self.belief.field(), self.belief.estimate.clone())
    }

    fn block_mse(&self) -> Array1<f64> {
        Array1::from_elem(1, self.belief.mse)
    }

    fn estimated_mse(&self) -> f64 {
        self.belief.mse
    }
}
