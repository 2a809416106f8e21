//! Metropolis moves of one or two entries, under any real channel.

use std::sync::Arc;

use glm_core::simd::dot;
use glm_core::special::log_normal_density;
use glm_core::{Channel, Component};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::columns::{Columns, Neighbours, add_scaled};
use super::state::{Kernel, State, Sweep, Tally, log_prior};
use crate::methods::random::{Generator, accepts, choose, normal};

/// The best acceptance rate of a random walk in one dimension.
const BEST_ACCEPTANCE: f64 = 0.44;
/// An entry whose label is in doubt lies within a few steps of the atom, so births reach that far.
const BIRTH_REACH: f64 = 2.0;

pub(super) struct Metropolis {
    columns: Columns,
    y: Vec<f64>,
    channel: Arc<dyn Channel>,
    /// The ‖z‖² at which heat and the least noise have their face value, if they scale with it.
    /// Otherwise a chain could hide its misfit to a sign by shrinking.
    reference_energy: Option<f64>,
    norms: Vec<f64>,
    neighbours: Neighbours,
}

impl Metropolis {
    pub fn new(
        columns: Columns,
        neighbours: Neighbours,
        y: Vec<f64>,
        channel: Arc<dyn Channel>,
        reference_energy: Option<f64>,
    ) -> Self {
        let norm = |j: usize| dot(columns.column(j), columns.column(j)).sqrt();
        let norms = (0..neighbours.len()).map(norm).collect();
        Self {
            columns,
            y,
            channel,
            reference_energy,
            norms,
            neighbours,
        }
    }

    /// A fit to the times of sweeps that evaluate the likelihood this often, in nanoseconds.
    pub fn work(m: f64, n: f64, evaluations: f64) -> f64 {
        80.0 * n + (evaluations + 30.0) * (100.0 + 2.0 * m)
    }
}

impl Kernel for Metropolis {
    fn sweep(
        &self,
        state: &mut State,
        heat: f64,
        rng: &mut Generator,
        tally: Option<&mut Tally>,
    ) -> Sweep {
        let (n, noise) = (state.x.len(), state.noise + heat);
        self.multiply(state);
        let mut walk = Walk {
            kernel: self,
            log_likelihood: self.log_likelihood(&state.z, noise),
            noise,
            stride: (state.stride.powi(2) + heat).sqrt(),
            proposals: state.components.iter().map(|c| c.weight.sqrt()).collect(),
            trial: state.z.clone(),
            evaluations: 0.0,
            state,
            rng,
        };
        let log_density_before = walk.log_likelihood + walk.state.log_prior_of_labels();
        let (mut steps, mut surplus) = (0.0, 0.0);
        // A random scan is reversible. Each entry gets about one relabelling, one trade and two steps.
        for _ in 0..4 * n {
            let entry = walk.rng.random_range(0..n);
            match walk.rng.random_range(0..4) {
                0 => walk.relabel(entry),
                1 => walk.trade(entry),
                _ if walk.component(entry).variance > 0.0 => {
                    steps += 1.0;
                    surplus += f64::from(walk.step(entry)) - BEST_ACCEPTANCE;
                }
                _ => {}
            }
        }
        let work = Self::work(self.y.len() as f64, n as f64, walk.evaluations);
        state.log_density = walk.log_likelihood + state.log_prior_of_labels();
        if let Some(tally) = tally {
            // The adaptation dies away within each batch, which keeps its bias small.
            state.stride *= (surplus / (steps + 10.0) / (1.0 + tally.sweeps).sqrt()).exp();
            for (entry, (&x, &label)) in state.x.iter().zip(&state.labels).enumerate() {
                tally.x.record(entry, 1.0, x, 0.0);
                tally.probabilities[[entry, label]] += 1.0;
            }
        }
        Sweep {
            log_density_before,
            work,
        }
    }

    fn multiply(&self, state: &mut State) {
        self.columns.multiply(&state.x, &mut state.z);
    }

    fn log_likelihood(&self, z: &[f64], noise: f64) -> f64 {
        let scale = self
            .reference_energy
            .map_or(1.0, |energy| dot(z, z) / energy + f64::EPSILON);
        self.channel.log_likelihood(z, &self.y, scale * noise)
    }

    fn own_noise(&self) -> f64 {
        self.channel.scale_free_noise().unwrap_or(0.0)
    }

    fn is_collapsed(&self) -> bool {
        false
    }
}

/// One sweep's workspace.
struct Walk<'a> {
    kernel: &'a Metropolis,
    state: &'a mut State,
    rng: &'a mut Generator,
    noise: f64,
    stride: f64,
    /// Labels are proposed by the roots of their weights, so that rare ones are tried often enough.
    proposals: Vec<f64>,
    log_likelihood: f64,
    trial: Vec<f64>,
    evaluations: f64,
}

impl Walk<'_> {
    fn component(&self, entry: usize) -> Component {
        self.state.components[self.state.labels[entry]]
    }

    /// The scale of an entry's posterior within a Gaussian component.
    fn reach(&self, entry: usize, component: Component) -> f64 {
        (self.stride / self.kernel.norms[entry]).min(2.0 * component.variance.sqrt())
    }

    /// Tests new labels and values for some entries, given ln(reverse proposal/forward proposal).
    fn attempt(&mut self, changes: &[(usize, usize, f64)], mut log_ratio: f64) -> bool {
        self.trial.copy_from_slice(&self.state.z);
        for &(entry, label, x) in changes {
            let old = self.state.x[entry];
            log_ratio +=
                log_prior(self.state.components[label], x) - log_prior(self.component(entry), old);
            add_scaled(&mut self.trial, x - old, self.kernel.columns.column(entry));
        }
        self.evaluations += 1.0;
        let log_likelihood = self.kernel.log_likelihood(&self.trial, self.noise);
        let is_accepted = accepts(self.rng, log_ratio + log_likelihood - self.log_likelihood);
        if is_accepted {
            self.log_likelihood = log_likelihood;
            std::mem::swap(&mut self.state.z, &mut self.trial);
            for &(entry, label, x) in changes {
                (self.state.labels[entry], self.state.x[entry]) = (label, x);
            }
        }
        is_accepted
    }

    fn step(&mut self, entry: usize) -> bool {
        let x = self.state.x[entry] + self.reach(entry, self.component(entry)) * normal(self.rng);
        self.attempt(&[(entry, self.state.labels[entry], x)], 0.0)
    }

    /// Proposes another component, with a value from that component or from near the present one.
    fn relabel(&mut self, entry: usize) {
        let (old_label, old) = (self.state.labels[entry], self.state.x[entry]);
        let label = choose(self.rng, &self.proposals, self.proposals.iter().sum());
        let Some(label) = label.filter(|&label| label != old_label) else {
            return;
        };
        let component = self.state.components[label];
        let x = if component.variance > 0.0 && self.rng.random() {
            old + BIRTH_REACH * self.reach(entry, component) * normal(self.rng)
        } else {
            component.mean + component.variance.sqrt() * normal(self.rng)
        };
        let proposal = |label: usize, to: f64| {
            let c = self.state.components[label];
            if c.variance == 0.0 {
                return self.proposals[label];
            }
            let near = log_normal_density(x - old, (BIRTH_REACH * self.reach(entry, c)).powi(2));
            0.5 * self.proposals[label]
                * (near.exp() + log_normal_density(to - c.mean, c.variance).exp())
        };
        let log_ratio = (proposal(old_label, old) / proposal(label, x)).ln();
        self.attempt(&[(entry, label, x)], log_ratio);
    }

    /// Exchanges two correlated entries, or shifts them so that their effects on z nearly cancel.
    fn trade(&mut self, entry: usize) {
        let neighbour = self.kernel.neighbours[entry].choose(self.rng);
        let Some(&(other, correlation)) =
            neighbour.filter(|pair| self.rng.random::<f64>() < pair.1.abs())
        else {
            return;
        };
        let [(label, x), (other_label, other_x)] =
            [entry, other].map(|j| (self.state.labels[j], self.state.x[j]));
        let [is_free, is_other_free] = [entry, other].map(|j| self.component(j).variance > 0.0);
        if is_free && is_other_free {
            let widening = (1.0 - correlation * correlation)
                .max(f64::EPSILON)
                .sqrt()
                .recip();
            let deviation = self.component(entry).variance.sqrt();
            let shift = (widening * self.stride / self.kernel.norms[entry]).min(deviation)
                * normal(self.rng);
            let answer = correlation * shift * self.kernel.norms[entry] / self.kernel.norms[other];
            self.attempt(
                &[
                    (entry, label, x + shift),
                    (other, other_label, other_x - answer),
                ],
                0.0,
            );
        } else if label != other_label {
            let turn = |x: f64, is_free: bool| if is_free { correlation.signum() * x } else { x };
            self.attempt(
                &[
                    (entry, other_label, turn(other_x, is_other_free)),
                    (other, label, turn(x, is_free)),
                ],
                0.0,
            );
        }
    }
}
