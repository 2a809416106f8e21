//! Four chains in step, and when to stop them.

use glm_core::Field;
use ndarray::Array1;
use rayon::prelude::*;

use super::chain::{Chain, Model};
use super::collapsed::Collapsed;
use super::metropolis::Metropolis;
use super::setup::prepare;
use super::start::{CHAINS, start_chains};
use super::state::{State, Tally};
use super::summary::Summary;
use super::target::{Size, Target};
use super::verdict::Verdict;

/// Each chain's work in a round, and in all at an effort of 1, in rough nanoseconds.
const ROUND_WORK: f64 = 1e7;
const WORK_LIMIT: f64 = 3e8;
/// The sweeps that a chain needs to anneal and be judged, by Gibbs sampling and by random walks.
const LEAST_SWEEPS: f64 = 50.0;
const LEAST_WALKS: f64 = 200.0;
/// The work of one term of the Gram matrix.
const GRAM_WORK: f64 = 0.04;
/// Batches start at this length and grow by this factor, so that ladders grow until they work.
const FIRST_BATCH: f64 = 8.0;
const GROWTH: f64 = 1.2;
/// A shorter ladder is a quench, and is nearly always refused.
const LEAST_RUNGS: usize = 12;
/// The chains agree once the variance between them is this share of the whole. The Monte Carlo
/// error of four then adds 0.1 dB.
const AGREEMENT: f64 = 0.1;
/// Agreement counts after this many batches, which give each chain some tries at other modes.
/// Coherent columns hide more modes, and take up to twice as many.
const LEAST_BATCHES: f64 = 8.0;
/// Lagging chains get this share of the work to catch up, or to find something better.
const PATIENCE: f64 = 0.25;
/// A few unknowns have so few modes that this many draws, times 2 to half their number, find them all.
const EXHAUSTIVE: f64 = 20.0;

/// Where the sampling stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// More rounds would help.
    Running,
    /// The mean variance can be vouched for: the chains agree, or their spread is counted in it.
    Mixed,
    /// The work ran out while the chains still drifted, or they agree on a signal that misfits y.
    GaveUp,
}

/// A posterior sampler that advances in short rounds. Its results depend on the seed alone.
pub struct Chains {
    model: Model,
    chains: Vec<Chain>,
    /// The prior's guess, which stands in wherever the chains have no answer.
    origin: State,
    field: Field,
    effort: f64,
    finished_batches: usize,
    rungs: usize,
    progress: Progress,
}

impl Chains {
    /// Prepares the chains. Half of them begin at `start`, unless it is absurd.
    ///
    /// # Panics
    /// If the matrix or the prior is empty, y has the wrong length, or a channel is complex.
    pub fn new(target: Target, start: Option<&[f64]>, seed: u64) -> Self {
        let (field, effort) = (target.columns.field, target.effort.max(0.0));
        let (model, origin) = prepare(target);
        Self {
            chains: start_chains(&model, &origin, start, seed),
            model,
            origin,
            field,
            effort,
            finished_batches: 0,
            rungs: LEAST_RUNGS,
            progress: Progress::Running,
        }
    }

    /// The least effort at which a problem of this size can be expected to finish.
    pub fn least_effort(size: Size) -> f64 {
        let counts = [size.rows, size.columns, size.active];
        let [m, n, active] = counts.map(|count| (count * size.field.width()) as f64);
        let free = if size.is_discrete { 0.0 } else { active };
        let work = if size.is_gaussian {
            LEAST_SWEEPS * Collapsed::expected_work(m, n, active, free)
        } else {
            LEAST_WALKS * Metropolis::work(m, n, 0.25 * n + active + 2.0 * free)
        };
        (work + GRAM_WORK * m * n * n / CHAINS as f64) / WORK_LIMIT
    }

    /// Runs one round, unless the chains have stopped.
    pub fn advance(&mut self) -> Progress {
        if self.progress != Progress::Running {
            return self.progress;
        }
        let model = &self.model;
        self.chains
            .par_iter_mut()
            .for_each(|chain| chain.run(model, chain.work + ROUND_WORK));
        let work = self.chains.iter().map(|chain| chain.work).sum::<f64>() / CHAINS as f64;
        let spent = work / (self.effort * WORK_LIMIT);
        let has_finished_batch = self.chains.iter().all(Chain::has_finished_batch);
        self.finished_batches += usize::from(has_finished_batch);
        if !has_finished_batch && spent < 1.0 {
            return self.progress;
        }
        let verdict = self.verdict();
        let care = self.effort.max(1.0);
        let least_batches =
            (LEAST_BATCHES * (1.0 + self.model.coherence) + care.log(GROWTH)) as usize;
        let draws = FIRST_BATCH * GROWTH.powi(self.finished_batches as i32) / (GROWTH - 1.0);
        let is_exhausted =
            draws > care * EXHAUSTIVE * (0.5 * self.origin.labels.len() as f64).exp2();
        let has_searched = is_exhausted
            || spent >= PATIENCE
            || (verdict.is_unrivalled && self.finished_batches >= least_batches);
        if spent >= 1.0 || (has_searched && verdict.disagreement <= AGREEMENT / care) {
            let is_honest = verdict.is_honest
                && Summary::new(verdict.pooled, &verdict.extra_variance, self.field).is_finite();
            self.progress = if is_honest {
                Progress::Mixed
            } else {
                Progress::GaveUp
            };
        } else {
            self.begin_batch(verdict.is_level);
        }
        self.progress
    }

    /// Ladders lengthen with the batches while they fail. Once they work, more of them fit in.
    fn begin_batch(&mut self, is_level: bool) {
        let draws = (FIRST_BATCH * GROWTH.powi(self.finished_batches as i32 - 1)) as usize;
        let refusals: i32 = self.chains.iter().map(|chain| chain.refusals).sum();
        if !is_level || refusals > 0 {
            self.rungs = draws.min(2 * self.rungs).max(LEAST_RUNGS);
        }
        // Amplitudes that are not integrated out make a transition's test fail, unless it gains much.
        let has_modes = self.model.kernel.is_collapsed() && self.origin.components.len() > 1;
        let pays = has_modes || self.origin.is_discrete() || !is_level;
        let rungs = (pays && draws >= self.rungs).then_some(self.rungs);
        let draws = rungs.map_or(draws, |rungs| draws / rungs * rungs);
        self.chains
            .iter_mut()
            .for_each(|chain| chain.begin_batch(&self.model, draws, rungs));
    }

    fn verdict(&self) -> Verdict {
        Verdict::new(&self.model, &self.chains, self.finished_batches.max(1))
    }

    /// Where the sampling stands.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// The posterior so far. It is the prior before the first round, or if numbers overflowed.
    pub fn summary(&self) -> Summary {
        let verdict = self.verdict();
        let has_drawn = verdict.pooled.sweeps > 0.0;
        let summary = Summary::new(verdict.pooled, &verdict.extra_variance, self.field);
        if has_drawn && summary.is_finite() {
            return summary;
        }
        Summary::new(
            Tally::of_prior(&self.origin),
            &Array1::zeros(self.origin.x.len()),
            self.field,
        )
    }
}
