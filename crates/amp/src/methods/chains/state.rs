//! Where a chain is, what it has seen, and what moves it.

use glm_core::Component;
use glm_core::special::log_normal_density;
use ndarray::{Array1, Array2};

use crate::methods::random::Generator;

/// One draw of every unknown.
#[derive(Clone)]
pub(super) struct State {
    /// Each entry's component.
    pub labels: Vec<usize>,
    pub x: Vec<f64>,
    pub z: Vec<f64>,
    pub components: Vec<Component>,
    /// The variance of the Gaussian noise on z.
    pub noise: f64,
    /// The kernel's log density at the end of its last sweep.
    pub log_density: f64,
    /// The length of a random walk's step in z, for a kernel that takes any.
    pub stride: f64,
}

impl State {
    /// How many numbers make one entry.
    pub fn width(&self) -> usize {
        self.x.len() / self.labels.len()
    }

    pub fn is_discrete(&self) -> bool {
        self.components.iter().all(|c| c.variance == 0.0)
    }

    /// E‖x‖² under the prior.
    pub fn prior_energy(&self) -> f64 {
        self.labels.len() as f64 * power_about(&self.components, 0.0)
    }

    pub fn log_prior_of_labels(&self) -> f64 {
        let logs: Vec<f64> = self.components.iter().map(|c| c.weight.ln()).collect();
        self.labels.iter().map(|&label| logs[label]).sum()
    }
}

/// The log prior of a real entry and its label.
pub(super) fn log_prior(component: Component, x: f64) -> f64 {
    let Component {
        weight,
        mean,
        variance,
    } = component;
    weight.ln()
        + if variance > 0.0 {
            log_normal_density(x - mean, variance)
        } else {
            0.0
        }
}

pub(super) fn power_about(components: &[Component], centre: f64) -> f64 {
    components
        .iter()
        .map(|c| c.weight * (c.variance + (c.mean - centre).powi(2)))
        .sum()
}

/// The heaviest atom, from which the other entries stand out.
pub(super) fn background(components: &[Component]) -> Option<usize> {
    let atoms = (0..components.len()).filter(|&label| components[label].variance == 0.0);
    atoms.max_by(|&a, &b| components[a].weight.total_cmp(&components[b].weight))
}

/// The moves for one kind of likelihood. Work is counted in rough nanoseconds.
pub(super) trait Kernel: Send + Sync {
    /// A reversible update of the signal, with `heat` added to the noise's variance.
    fn sweep(
        &self,
        state: &mut State,
        heat: f64,
        rng: &mut Generator,
        tally: Option<&mut Tally>,
    ) -> Sweep;

    /// Sets z = Ax.
    fn multiply(&self, state: &mut State);

    /// ln P(y | z) under Gaussian noise of this variance, up to a constant.
    fn log_likelihood(&self, z: &[f64], noise: f64) -> f64;

    /// The variance of the Gaussian noise that the channel itself puts on z.
    fn own_noise(&self) -> f64;

    /// Whether the amplitudes are integrated out of the log density, and redrawn in every sweep.
    fn is_collapsed(&self) -> bool;
}

pub(super) struct Sweep {
    /// The log density of the state before the sweep, at the sweep's heat.
    pub log_density_before: f64,
    pub work: f64,
}

/// Sums of values and of their squares.
#[derive(Clone)]
pub(super) struct Moments {
    pub sum: Array1<f64>,
    pub squares: Array1<f64>,
}

impl Moments {
    fn zeros(length: usize) -> Self {
        let (sum, squares) = (Array1::zeros(length), Array1::zeros(length));
        Self { sum, squares }
    }

    pub fn record(&mut self, index: usize, weight: f64, mean: f64, variance: f64) {
        self.sum[index] += weight * mean;
        self.squares[index] += weight * (variance + mean * mean);
    }

    /// The variance, once the sums are means.
    pub fn variance(&self) -> Array1<f64> {
        (&self.squares - self.sum.pow2()).mapv(|variance| variance.max(0.0))
    }
}

/// Sums over sweeps. Kernels record `x` and `probabilities`.
#[derive(Clone)]
pub(super) struct Tally {
    pub sweeps: f64,
    pub x: Moments,
    pub z: Moments,
    pub log_density: Moments,
    pub probabilities: Array2<f64>,
    /// Each component's weight, and its weight times its mean and times its variance.
    pub components: Array2<f64>,
    pub noise: f64,
    /// The sweeps whose residuals were too large for the noise.
    pub misfits: f64,
}

impl Tally {
    pub fn new(state: &State) -> Self {
        Self {
            sweeps: 0.0,
            x: Moments::zeros(state.x.len()),
            z: Moments::zeros(state.z.len()),
            log_density: Moments::zeros(1),
            probabilities: Array2::zeros((state.labels.len(), state.components.len())),
            components: Array2::zeros((state.components.len(), 3)),
            noise: 0.0,
            misfits: 0.0,
        }
    }

    /// The prior's means.
    pub fn of_prior(state: &State) -> Self {
        let (mut tally, share) = (Self::new(state), (state.width() as f64).recip());
        for (label, c) in state.components.iter().enumerate() {
            tally.probabilities.column_mut(label).fill(c.weight);
            (0..state.x.len())
                .for_each(|part| tally.x.record(part, c.weight, c.mean, share * c.variance));
        }
        tally.close_sweep(state, false);
        tally
    }

    pub fn close_sweep(&mut self, state: &State, is_misfit: bool) {
        self.sweeps += 1.0;
        self.noise += state.noise;
        self.misfits += f64::from(is_misfit);
        self.log_density.record(0, 1.0, state.log_density, 0.0);
        for (index, &z) in state.z.iter().enumerate() {
            self.z.record(index, 1.0, z, 0.0);
        }
        for (mut sums, c) in self.components.outer_iter_mut().zip(&state.components) {
            sums.scaled_add(c.weight, &ndarray::aview1(&[1.0, c.mean, c.variance]));
        }
    }

    /// The means over all the sweeps of `parts`, as one sweep, in the shape of `state`.
    pub fn average<'a>(state: &State, parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut mean = Self::new(state);
        let share = parts.clone().map(|part| part.sweeps).sum::<f64>().recip();
        for part in parts.filter(|part| part.sweeps > 0.0) {
            let moments = [&mut mean.x, &mut mean.z, &mut mean.log_density];
            for (mean, part) in moments
                .into_iter()
                .zip([&part.x, &part.z, &part.log_density])
            {
                mean.sum.scaled_add(share, &part.sum);
                mean.squares.scaled_add(share, &part.squares);
            }
            mean.probabilities.scaled_add(share, &part.probabilities);
            mean.components.scaled_add(share, &part.components);
            mean.noise += share * part.noise;
            mean.misfits += share * part.misfits;
            mean.sweeps = 1.0;
        }
        mean
    }
}
