//! Gibbs sampling of the labels under Gaussian noise, with the amplitudes integrated out.
//!
//! A complex entry is two real unknowns with one label. They stay uncorrelated given the rest.

use glm_core::simd::{dispatch, dot, squared_distance, sum};
use glm_core::special::{exp, larger, ln};
use glm_core::{Component, Field};
use ndarray::Array2;
use rand::RngExt;

use super::cholesky::Regression;
use super::columns::Columns;
use super::state::{Kernel, State, Sweep, Tally, background};
use crate::methods::random::{Generator, choose, normal};

/// This many relocations cost about as much as a scan. Two free amplitudes pay for one more.
const RELOCATIONS: usize = 12;

pub(super) struct Collapsed {
    columns: Columns,
    y: Vec<f64>,
    gram: Array2<f64>,
    correlations: Vec<f64>,
    /// The rows that carry noise of their own.
    degrees_of_freedom: f64,
}

impl Collapsed {
    pub fn new(columns: Columns, gram: Array2<f64>, y: Vec<f64>, redundant_rows: usize) -> Self {
        Self {
            correlations: (0..gram.nrows())
                .map(|j| dot(columns.column(j), &y))
                .collect(),
            degrees_of_freedom: (y.len() - redundant_rows) as f64,
            columns,
            y,
            gram,
        }
    }

    /// The work of a sweep among `active` real unknowns, of which `free` have amplitudes.
    pub fn expected_work(m: f64, n: f64, active: f64, free: f64) -> f64 {
        let relocations = RELOCATIONS as f64 + 0.5 * free;
        work([
            m,
            n,
            active,
            3.0,
            relocations,
            4.0 * active + 1.5 * free * free,
        ])
    }
}

/// A fit to the times of sweeps, in nanoseconds.
fn work([m, n, active, components, relocations, row_operations]: [f64; 6]) -> f64 {
    let scoring = n * (15.0 * components + 3.0 * relocations);
    2000.0 + m * (10.0 + 0.3 * active) + scoring + row_operations * (15.0 + 0.1 * n)
}

impl Kernel for Collapsed {
    fn sweep(
        &self,
        state: &mut State,
        heat: f64,
        rng: &mut Generator,
        mut tally: Option<&mut Tally>,
    ) -> Sweep {
        let field = self.columns.field;
        let (width, n) = (field.width() as f64, state.labels.len());
        let per_part = |c: &Component| Component {
            variance: c.variance / width,
            ..*c
        };
        // A fresh factor follows the parameters, and sheds the last sweep's rounding errors.
        let mut gibbs = Gibbs {
            regression: Regression::new(&self.gram, &self.correlations, dot(&self.y, &self.y)),
            components: state.components.iter().map(per_part).collect(),
            log_weights: state.components.iter().map(|c| c.weight.ln()).collect(),
            noise: (state.noise + heat) / width,
            field,
            weights: Vec::new(),
        };
        (0..n).for_each(|entry| gibbs.assign(entry, state.labels[entry]));
        let log_density_before = gibbs.log_density(state, self.degrees_of_freedom);

        // Either order is the other's reverse, so their mixture is reversible.
        let mut relocations = 0;
        if rng.random() {
            (0..n).for_each(|entry| gibbs.relabel(entry, state, rng, tally.as_deref_mut()));
            relocations += gibbs.relocate_some(state, rng);
        } else {
            relocations += gibbs.relocate_some(state, rng);
            (0..n)
                .rev()
                .for_each(|entry| gibbs.relabel(entry, state, rng, tally.as_deref_mut()));
        }
        state.log_density = gibbs.log_density(state, self.degrees_of_freedom);
        gibbs
            .regression
            .draw(&mut state.x, || gibbs.noise.sqrt() * normal(rng));
        self.multiply(state);
        let counts = [
            self.y.len(),
            state.x.len(),
            state.x.iter().filter(|&&x| x != 0.0).count(),
            state.components.len(),
            relocations,
            gibbs.regression.row_operations,
        ];
        Sweep {
            log_density_before,
            work: work(counts.map(|count| count as f64)),
        }
    }

    fn multiply(&self, state: &mut State) {
        self.columns.multiply(&state.x, &mut state.z);
    }

    fn log_likelihood(&self, z: &[f64], noise: f64) -> f64 {
        let noise = noise / self.columns.field.width() as f64;
        -0.5 * (squared_distance(z, &self.y) / noise + self.degrees_of_freedom * noise.ln())
    }

    fn own_noise(&self) -> f64 {
        0.0
    }

    fn is_collapsed(&self) -> bool {
        true
    }
}

/// One sweep's workspace. Variances are those of a real part.
struct Gibbs<'a> {
    regression: Regression<'a>,
    components: Vec<Component>,
    log_weights: Vec<f64>,
    noise: f64,
    field: Field,
    weights: Vec<f64>,
}

/// For X ~ N(`mean`, `variance`) under the weight exp((rx − fx²/2)/`noise`): twice the exponent of
/// the evidence, the factor by which the variance shrinks, and the posterior mean.
#[inline(always)]
fn tilt((r, f): (f64, f64), mean: f64, variance: f64, noise: f64) -> (f64, f64, f64) {
    let (precision, pull) = (noise.recip(), r - f * mean);
    let shrinkage = (1.0 + f * (variance * precision)).recip();
    let shift = pull * (variance * precision) * shrinkage;
    (
        (mean * (r + pull) + shift * pull) * precision,
        shrinkage,
        mean + shift,
    )
}

/// Turns log weights into weights, and gives their sum.
#[inline(always)]
fn exponentiate(weights: &mut [f64]) -> f64 {
    let top = weights
        .iter()
        .fold(f64::MIN, |top, &weight| top.max(weight));
    for weight in weights.iter_mut() {
        *weight = exp(*weight - top);
    }
    // A few components are not worth the vector loop.
    if weights.len() < 16 {
        weights.iter().sum()
    } else {
        sum(weights)
    }
}

impl Gibbs<'_> {
    fn log_density(&self, state: &State, rows: f64) -> f64 {
        let deviance = self.regression.misfit / self.noise + self.regression.log_determinant();
        state.log_prior_of_labels() - 0.5 * (deviance + rows * self.noise.ln())
    }

    fn assign(&mut self, entry: usize, label: usize) {
        let Component { mean, variance, .. } = self.components[label];
        let ridge = (variance > 0.0).then(|| self.noise / variance);
        for part in self.field.span(entry..entry + 1) {
            self.regression.set(part, mean, ridge);
        }
    }

    /// Redraws one label, and records the entry's law given all other labels.
    fn relabel(
        &mut self,
        entry: usize,
        state: &mut State,
        rng: &mut Generator,
        tally: Option<&mut Tally>,
    ) {
        let parts = self.field.span(entry..entry + 1);
        let mut cavities = [(0.0, 0.0); 2];
        let cavities = &mut cavities[..parts.len()];
        for (cavity, part) in cavities.iter_mut().zip(parts.clone()) {
            *cavity = self.regression.cavity(part);
        }
        self.weights.clone_from(&self.log_weights);
        let total = dispatch(
            #[inline(always)]
            || {
                for &cavity in cavities.iter() {
                    for (weight, c) in self.weights.iter_mut().zip(&self.components) {
                        let (exponent, shrinkage, _) = tilt(cavity, c.mean, c.variance, self.noise);
                        *weight +=
                            0.5 * (exponent + if c.variance > 0.0 { ln(shrinkage) } else { 0.0 });
                    }
                }
                exponentiate(&mut self.weights)
            },
        );
        if let Some(tally) = tally {
            for (label, c) in self.components.iter().enumerate() {
                let probability = self.weights[label] / total;
                tally.probabilities[[entry, label]] += probability;
                for (part, &cavity) in parts.clone().zip(cavities.iter()) {
                    let (_, shrinkage, mean) = tilt(cavity, c.mean, c.variance, self.noise);
                    tally
                        .x
                        .record(part, probability, mean, shrinkage * c.variance);
                }
            }
        }
        if let Some(label) =
            choose(rng, &self.weights, total).filter(|&label| label != state.labels[entry])
        {
            state.labels[entry] = label;
            self.assign(entry, label);
        }
    }

    /// Moves some of the entries that stand out from the background, and says how many it tried.
    fn relocate_some(&mut self, state: &mut State, rng: &mut Generator) -> usize {
        let Some(background) = background(&self.components) else {
            return 0;
        };
        let labels = &mut state.labels;
        let mut active: Vec<usize> = (0..labels.len())
            .filter(|&j| labels[j] != background)
            .collect();
        let count = active
            .len()
            .min(RELOCATIONS + self.regression.free.len() / 2);
        for _ in 0..count {
            let pick = rng.random_range(0..active.len());
            let (from, label) = (active[pick], labels[active[pick]]);
            labels[from] = background;
            let total = self.weigh_places(from, label, background, labels);
            let to = choose(rng, &self.weights, total).unwrap_or(from);
            (labels[to], active[pick]) = (label, to);
            if to != from {
                self.assign(from, background);
                self.assign(to, label);
            }
        }
        count
    }

    /// Weighs each background entry as the place for `label`, were it taken from the entry `from`.
    fn weigh_places(
        &mut self,
        from: usize,
        label: usize,
        background: usize,
        labels: &[usize],
    ) -> f64 {
        let (base, noise, width) = (
            self.components[background].mean,
            self.noise,
            self.field.width(),
        );
        let Component { mean, variance, .. } = self.components[label];
        let (mut r, mut f) = (
            self.regression.correlations.clone(),
            self.regression.energies.clone(),
        );
        for part in self.field.span(from..from + 1) {
            self.regression.preview_hold(part, base, &mut r, &mut f);
        }
        for part in self.field.span(from..from + 1) {
            (r[part], f[part]) = self.regression.cavity(part);
            r[part] -= f[part] * base;
        }
        self.weights.clear();
        self.weights.resize(labels.len(), 0.0);
        let weights = &mut self.weights[..];
        dispatch(
            #[inline(always)]
            move || {
                for (r, &f) in r.iter_mut().zip(&f) {
                    let (exponent, shrinkage, _) =
                        tilt((*r, larger(f, 0.0)), mean - base, variance, noise);
                    *r = 0.5 * (exponent + ln(shrinkage));
                }
                if width == 2 {
                    (0..labels.len()).for_each(|entry| r[entry] = r[2 * entry] + r[2 * entry + 1]);
                }
                for ((weight, &evidence), &label) in weights.iter_mut().zip(&r).zip(labels) {
                    *weight = if label == background {
                        evidence
                    } else {
                        f64::NEG_INFINITY
                    };
                }
                exponentiate(weights)
            },
        )
    }
}
