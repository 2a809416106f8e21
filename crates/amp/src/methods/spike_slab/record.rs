//! What chains have seen.

use glm_core::simd::dispatch;

use super::axes::Axes;
use super::target::{Ratios, Target};
use crate::vector::{blend, mean, total};

/// A draw of all but the spikes.
#[derive(Clone)]
pub(super) struct State {
    pub ratios: Ratios,
    pub noise: f64,
    /// The active entries with their slabs, and y less what they explain.
    pub active: Vec<(usize, f64)>,
    pub residual: Vec<f64>,
}

impl State {
    pub fn set_slabs(&mut self, target: &Target<'_>, active: Vec<(usize, f64)>) {
        self.residual.clone_from(&target.y);
        dispatch(
            #[inline(always)]
            || {
                for &(index, slab) in &active {
                    let entries = self.residual.iter_mut().zip(target.axes.column(index));
                    entries.for_each(|(residual, &entry)| *residual -= slab * f64::from(entry));
                }
            },
        );
        self.active = active;
    }

    /// The precision of each axis, over the noise's.
    pub fn precisions(&self, axes: &Axes<'_>) -> impl Iterator<Item = f64> {
        axes.values
            .iter()
            .map(|value| (1.0 + self.ratios.spike * value).recip())
    }

    /// What the spikes leave of the residual, times `factor`.
    pub fn left(&self, axes: &Axes<'_>, factor: f64) -> impl Iterator<Item = f64> {
        (self.precisions(axes).zip(&self.residual))
            .map(move |(precision, residual)| factor * precision * residual)
    }
}

/// Sums over every sweep, and some of the states.
#[derive(Default)]
pub(super) struct Record {
    pub sweeps: f64,
    pub noise: f64,
    /// Rᵀ times this is the sum of the spikes' means.
    pub spikes: Vec<f64>,
    pub slabs: Vec<f64>,
    pub chances: Vec<f64>,
    pub scores: Vec<f64>,
    pub states: Vec<State>,
}

impl Record {
    pub fn new(axes: &Axes<'_>) -> Self {
        let (k, n) = axes.rotated().shape();
        Self {
            spikes: vec![0.0; k],
            slabs: vec![0.0; n],
            chances: vec![0.0; n],
            ..Self::default()
        }
    }

    pub fn add(&mut self, target: &Target<'_>, state: &State) {
        (self
            .spikes
            .iter_mut()
            .zip(state.left(&target.axes, state.ratios.spike)))
        .for_each(|(sum, spike)| *sum += spike);
        state
            .active
            .iter()
            .for_each(|&(index, slab)| self.slabs[index] += slab);
        self.sweeps += 1.0;
        self.noise += state.noise;
    }

    pub fn merge(&mut self, other: Self) {
        self.sweeps += other.sweeps;
        self.noise += other.noise;
        blend(&mut self.spikes, 1.0, &other.spikes, 1.0);
        blend(&mut self.slabs, 1.0, &other.slabs, 1.0);
        blend(&mut self.chances, 1.0, &other.chances, 1.0);
        self.scores.extend(other.scores);
        self.states.extend(other.states);
    }

    /// By how many of its own deviations the density rose from the first half of the sweeps to the second.
    pub fn rise(&self) -> f64 {
        let (early, late) = self.scores.split_at(self.scores.len() / 2);
        if early.is_empty() {
            return 0.0;
        }
        let level = mean(late);
        let spread = total(late, late, |score, _| (score - level).powi(2)) / late.len() as f64;
        (level - mean(early)) / (1.0 + spread).sqrt()
    }

    /// The mean over the states of one value for each axis.
    pub fn mean_over_states(
        &self,
        axes: &Axes<'_>,
        value: impl Fn(&State, f64) -> f64,
    ) -> Vec<f64> {
        let (mut means, share) = (
            vec![0.0; axes.values.len()],
            (self.states.len() as f64).recip(),
        );
        for state in &self.states {
            (means.iter_mut().zip(state.precisions(axes)))
                .for_each(|(mean, precision)| *mean += share * value(state, precision));
        }
        means
    }
}
