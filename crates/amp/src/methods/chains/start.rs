//! The chains' first states.

use glm_core::Component;
use glm_core::simd::dot;
use glm_core::special::log_normal_density;
use rand::SeedableRng;

use super::chain::{Chain, Model};
use super::setup::{MELTING, active_power};
use super::state::State;
use crate::methods::random::{Generator, choose, normal};

pub(super) const CHAINS: usize = 4;
/// The errors that two chains assume in a start, as shares of an active entry's power. One trusts
/// it, and the other keeps only its large entries.
const START_ERRORS: [f64; 2] = [1e-4, 1e-2];
/// Thinning stops at this error, beyond which little of the start would be left.
const MOST_START_ERROR: f64 = 0.1;
/// A start with this many times the prior's power has blown up.
const ABSURD_POWER: f64 = 100.0;
/// A start is thinned while n·(free entries)² is above this, where a sweep takes milliseconds.
const START_COST: f64 = 4e7;

/// Chains that cool a little from `start`, and chains that cool all the way from the prior.
pub(super) fn start_chains(
    model: &Model,
    origin: &State,
    start: Option<&[f64]>,
    seed: u64,
) -> Vec<Chain> {
    let start = start
        .filter(|x| x.len() == origin.x.len() && dot(x, x) < ABSURD_POWER * origin.prior_energy());
    let mut seeds = Generator::seed_from_u64(seed);
    let chain = |index: usize| {
        let (mut state, mut rng) = (origin.clone(), Generator::from_rng(&mut seeds));
        let start = start.zip(START_ERRORS.get(index));
        let heat = match start {
            Some((estimate, &error)) => adopt(model, &mut state, estimate, error),
            None => {
                scatter(&mut state, &mut rng);
                model.ladder.melting_heat
            }
        };
        Chain::new(state, start.is_some(), heat, rng)
    };
    (0..CHAINS).map(chain).collect()
}

/// Moves to `estimate`, given its relative `error`, and gives the heat to anneal from.
fn adopt(model: &Model, state: &mut State, estimate: &[f64], mut error: f64) -> f64 {
    loop {
        snap(state, estimate, error * active_power(&state.components));
        let is_free = |label: &&usize| state.components[**label].variance > 0.0;
        let free = state.labels.iter().filter(is_free).count();
        if error > MOST_START_ERROR || (state.labels.len() * free * free) as f64 <= START_COST {
            break;
        }
        error *= 3.0;
    }
    // Too little heat would turn the residual into a crowd of active entries.
    model.kernel.multiply(state);
    let fit = |heat: f64| model.kernel.log_likelihood(&state.z, state.noise + heat);
    let mut heat = model.ladder.melting_heat * (error / MELTING).min(1.0);
    while heat < model.ladder.melting_heat && fit(2.0 * heat) > fit(heat) {
        heat *= 2.0;
    }
    heat
}

/// Draws the signal from the prior.
fn scatter(state: &mut State, rng: &mut Generator) {
    let width = state.width();
    let weights: Vec<f64> = state.components.iter().map(|c| c.weight).collect();
    for (label, parts) in state.labels.iter_mut().zip(state.x.chunks_mut(width)) {
        *label = choose(rng, &weights, weights.iter().sum()).unwrap_or(0);
        let Component { mean, variance, .. } = state.components[*label];
        parts.fill_with(|| mean + (variance / width as f64).sqrt() * normal(rng));
    }
}

/// Gives each entry its likeliest component, if `estimate` has errors of variance `blur`.
fn snap(state: &mut State, estimate: &[f64], blur: f64) {
    let width = state.width();
    let entries = state.x.chunks_mut(width).zip(estimate.chunks(width));
    for (label, (parts, estimate)) in state.labels.iter_mut().zip(entries) {
        let score = |c: &Component| {
            let densities = estimate
                .iter()
                .map(|x| log_normal_density(x - c.mean, c.variance + blur));
            c.weight.ln() + densities.sum::<f64>()
        };
        let scores = state.components.iter().map(score).enumerate();
        *label = scores
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(0, |best| best.0);
        match state.components[*label] {
            Component {
                mean,
                variance: 0.0,
                ..
            } => parts.fill(mean),
            _ => parts.copy_from_slice(estimate),
        }
    }
}
