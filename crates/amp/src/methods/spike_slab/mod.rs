//! The posterior under the `spike-slab` prior, over all of its parameters, as a method.
//!
//! One factorisation integrates the spikes out, and Markov chains sample which entries have a slab.
//! Any channel but Gaussian noise is first made to look like it, by expectation propagation. A step is
//! one round of the chains: they warm up while the stand-ins settle, and then they record.

mod axes;
mod belief;
mod chain;
mod classes;
mod errors;
mod features;
mod groups;
mod held_out;
mod measurements;
mod record;
mod scan;
mod sites;
mod summary;
mod target;

use glm_core::Role;
use glm_core::learning::Predictions;
use rayon::prelude::*;
use sensing::derive_seed;

use self::chain::Chain;
use self::classes::{class_scores, margins};
pub(crate) use self::errors::errors_from_variances;
pub(crate) use self::features::Features;
use self::features::{CHAINS, STATES, sweeps};
use self::groups::Sketches;
use self::held_out::MOST_STATES;
use self::measurements::Measurements;
use self::record::Record;
use self::target::Target;
use crate::method::{Belief, Check, Method, Observed, Reading, Stepping};
use crate::methods::sampler::UNMIXED;
use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::{MethodChoice, MethodKind, Result};

/// A chain's sweeps are spread over at least this many rounds of warming, and this many that are recorded.
const WARMING: usize = 2;
const RECORDED: usize = 6;
/// The fewest sweeps of a round.
const LEAST_ROUND: usize = 12;
/// Chains climb while their density rises by this many deviations in a round. Those that still do after
/// this many rounds have not mixed.
const CLIMB: f64 = 1.5;
const MOST_WARMING: usize = 60;
/// The fewest and the most times that the stand-ins are renewed for their own sake. They have settled
/// once the scores move by less than this share of their energy.
const RENEWALS: [usize; 2] = [4, 8];
const SETTLED: f64 = 0.02;
/// A user who asks for the sampler gets this many times the sweeps.
const ASKED_EFFORT: f64 = 4.0;

pub(crate) struct SpikeSlab<'a> {
    features: &'a Features<'a>,
    y: Measurements,
    target: Target<'a>,
    chains: Vec<Chain>,
    /// The share of a chain's sweeps that one round takes.
    share: f64,
    record: Record,
    rows: [Row; 1],
    rounds: usize,
    is_climbing: bool,
    /// The rounds that have been recorded, once the warming is over.
    recorded: Option<usize>,
}

impl<'a> SpikeSlab<'a> {
    pub fn new(problem: &Problem<'_>, features: &'a Features<'a>) -> Result<Self> {
        let (y, target) = Measurements::new(problem, features)?;
        let ratios = target.densest().0;
        let chain = |index| Chain::new(&target, ratios, derive_seed(problem.job.seed, index));
        let is_asked_for = problem.options.method == MethodChoice::Sampler;
        let effort = if is_asked_for { ASKED_EFFORT } else { 1.0 };
        // Renewals take rounds of their own, and classes are many.
        let shares = match problem.settings.table.are_classes {
            true => 4,
            false => 1 + usize::from(!problem.model.is_additive()),
        };
        Ok(Self {
            features,
            chains: (0..CHAINS as u64).map(chain).collect(),
            share: effort / ((WARMING + RECORDED) * shares) as f64,
            record: Record::default(),
            y,
            target,
            rows: [Row::new(problem, 0)],
            rounds: 0,
            is_climbing: true,
            recorded: None,
        })
    }

    fn is_finished(&self) -> bool {
        self.recorded == Some(RECORDED)
    }

    /// Runs a round of the chains.
    fn sample(&mut self) {
        let states = STATES / CHAINS / self.recorded.map_or(WARMING, |_| RECORDED);
        let (target, (k, n)) = (&self.target, self.target.axes.rotated().shape());
        let active = self
            .record
            .states
            .last()
            .map_or(0, |state| state.active.len());
        let sweeps = ((self.share * sweeps([k, n, active].map(|size| size as f64)) as f64)
            as usize)
            .max(LEAST_ROUND);
        let (sketches, thinning) = (Sketches::new(&target.axes), sweeps.div_ceil(states + 1));
        let chains = self.chains.par_iter_mut();
        let records: Vec<_> = chains
            .map(|chain| chain.run(target, &sketches, sweeps, thinning))
            .collect();
        self.is_climbing = records.iter().map(Record::rise).sum::<f64>() > CLIMB * CHAINS as f64;
        if self.recorded.is_none_or(|rounds| rounds == 0) {
            self.record = Record::new(&target.axes);
        }
        (records.into_iter()).for_each(|record| self.record.merge(record));
        self.rounds += 1;
        self.recorded.iter_mut().for_each(|rounds| *rounds += 1);
    }

    fn set_rows(&mut self, problem: &Problem<'_>, (p, tau): (Vec<f64>, Vec<f64>)) -> Result<()> {
        self.rows[0].p = p;
        self.rows[0].score_each(problem, tau)
    }

    /// Runs a round unless all are over, and brings the predictions up to date where they may be needed.
    fn advance(&mut self, problem: &Problem<'_>) -> Result<Reading> {
        if !self.is_finished() {
            self.sample();
            let may_be_cut =
                problem.options.max_iterations.is_some() || problem.settings.deadline.is_some();
            let will_renew = !problem.model.is_additive() && self.recorded.is_none();
            if self.is_finished() || may_be_cut || will_renew {
                let states = (
                    &self.record.states[..],
                    MOST_STATES / if will_renew { 4 } else { 1 },
                );
                (self.y).predict(problem, &self.target, states)?;
                self.set_rows(problem, (self.y.made.p.clone(), self.y.made.tau.clone()))?;
            }
        }
        let drift = if self.is_finished() {
            0.0
        } else {
            f64::INFINITY
        };
        Ok(Reading {
            drift,
            ..Reading::of_block(0.0, 0.0)
        })
    }

    /// Renews the stand-ins of runs that belong together, and ends their warming if all have settled.
    fn warm(runs: &mut [Stepping<'_, Self>]) -> Result<()> {
        let (rounds, problem) = (runs[0].method.rounds, runs[0].problem);
        // The time limit may have ended some of the classes already.
        if rounds == 0 || runs[0].method.recorded.is_some() || problem.settings.is_out_of_time() {
            return Ok(());
        }
        let is_climbing = runs.iter().any(|run| run.method.is_climbing);
        let mut is_warm = rounds >= if is_climbing { MOST_WARMING } else { WARMING };
        if !problem.model.is_additive() {
            let scores = match &*runs {
                [only] => vec![only.method.y.scores()?],
                classes => class_scores(&Vec::from_iter(classes.iter().map(|run| &run.method.y))),
            };
            let movements = runs.par_iter_mut().zip(scores).map(|(run, scores)| {
                let Self {
                    y,
                    features,
                    target,
                    ..
                } = &mut *run.method;
                y.renew(scores, features, target)
            });
            let movements = movements.collect::<Result<Vec<_>>>()?;
            let [moved, size] =
                [0, 1].map(|part| movements.iter().map(|own| own[part]).sum::<f64>());
            is_warm &= rounds > RENEWALS[usize::from(moved >= SETTLED * size)];
        }
        (runs.iter_mut()).for_each(|run| run.method.recorded = is_warm.then_some(0));
        Ok(())
    }
}

impl Method for SpikeSlab<'_> {
    const FIRST_STEP: f64 = 1.0;
    const IS_EXACT: bool = true;
    const JOINS_CLASSES: bool = true;

    fn kind(&self) -> MethodKind {
        MethodKind::SpikeSlab
    }

    /// The warming comes first, so that a run which is stopped has the record of its own target.
    fn step(mut runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>> {
        let are_classes = runs[0].problem.settings.table.are_classes;
        let together = if are_classes { runs.len() } else { 1 };
        runs.par_chunks_mut(together).try_for_each(Self::warm)?;
        let readings = runs
            .par_iter_mut()
            .map(|run| run.method.advance(run.problem));
        let readings = readings.collect::<Result<_>>()?;
        if together > 1 {
            let margins = margins(&Vec::from_iter(runs.iter().map(|run| &run.method.y)));
            (runs.par_iter_mut().zip(margins))
                .try_for_each(|(run, margin)| run.method.set_rows(run.problem, margin))?;
        }
        Ok(readings)
    }

    /// Chains cannot blow up.
    fn restart(&mut self, _: &Problem<'_>) -> Result<()> {
        Ok(())
    }

    fn belief(&self, problem: &Problem<'_>) -> Belief {
        let (n, variance) = (problem.layout.n(), problem.variance);
        let seed = (problem.settings.table.keeps_posterior)
            .then(|| derive_seed(problem.job.seed, u64::MAX));
        match self.rounds {
            0 => Belief::new(vec![0.0; n], vec![variance; n], variance),
            _ => belief::belief(&self.record, &self.target.axes, &self.y, seed),
        }
    }

    fn block_mse(&self) -> Vec<f64> {
        let (axes, unit) = (&*self.target.axes, self.y.unit);
        vec![match self.rounds {
            0 => self.target.unit * unit * unit / axes.gains[0],
            _ => belief::rough_mse(&self.record, axes, unit),
        }]
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn predictions(&self, _: &Problem<'_>) -> Predictions {
        self.y.made.clone()
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        Vec::new()
    }

    fn adopt_parameters(&self, model: &mut Model) -> Result<()> {
        let (record, unit) = (&self.record, self.y.unit);
        model.channel = match self.target.noise {
            None => (self.y.channel).with_noise(unit * unit * record.noise / record.sweeps)?,
            Some(_) => self.y.channel.clone(),
        };
        let parts = belief::components(record, &self.target.axes, unit);
        model.priors[0] = model.priors[0].with_parts(&parts)?;
        model.adopt_priors()
    }

    /// Tests y against a noise that was stated. A learned one fits it by its nature.
    fn check(&self, problem: &Problem<'_>) -> Result<Check> {
        let (mut row, allowance) = (self.rows[0].clone(), problem.allowance().0);
        row.score_each(
            problem,
            self.y.made.tau.iter().map(|tau| allowance * tau).collect(),
        )?;
        let is_stated = problem.model.is_additive() && !problem.model.channel.learns(Role::Noise);
        let has_mixed = self.rounds < MOST_WARMING + RECORDED;
        Ok(Check {
            objection: if is_stated {
                row.objection(problem)
            } else {
                0.0
            },
            inflation: 1.0,
            added_mse: 0.0,
            flaw: (!has_mixed).then_some(UNMIXED),
        })
    }
}
