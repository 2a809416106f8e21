//! Weak priors on the learned parameters, and the updates of those parameters.

use glm_core::Component;
use rand::RngExt;
use rand_distr::Gamma;

use super::state::{Kernel, State, log_prior};
use super::target::Learned;
use crate::methods::random::{Generator, accepts, normal, slice};

/// The least variance, as a share of its scale. Below it rounding would rule the Gram matrix.
pub(super) const LEAST_VARIANCE: f64 = 1e-10;
/// The slice sampler's window on a log variance, which lets it fall tenfold in a step or two.
const LOG_WINDOW: f64 = 6.0;
/// Steps of the common scale, from that of a posterior on thousands of rows to that of a prior.
const RESCALINGS: [f64; 3] = [0.03, 0.15, 0.6];

pub(super) struct Hyperprior {
    pub learned: Learned,
    pub learns_noise: bool,
    /// Whether the Gaussians are this module's own, and so have no identity.
    pub is_hierarchical: bool,
    /// The mean square of z, and the mean square of x that would explain it.
    pub z_power: f64,
    pub x_power: f64,
}

/// The log density of ln(`variance`) when its root is half a Student t with 3 degrees of freedom.
///
/// That is flat near 0, so only evidence can make a variance vanish, and it has a finite mean.
fn log_scale_density(variance: f64, scale: f64) -> f64 {
    let ratio = variance / scale;
    0.5 * ratio.ln() - 2.0 * ratio.ln_1p()
}

fn redraw_variance(
    rng: &mut Generator,
    variance: f64,
    least: f64,
    mut log_density: impl FnMut(f64) -> f64,
) -> f64 {
    let bounded = |log: f64| {
        if log < least.ln() {
            f64::NEG_INFINITY
        } else {
            log_density(log.exp())
        }
    };
    slice(rng, variance.max(least).ln(), LOG_WINDOW, bounded).exp()
}

impl Hyperprior {
    /// The mean square of the entries that are not 0.
    fn slab_power(&self, components: &[Component]) -> f64 {
        let non_zero = components
            .iter()
            .filter(|c| c.variance > 0.0 || c.mean != 0.0);
        self.x_power / non_zero.map(|c| c.weight).sum::<f64>()
    }

    fn log_component_density(&self, component: Component, scale: f64) -> f64 {
        let of_mean = -2.0 * (component.mean.powi(2) / scale).ln_1p() - 0.5 * scale.ln();
        let of_variance = log_scale_density(component.variance, scale);
        f64::from(self.learned.means) * of_mean + f64::from(self.learned.variances) * of_variance
    }

    fn log_density(&self, components: &[Component]) -> f64 {
        let (scale, gaussians) = (
            self.slab_power(components),
            components.iter().filter(|c| c.variance > 0.0),
        );
        gaussians
            .map(|&c| self.log_component_density(c, scale))
            .sum()
    }

    /// Redraws every learned parameter given the signal.
    pub fn update(&self, kernel: &dyn Kernel, state: &mut State, heat: f64, rng: &mut Generator) {
        if self.learned.weights {
            self.update_weights(state, rng);
        }
        for label in 0..state.components.len() {
            if state.components[label].variance > 0.0
                && (self.learned.means || self.learned.variances)
            {
                self.update_gaussian(label, state, rng);
            }
        }
        if self.is_hierarchical {
            // Ordering the two Gaussians makes their averages mean something.
            let key = |label: usize| {
                (
                    state.components[label].mean,
                    state.components[label].variance,
                )
            };
            if key(1) > key(2) {
                state.components.swap(1, 2);
                state
                    .labels
                    .iter_mut()
                    .for_each(|label| *label = [0, 2, 1][*label]);
            }
        }
        if self.learns_noise {
            state.noise =
                redraw_variance(rng, state.noise, LEAST_VARIANCE * self.z_power, |noise| {
                    kernel.log_likelihood(&state.z, noise) + log_scale_density(noise, self.z_power)
                });
        }
        let can_scale = state
            .components
            .iter()
            .all(|c| c.variance > 0.0 || c.mean == 0.0);
        if can_scale && !kernel.is_collapsed() {
            for step in RESCALINGS {
                self.rescale(kernel, state, heat, (step * normal(rng)).exp(), rng);
            }
        }
    }

    /// The Dirichlet prior gives an atom one count, and shares one among the Gaussians.
    fn update_weights(&self, state: &mut State, rng: &mut Generator) {
        let mut proposal = state.components.clone();
        let gaussians = proposal.iter().filter(|c| c.variance > 0.0).count() as f64;
        for (label, c) in proposal.iter_mut().enumerate() {
            let count = state.labels.iter().filter(|&&other| other == label).count() as f64;
            let shape = count
                + if c.variance > 0.0 {
                    gaussians.recip()
                } else {
                    1.0
                };
            c.weight = rng.sample(Gamma::new(shape, 1.0).expect("the shape is positive"));
        }
        let total: f64 = proposal.iter().map(|c| c.weight).sum();
        proposal.iter_mut().for_each(|c| c.weight /= total);
        if accepts(
            rng,
            self.log_density(&proposal) - self.log_density(&state.components),
        ) {
            state.components = proposal;
        }
    }

    fn update_gaussian(&self, label: usize, state: &mut State, rng: &mut Generator) {
        let (old, scale) = (state.components[label], self.slab_power(&state.components));
        let width = state.width();
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (parts, _) in state
            .x
            .chunks(width)
            .zip(&state.labels)
            .filter(|pair| *pair.1 == label)
        {
            for offset in parts.iter().map(|x| x - old.mean) {
                (count, sum, squares) = (count + 1.0, sum + offset, squares + offset * offset);
            }
        }
        let log_density = |mean: f64, variance: f64| {
            let shift = mean - old.mean;
            let scatter = (squares + shift * (count * shift - 2.0 * sum)) * width as f64;
            self.log_component_density(
                Component {
                    mean,
                    variance,
                    ..old
                },
                scale,
            ) - 0.5 * (scatter / variance + count * variance.ln())
        };
        let c = &mut state.components[label];
        if self.learned.means {
            let deviation = (count / c.variance + scale.recip()).sqrt().recip();
            c.mean = slice(rng, c.mean, LOG_WINDOW * deviation, |mean| {
                log_density(mean, old.variance)
            });
        }
        if self.learned.variances {
            let least = LEAST_VARIANCE * self.x_power;
            c.variance = redraw_variance(rng, c.variance, least, |variance| {
                log_density(c.mean, variance)
            });
        }
    }

    /// Scales the signal and all that is learned together, since y may barely see their norm.
    fn rescale(
        &self,
        kernel: &dyn Kernel,
        state: &mut State,
        heat: f64,
        factor: f64,
        rng: &mut Generator,
    ) {
        let mut proposal = state.clone();
        proposal
            .x
            .iter_mut()
            .chain(&mut proposal.z)
            .for_each(|value| *value *= factor);
        let mut scaled = state
            .labels
            .iter()
            .filter(|&&label| state.components[label].variance > 0.0)
            .count();
        for c in proposal.components.iter_mut().filter(|c| c.variance > 0.0) {
            c.mean *= if self.learned.means { factor } else { 1.0 };
            c.variance *= if self.learned.variances {
                factor * factor
            } else {
                1.0
            };
            scaled += usize::from(self.learned.means);
        }
        proposal.noise *= if self.learns_noise {
            factor * factor
        } else {
            1.0
        };
        let log_density = |state: &State| {
            let entries = state.labels.iter().zip(&state.x);
            entries
                .map(|(&label, &x)| log_prior(state.components[label], x))
                .sum::<f64>()
                + self.log_density(&state.components)
                + log_scale_density(state.noise, self.z_power)
                + kernel.log_likelihood(&state.z, state.noise + heat)
        };
        if accepts(
            rng,
            log_density(&proposal) - log_density(state) + scaled as f64 * factor.ln(),
        ) {
            *state = proposal;
        }
    }
}
