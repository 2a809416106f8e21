use std::ops::ControlFlow;
use std::sync::Arc;

use amp::{Gamp, Options, Status};
use glm_core::simd::sum_of;
use glm_core::{Channel, Estimator, Prior};
use rayon::prelude::*;
use sc_design::Coupling;
use sensing::{Ensemble, Operator, derive_seed};
use serde::{Serialize, Serializer};

use crate::measure::observe;
use crate::seeds::Draw;
use crate::{Error, Progress, Result, design, precision_for};

/// The most values of δ, and the most trials at all of them together, in one simulation.
const MAX_DELTAS: usize = 100_000;
const MAX_TRIALS: usize = 10_000_000;

/// Reads a number, a list such as `0.5,0.6` or `0.5/0.6`, or a range `from:to:step` with both ends.
pub fn parse_deltas(text: &str) -> Result<Vec<f64>> {
    let error = |cause: &str| Error::Invalid(format!("bad delta `{text}`: {cause}"));
    let numbers = text.split([',', '/', ':']).map(|part| {
        let number = part
            .trim()
            .parse()
            .ok()
            .filter(|&number: &f64| number > 0.0 && number.is_finite());
        number.ok_or_else(|| error(&format!("`{part}` is not a number above 0")))
    });
    let numbers = numbers.collect::<Result<Vec<f64>>>()?;
    match (text.matches(':').count(), &numbers[..]) {
        (0, _) => Ok(numbers),
        (2, &[from, to, step]) if from <= to => {
            let steps = ((to - from) / step + 1e-9).floor();
            if steps >= MAX_DELTAS as f64 {
                return Err(error(&format!("a range holds at most {MAX_DELTAS} values")));
            }
            // Rounded, so that 0.1:0.5:0.1 gives 0.3 and not 0.30000000000000004.
            let tidy = |value: f64| format!("{value:.12e}").parse().unwrap_or(value);
            Ok((0..=steps as usize)
                .map(|index| tidy(from + index as f64 * step))
                .collect())
        }
        _ => Err(error("a range is from:to:step, with from at most to")),
    }
}

/// Trials of one model on one design: each draws a matrix, a signal and noise, and solves.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The law of the signal.
    pub prior: Arc<dyn Prior>,
    /// The law of the measurements.
    pub channel: Arc<dyn Channel>,
    /// What the solver assumes, which need not be the truth.
    pub estimator: Estimator,
    /// The design.
    pub coupling: Coupling,
    /// The law of its blocks.
    pub ensemble: Ensemble,
    /// The number of unknowns.
    pub n: usize,
    /// The solver's options. Its seed is set for each trial.
    pub options: Options,
    /// With a trial's index and m, this fixes everything that the trial draws.
    pub seed: u64,
}

/// What one trial draws.
pub struct Instance {
    /// The matrix.
    pub operator: Box<dyn Operator>,
    /// The true signal.
    pub x: Vec<f64>,
    /// Its measurements.
    pub y: Vec<f64>,
    /// The solver's options for this trial.
    pub options: Options,
}

/// The outcome of one trial.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// The true ‖x̂ − x‖²/n, up to the global sign if the prior and the channel are both symmetric.
    pub mse: f64,
    /// The solver's own estimate of it.
    pub estimated_mse: f64,
    /// How the run ended.
    #[serde(serialize_with = "status_name")]
    pub status: Status,
    /// The iterations run.
    pub iterations: usize,
}

fn status_name<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.name())
}

/// The trials at one δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// δ as asked for.
    pub delta: f64,
    /// The number of measurements.
    pub m: usize,
    /// How many trials had an MSE below 1e-8·Var X.
    pub exact: usize,
    /// The trials, by index.
    pub trials: Vec<Trial>,
}

impl Point {
    /// The mean of `value` over the trials.
    pub fn mean(&self, value: impl Fn(&Trial) -> f64) -> f64 {
        self.trials.iter().map(value).sum::<f64>() / self.trials.len() as f64
    }
}

/// The trials at each δ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// One for each δ.
    pub points: Vec<Point>,
}

impl Experiment {
    /// The Bayes estimator on the default ensemble, with seed 0.
    pub fn new(
        prior: Arc<dyn Prior>,
        channel: Arc<dyn Channel>,
        coupling: Coupling,
        n: usize,
    ) -> Self {
        Self {
            estimator: Estimator::bayes(Arc::clone(&prior), Arc::clone(&channel)),
            prior,
            channel,
            coupling,
            ensemble: Ensemble::default(),
            n,
            options: Options::default(),
            seed: 0,
        }
    }

    /// Draws trial `index` at `delta`.
    pub fn draw(&self, delta: f64, index: usize) -> Result<Instance> {
        let mut design = design(&self.coupling, self.ensemble, self.n, delta, 0)?;
        let seed = derive_seed(
            derive_seed(self.seed, design.layout.m() as u64),
            index as u64,
        );
        design.seed = Draw::Matrix.seed(seed);
        let operator = design.operator(precision_for(
            &design.layout,
            &self.estimator,
            &self.options,
        ))?;
        let mut x = vec![0.0; self.n * self.prior.field().width()];
        self.prior.sample(&mut Draw::Signal.rng(seed), &mut x);
        let y = observe(&*operator, &*self.channel, &x, seed)?;
        let options = Options {
            seed: Draw::Start.seed(seed),
            ..self.options.clone()
        };
        Ok(Instance {
            operator,
            x,
            y,
            options,
        })
    }

    /// ‖`estimate` − `x`‖² for each entry, up to the global sign where the model cannot tell it.
    pub fn mse(&self, estimate: &[f64], x: &[f64]) -> f64 {
        let is_blind = self.prior.is_symmetric() && self.channel.is_symmetric();
        let sign = if is_blind {
            glm_core::simd::dot(estimate, x).signum()
        } else {
            1.0
        };
        let entries = x.len() / self.prior.field().width();
        sum_of(estimate, x, |estimate, x| (sign * estimate - x).powi(2)) / entries as f64
    }

    /// Runs trial `index` at `delta`.
    pub fn trial(&self, delta: f64, index: usize, progress: &dyn Progress) -> Result<Trial> {
        let Instance {
            operator,
            x,
            y,
            options,
        } = self.draw(delta, index)?;
        let solution = amp::run(
            &mut Gamp::new(&*operator, &self.estimator, &y, &options)?,
            &mut |_| {
                if progress.is_cancelled() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )?;
        progress.advance();
        Ok(Trial {
            mse: self.mse(&solution.estimate, &x),
            estimated_mse: solution.estimated_mse,
            status: solution.status,
            iterations: solution.iterations,
        })
    }

    /// Runs `trials` trials at each δ.
    pub fn simulate(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        if !(1..=MAX_TRIALS).contains(&trials.saturating_mul(deltas.len())) {
            return Err(Error::Invalid(format!(
                "a simulation runs from 1 to {MAX_TRIALS} trials in all"
            )));
        }
        self.options.check()?;
        let (mut sizes, mut at_once) = (Vec::new(), rayon::current_num_threads());
        for &delta in deltas {
            let design = design(&self.coupling, self.ensemble, self.n, delta, 0)?;
            at_once = at_once.min(design.require_memory()?);
            sizes.push(design.layout.m());
        }
        let count = trials * deltas.len();
        progress.begin("trials", count);
        let run = |job: usize| self.trial(deltas[job / trials], job % trials, progress);
        let mut outcomes = run_jobs(count, at_once, run)?.into_iter();
        let points = deltas.iter().zip(sizes).map(|(&delta, m)| {
            let trials: Vec<_> = outcomes.by_ref().take(trials).collect();
            let exact = trials
                .iter()
                .filter(|trial| trial.mse < 1e-8 * self.prior.variance())
                .count();
            Point {
                delta,
                m,
                exact,
                trials,
            }
        });
        Ok(Simulation {
            points: points.collect(),
        })
    }
}

/// Runs jobs 0..`count`, at most `at_once` at a time, and returns their results in order.
fn run_jobs<T: Send>(
    count: usize,
    at_once: usize,
    run: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    // Workers that pull from a queue, since a parallel loop over the jobs could start any number
    // of them while one waits for its own inner loops.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let jobs =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&job| job < count);
        let done: Result<Vec<_>> = jobs.map(|job| Ok((job, run(job)?))).collect();
        done.inspect_err(|_| next.store(count, Relaxed))
    };
    let shares: Vec<_> = (0..at_once)
        .into_par_iter()
        .with_max_len(1)
        .map(work)
        .collect::<Result<_>>()?;
    let mut done: Vec<_> = shares.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(job, _)| job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
