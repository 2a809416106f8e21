//! The posterior under the `spike-slab` prior, over all of its parameters, as a method.
//!
//! One factorisation integrates the spikes out, and Markov chains sample which entries have a slab.
//! Any channel but Gaussian noise is first made to look like it, by expectation propagation. A step is
//! one round of the chains: they warm up while the stand-ins settle, and then they record.

mod axes;
mod chain;
mod errors;
mod features;
mod groups;
mod record;
mod scan;
mod sites;
mod summary;
mod target;

use std::sync::Arc;

use glm_core::learning::Predictions;
use glm_core::simd::{dot, squared_distance};
use glm_core::{ChannelFamily, Component, Role};
use ndarray::Array2;
use rayon::prelude::*;
use sensing::derive_seed;

use self::axes::Axes;
use self::chain::Chain;
pub(crate) use self::errors::errors_from_variances;
use self::errors::in_own_units;
pub(crate) use self::features::Features;
use self::features::{CHAINS, STATES, sweeps};
use self::groups::Sketches;
use self::record::Record;
use self::sites::{Scores, Sites, class_scores};
use self::summary::spike_errors;
use self::target::Target;
use crate::method::{Belief, Check, Method, Observed, Reading, Stepping};
use crate::model::Model;
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{energy, mean, sum};
use crate::{Error, MethodChoice, MethodKind, Result};

/// A chain's sweeps make this many rounds, of which all but two are recorded.
const ROUNDS: usize = 8;
const RECORDED: usize = ROUNDS - 2;
const LEAST_ROUND: usize = 12;
/// Chains that still climb after this many rounds have not mixed.
const MOST_WARMING: usize = 60;
/// The fewest and the most times that the stand-ins are renewed, and the share of the way that they move.
const RENEWALS: [usize; 2] = [4, 8];
const STEP: f64 = 0.8;
/// They have settled once the scores move by less than this share of their energy.
const SETTLED: f64 = 0.02;
/// A user who asks for the sampler gets this many times the sweeps.
const ASKED_EFFORT: usize = 4;

pub(crate) struct SpikeSlab<'a> {
    features: &'a Features<'a>,
    target: Target<'a>,
    /// What the target is made of, in units of `unit`. Under Gaussian noise that is y.
    sites: Sites,
    unit: f64,
    /// With what has been learned of it.
    channel: ChannelFamily,
    chains: Vec<Chain>,
    /// The sweeps of a round.
    sweeps: usize,
    record: Record,
    /// Each measurement's prediction from the others, and its s when the stand-ins were renewed.
    made: Predictions,
    s: Vec<f64>,
    rows: [Row; 1],
    rounds: usize,
    /// Whether the chains' density rose in the last round.
    is_climbing: bool,
    /// The rounds that have been recorded, once the warming is over.
    recorded: Option<usize>,
}

fn scores(made: &Predictions, family: &ChannelFamily) -> Result<Scores> {
    let channel = family.function().channel();
    Ok(made.scores(channel.ok_or_else(|| Error::Invalid("the sampler needs a channel".into()))?)?)
}

/// The target of a channel's stand-ins, whose noise has the variance 1.
fn target_of<'a>(features: &'a Features<'a>, sites: &Sites, gains: Vec<f64>) -> Result<Target<'a>> {
    let weights =
        (sites.precisions.iter().zip(&features.counts)).map(|(precision, count)| precision * count);
    let axes = Axes::new(
        features.matrix,
        weights.collect(),
        gains,
        features.has_intercept,
    )?;
    let target = Target::new(Arc::new(axes), &sites.values, sum(&features.counts))?;
    Ok(Target {
        noise: Some(1.0),
        ..target
    })
}

/// Fits a channel's own parameters to predictions.
fn learn(family: &mut ChannelFamily, made: &Predictions, problem: &Problem<'_>) -> Result<()> {
    const STEPS: usize = 4;
    let weights = problem.settings.table.weights.filter(|_| family.is_open());
    let resampled = weights.map(|weights| made.picked(&weights.resampled));
    let made = resampled.as_ref().unwrap_or(made);
    for _ in 0..STEPS {
        if !made.refit(family, 1e-3 * mean(&made.tau))? {
            break;
        }
    }
    Ok(())
}

/// The predictions of a model that has seen only the level of y, and the channel that suits them.
fn first_predictions(
    problem: &Problem<'_>,
    counts: &[f64],
) -> Result<(Predictions, ChannelFamily)> {
    const STEPS: usize = 12;
    let (mut family, m) = (
        problem.model.channel.clone().holding(Role::Intercept),
        problem.layout.m(),
    );
    let blur = problem
        .model
        .channel()
        .filter(|_| problem.model.gives_signs())
        .map(|own| own.blur());
    let tau = blur
        .filter(|&blur| blur > 0.0)
        .unwrap_or(0.5 * problem.tau(0, |_| problem.power()));
    let mut made = Predictions {
        p: vec![0.0; m],
        tau: vec![tau; m],
        y: problem.y.to_vec(),
    };
    learn(&mut family, &made, problem)?;
    for _ in (0..STEPS).filter(|_| problem.settings.table.has_intercept) {
        let (s, slopes) = scores(&made, &family)?;
        let slopes = Vec::from_iter(slopes.iter().map(|slope| slope.abs()));
        let step = dot(&s, counts) / dot(&slopes, counts).max(f64::MIN_POSITIVE);
        made.p
            .iter_mut()
            .for_each(|p| *p += step.clamp(-tau.sqrt(), tau.sqrt()));
    }
    Ok((made, family))
}

impl<'a> SpikeSlab<'a> {
    pub fn new(problem: &Problem<'_>, features: &'a Features<'a>) -> Result<Self> {
        let (made, channel, sites, target, unit);
        if problem.model.is_additive() {
            let power = energy(problem.y) / problem.y.len() as f64;
            let count = sum(&features.counts);
            let squares = Vec::from_iter(problem.y.iter().map(|y| y * y));
            unit = if power > 0.0 {
                (dot(&squares, &features.counts) / count).sqrt()
            } else {
                1e-15
            };
            sites = Sites {
                values: problem.y.iter().map(|y| y / unit).collect(),
                precisions: Vec::new(),
            };
            let own = features
                .target(&sites.values)?
                .expect("Gaussian noise has its axes");
            channel = problem.model.channel.clone();
            let stated = channel.noise().filter(|_| !channel.learns(Role::Noise));
            let noise = stated.map(|noise| (noise / (unit * unit)).max(own.least_noise()));
            (target, made) = (
                Target { noise, ..own },
                Predictions {
                    y: problem.y.to_vec(),
                    ..Predictions::default()
                },
            );
        } else {
            (made, channel) = first_predictions(problem, &features.counts)?;
            (sites, unit) = (
                Sites::new(&made, &scores(&made, &channel)?, &features.counts),
                1.0,
            );
            let usual = dot(&sites.precisions, &features.counts) / sum(&features.counts);
            let gains = features
                .gains(&sites.values)?
                .iter()
                .map(|gain| gain * usual)
                .collect();
            target = target_of(features, &sites, gains)?;
        }
        let (ratios, (k, n)) = (target.densest().0, target.axes.rotated().shape());
        let chain =
            |index| Chain::new(&target, ratios, derive_seed(problem.job.seed, index as u64));
        let effort = if problem.options.method == MethodChoice::Sampler {
            ASKED_EFFORT
        } else {
            1
        };
        // Renewals take rounds of their own, and classes are many.
        let shares = 1
            + usize::from(!problem.model.is_additive())
            + 2 * usize::from(problem.settings.table.are_classes);
        Ok(Self {
            features,
            chains: (0..CHAINS).map(chain).collect(),
            sweeps: (effort * sweeps(k, n) / (ROUNDS * shares)).max(LEAST_ROUND),
            record: Record::default(),
            target,
            sites,
            unit,
            channel,
            made,
            s: Vec::new(),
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
        let states = STATES / CHAINS / if self.recorded.is_some() { RECORDED } else { 2 };
        let (target, sketches, thinning) = (
            &self.target,
            Sketches::new(&self.target.axes),
            self.sweeps.div_ceil(states + 1),
        );
        let records = self
            .chains
            .par_iter_mut()
            .map(|chain| chain.run(target, &sketches, self.sweeps, thinning));
        let records: Vec<_> = records.collect();
        // The second half of each round is set against the first, as the target may have changed.
        let rises = records.iter().map(|record| {
            let (early, late) = record.scores.split_at(record.scores.len() / 2);
            let spread = late
                .iter()
                .map(|score| (score - mean(late)).powi(2))
                .sum::<f64>()
                / late.len() as f64;
            (mean(late) - mean(early)) / (1.0 + spread).sqrt()
        });
        self.is_climbing = rises.filter(|rise| rise.is_finite()).sum::<f64>() > 1.5 * CHAINS as f64;
        if self.recorded.is_none_or(|rounds| rounds == 0) {
            self.record = Record::new(&target.axes);
        }
        records
            .into_iter()
            .for_each(|record| self.record.merge(record));
        self.rounds += 1;
        self.recorded.iter_mut().for_each(|rounds| *rounds += 1);
    }

    /// Brings the predictions up to date where they may be needed, and learns the channel from them.
    fn predict(&mut self, problem: &Problem<'_>) -> Result<()> {
        let is_additive = problem.model.is_additive();
        let may_be_cut =
            problem.options.max_iterations.is_some() || problem.settings.deadline.is_some();
        if !(self.is_finished() || may_be_cut || !is_additive && self.recorded.is_none()) {
            return Ok(());
        }
        let (p, tau) =
            self.record
                .held_out(&self.target, &self.sites.values, &self.features.counts)?;
        let floor = problem
            .tau(0, |_| 0.0)
            .min(1e-12 * mean(&tau) * self.unit * self.unit)
            .max(1e-200);
        self.made.p = p.iter().map(|p| p * self.unit).collect();
        self.made.tau = tau
            .iter()
            .map(|tau| (tau * self.unit * self.unit).max(floor))
            .collect();
        if !is_additive {
            learn(&mut self.channel, &self.made, problem)?;
        }
        self.rows[0].p.clone_from(&self.made.p);
        self.rows[0].score_each(problem, self.made.tau.clone())
    }

    /// How far the scores have moved since the stand-ins were renewed, and their own energy.
    fn movement(&self, s: &[f64]) -> [f64; 2] {
        let weigh = |s: &[f64]| {
            Vec::from_iter(
                s.iter()
                    .zip(&self.features.counts)
                    .map(|(s, count)| s * count.sqrt()),
            )
        };
        let now = weigh(s);
        [
            if self.s.is_empty() {
                f64::INFINITY
            } else {
                squared_distance(&now, &weigh(&self.s))
            },
            energy(&now),
        ]
    }

    fn renew(&mut self, scores: Scores) -> Result<()> {
        self.sites
            .approach(Sites::new(&self.made, &scores, &self.features.counts), STEP);
        let target = target_of(self.features, &self.sites, self.target.axes.gains.clone())?;
        self.target = Target {
            unit: self.target.unit,
            ..target
        };
        self.s = scores.0;
        Ok(())
    }

    /// The intercept that the channel holds.
    fn shift(&self) -> f64 {
        self.channel.value(Role::Intercept).unwrap_or(0.0)
    }

    /// Makes each class's rows predict its lead over its strongest rival, whose sign y is.
    fn set_margins(classes: &mut [Stepping<'_, Self>]) -> Result<()> {
        let leaders = (0..classes[0].problem.y.len()).map(|row| {
            let mut two = [(usize::MAX, f64::MIN, 0.0); 2];
            for (class, run) in classes.iter().enumerate() {
                let own = (
                    class,
                    run.method.made.p[row] + run.method.shift(),
                    run.method.made.tau[row],
                );
                two = if own.1 > two[0].1 {
                    [own, two[0]]
                } else {
                    [two[0], if own.1 > two[1].1 { own } else { two[1] }]
                };
            }
            two
        });
        let leaders = Vec::from_iter(leaders);
        classes.par_iter_mut().enumerate().try_for_each(
            |(
                class,
                Stepping {
                    method, problem, ..
                },
            )| {
                let rivals = leaders
                    .iter()
                    .map(|two| two[usize::from(two[0].0 == class)]);
                let own = method.made.p.iter().zip(&method.made.tau);
                let (p, tau) = own
                    .zip(rivals)
                    .map(|((p, tau), rival)| (p - rival.1, tau + rival.2))
                    .unzip();
                method.rows[0].p = p;
                method.rows[0].score_each(problem, tau)
            },
        )
    }

    /// Ends the warming of runs that belong together, or else renews their stand-ins.
    fn warm(runs: &mut [Stepping<'_, Self>]) -> Result<()> {
        let (first, problem) = (&*runs[0].method, runs[0].problem);
        let is_climbing =
            runs.iter().any(|run| run.method.is_climbing) && first.rounds < MOST_WARMING;
        let mut is_warm = first.rounds >= ROUNDS - RECORDED && !is_climbing;
        if !problem.model.is_additive() {
            let all = match &*runs {
                [only] => vec![scores(&only.method.made, &only.method.channel)?],
                classes => {
                    let made = Vec::from_iter(classes.iter().map(|run| &run.method.made));
                    class_scores(
                        &made,
                        &Vec::from_iter(classes.iter().map(|run| run.method.shift())),
                        first.channel.noise().unwrap_or(1.0),
                    )
                }
            };
            let movements = runs
                .iter()
                .zip(&all)
                .map(|(run, scores)| run.method.movement(&scores.0));
            let [moved, size] =
                movements.fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]);
            is_warm &=
                first.rounds > RENEWALS[1] || first.rounds > RENEWALS[0] && moved < SETTLED * size;
            (runs.par_iter_mut().zip(all))
                .try_for_each(|(run, scores)| run.method.renew(scores))?;
        }
        runs.iter_mut()
            .for_each(|run| run.method.recorded = is_warm.then_some(0));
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
        let together = if runs[0].problem.settings.table.are_classes {
            runs.len()
        } else {
            1
        };
        let is_warming = |runs: &&mut [Stepping<'_, Self>]| {
            let Stepping {
                method, problem, ..
            } = &runs[0];
            // The time limit may have ended some of the classes already.
            method.recorded.is_none() && method.rounds > 0 && !problem.settings.is_out_of_time()
        };
        (runs.par_chunks_mut(together).filter(is_warming)).try_for_each(Self::warm)?;
        let readings = runs.par_iter_mut().map(
            |Stepping {
                 method, problem, ..
             }| {
                if !method.is_finished() {
                    method.sample();
                    method.predict(problem)?;
                }
                Ok(Reading {
                    drift: if method.is_finished() {
                        0.0
                    } else {
                        f64::INFINITY
                    },
                    ..Reading::of_block(0.0, 0.0)
                })
            },
        );
        let readings = readings.collect::<Result<_>>()?;
        if together > 1 {
            Self::set_margins(&mut runs)?;
        }
        Ok(readings)
    }

    /// Chains cannot blow up.
    fn restart(&mut self, _: &Problem<'_>) -> Result<()> {
        Ok(())
    }

    fn belief(&self, problem: &Problem<'_>) -> Belief {
        let (record, axes, n) = (&self.record, &*self.target.axes, problem.layout.n());
        if record.states.is_empty() {
            return Belief::new(vec![0.0; n], vec![problem.variance; n], problem.variance);
        }
        let factors = Vec::from_iter(axes.gains.iter().map(|gain| self.unit / gain.sqrt()));
        let estimate = Vec::from_iter(
            record
                .mean(axes)
                .iter()
                .zip(&factors)
                .map(|(x, factor)| x * factor),
        );
        let deviations = record.deviations(axes);
        let variances = record.variances(axes, deviations.as_ref());
        let variances = Vec::from_iter(
            variances
                .iter()
                .zip(&factors)
                .map(|(variance, factor)| variance * factor * factor),
        );
        let errors = problem.settings.table.keeps_posterior.then(|| {
            let mut draws = spike_errors(
                axes,
                &record.states,
                derive_seed(problem.job.seed, u64::MAX),
            );
            let mut of_x = draws.subrows_mut(0, n);
            of_x += &deviations;
            in_own_units(axes, draws, self.unit)
        });
        let chance = |(index, is_slab): (usize, usize)| {
            let chance = record.chances[index] / record.sweeps;
            [1.0 - chance, chance][is_slab]
        };
        Belief {
            chances: Some(Array2::from_shape_fn((n, 2), chance)),
            intercept: self.unit * axes.level(&self.sites.values) - dot(&axes.means, &estimate),
            errors,
            mse: mean(&variances),
            estimate,
            variances,
        }
    }

    /// That of the spikes alone, which costs nothing.
    fn block_mse(&self) -> Vec<f64> {
        let axes = &*self.target.axes;
        let left = self.record.mean_over_states(axes, |state, precision| {
            state.ratios.spike * state.noise * (precision - 1.0)
        });
        let variance = self.record.spike_variance() + sum(&left) / axes.gains.len() as f64;
        let variance = if variance.is_finite() {
            variance
        } else {
            self.target.unit
        };
        vec![variance * self.unit * self.unit / mean(&axes.gains)]
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn predictions(&self, _: &Problem<'_>) -> Predictions {
        self.made.clone()
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        Vec::new()
    }

    fn adopt_parameters(&self, model: &mut Model) -> Result<()> {
        let (record, gains, square) =
            (&self.record, &self.target.axes.gains, self.unit * self.unit);
        model.channel = match self.target.noise {
            None => self
                .channel
                .with_noise(square * record.noise / record.sweeps)?,
            Some(_) => self.channel.clone(),
        };
        let active = record.states.iter().flat_map(|state| &state.active);
        let power = active
            .map(|&(index, slab)| slab * slab / gains[index])
            .sum::<f64>()
            / (record.states.len() * gains.len()) as f64;
        let spike = record.spike_variance() * gains.iter().map(|gain| gain.recip()).sum::<f64>()
            / gains.len() as f64;
        let share = (mean(&record.chances) / record.sweeps).clamp(1e-9, 1.0 - 1e-9);
        let part = |weight, variance: f64| Component {
            weight,
            mean: 0.0,
            variance: square * variance,
        };
        model.priors[0] = model.priors[0]
            .with_parts(&[part(1.0 - share, spike), part(share, spike + power / share)])?;
        model.adopt_priors()
    }

    /// Tests y against a noise that was stated. A learned one fits it by its nature.
    fn check(&self, problem: &Problem<'_>) -> Result<Check> {
        let (mut row, channel) = (self.rows[0].clone(), &problem.model.channel);
        row.score_each(
            problem,
            self.made
                .tau
                .iter()
                .map(|tau| problem.allowance().0 * tau)
                .collect(),
        )?;
        let is_stated = problem.model.is_additive() && !channel.learns(Role::Noise);
        Ok(Check {
            objection: if is_stated {
                row.objection(problem)
            } else {
                0.0
            },
            inflation: 1.0,
            added_mse: 0.0,
            flaw: (self.rounds >= MOST_WARMING + RECORDED).then_some(
                "the sampler's chains had not mixed; `--method sampler` runs them for longer",
            ),
        })
    }
}
