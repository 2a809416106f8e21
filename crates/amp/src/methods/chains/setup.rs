//! From a target to the model that the chains share.

use glm_core::simd::dot;
use glm_core::{Component, Field};

use super::chain::{Ladder, Model};
use super::collapsed::Collapsed;
use super::columns::{coherence, neighbours, redundant_rows};
use super::hyperprior::{Hyperprior, LEAST_VARIANCE};
use super::metropolis::Metropolis;
use super::state::{Kernel, State, background, power_about};
use super::target::{Learned, Likelihood, Target};

/// Entries move freely once the noise is this share of the energy that one of them adds to z.
pub(super) const MELTING: f64 = 0.125;
/// With k amplitudes, exact signs leave z a relative error near 1.4·k/m, inside walls that a random
/// walk crosses slowly. Noise of this many k/m softens them, and adds under a tenth to the variance.
const SOFTENING: f64 = 0.4;

/// The first of some candidates that can serve as a scale.
fn usable<const N: usize>(candidates: [f64; N]) -> f64 {
    candidates
        .into_iter()
        .find(|scale| scale.is_normal())
        .unwrap_or(1.0)
}

/// The mean square by which an active entry differs from the background.
pub(super) fn active_power(components: &[Component]) -> f64 {
    let base = background(components).map(|label| components[label]);
    let (centre, weight) = base.map_or((0.0, 0.0), |c| (c.mean, c.weight));
    usable([power_about(components, centre) / (1.0 - weight)])
}

/// An atom at 0 and two Gaussians. They begin sparse, where sweeps are cheap, and apart.
fn hierarchical(x_power: f64, rows_per_column: f64, field: Field) -> (Vec<Component>, Learned) {
    let share = (0.25 * rows_per_column).min(0.1);
    let offset = if field == Field::Real {
        0.5 * (x_power / share).sqrt()
    } else {
        0.0
    };
    let gaussian = |mean: f64| Component {
        weight: 0.5 * share,
        mean,
        variance: x_power / share - mean * mean,
    };
    let atom = Component {
        weight: 1.0 - share,
        mean: 0.0,
        variance: 0.0,
    };
    let learned = Learned {
        weights: true,
        means: true,
        variances: true,
    };
    (vec![atom, gaussian(-offset), gaussian(offset)], learned)
}

/// The least noise under signs, as a share of z's power. Past k/m = ½ the walls are far apart anyway.
fn softening(components: &[Component], rows_per_column: f64) -> f64 {
    let gaussians = components.iter().filter(|c| c.variance > 0.0);
    let free_share: f64 = gaussians.map(|c| c.weight).sum();
    (SOFTENING * (free_share / rows_per_column).min(0.5)).powi(2)
}

/// The model, and a state that holds the first guess at its parameters.
pub(super) fn prepare(target: Target) -> (Model, State) {
    let Target {
        columns,
        y,
        prior,
        likelihood,
        ..
    } = target;
    let (field, (rows, unknowns)) = (columns.field, columns.view().dim());
    assert!(
        rows > 0 && unknowns > 0 && rows == y.len(),
        "y needs one value for each row"
    );
    let (m, n) = (rows / field.width(), unknowns / field.width());
    let energy = (0..unknowns)
        .map(|j| dot(columns.column(j), columns.column(j)))
        .sum::<f64>();
    let (row_energy, column_energy) = (energy / rows as f64, energy / unknowns as f64);
    let stated_power = prior
        .as_ref()
        .map_or(0.0, |prior| power_about(&prior.0, 0.0));
    let (z_power, noise, learns_noise) = match likelihood {
        Likelihood::Gaussian { noise } => (dot(&y, &y) / m as f64, noise, noise.is_none()),
        Likelihood::Channel {
            z_power,
            learns_noise,
            ..
        } => (z_power, None, learns_noise),
    };
    let z_power = usable([z_power, stated_power * row_energy]);
    let x_power = usable([z_power / row_energy, stated_power]);
    let (is_hierarchical, rows_per_column) = (prior.is_none(), m as f64 / n as f64);
    let (components, mut learned) =
        prior.unwrap_or_else(|| hierarchical(x_power, rows_per_column, field));
    learned.means &= field == Field::Real;
    let mut noise = noise.unwrap_or(0.0).max(LEAST_VARIANCE * z_power);
    let gram = columns.gram();
    let neighbours = neighbours(&gram);
    let coherence = coherence(&neighbours);
    let kernel: Box<dyn Kernel> = match likelihood {
        Likelihood::Gaussian { .. } => {
            let redundant = if learns_noise {
                redundant_rows(columns.view(), &y)
            } else {
                0
            };
            Box::new(Collapsed::new(columns, gram, y, redundant))
        }
        Likelihood::Channel { channel, .. } => {
            assert_eq!(field, Field::Real, "only Gaussian noise can be complex");
            let is_sign = channel.outputs().density_from.is_none() && !learns_noise;
            let sign_noise = channel.scale_free_noise().filter(|_| is_sign);
            if let Some(stated) = sign_noise {
                noise = noise.max(z_power * softening(&components, rows_per_column) - stated);
            }
            let energy = sign_noise.map(|_| z_power * m as f64);
            Box::new(Metropolis::new(columns, neighbours, y, channel, energy))
        }
    };
    let melting_heat = z_power.min(MELTING * column_energy * active_power(&components));
    let state = State {
        labels: vec![0; n],
        x: vec![0.0; unknowns],
        z: vec![0.0; rows],
        components,
        noise,
        log_density: 0.0,
        stride: melting_heat.sqrt(),
    };
    let hyperprior = Hyperprior {
        learned,
        learns_noise,
        is_hierarchical,
        z_power,
        x_power,
    };
    let ladder = Ladder::new(melting_heat, state.is_discrete());
    let log_chance = kernel.log_likelihood(&state.z, z_power);
    let model = Model {
        kernel,
        hyperprior,
        ladder,
        coherence,
        log_chance,
    };
    (model, state)
}
