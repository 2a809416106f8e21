use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::plan::Plan;
use super::{Point, Setup, Shard, Simulation, run_jobs};
use crate::{Error, Experiment, Progress, Result, Trial, design};

/// One trial of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// The place of its δ in the sweep's list.
    pub point: usize,
    /// Its place among the trials at that δ.
    pub index: usize,
}

/// An experiment's trials at several values of δ, which may be run in any order and anywhere.
///
/// [`simulate`](Self::simulate) runs what is left. To use other machines, hand out the
/// [`pending`](Self::pending) jobs, [`run`](Self::run) them on a like sweep there, and
/// [`record`](Self::record) the outcomes here first.
#[derive(Debug)]
pub struct Sweep {
    experiment: Experiment,
    setup: Setup,
    plan: Plan,
    /// How many trials fit in memory together.
    at_once: usize,
    finished: Mutex<Finished>,
}

#[derive(Debug, Default)]
struct Finished {
    /// By m and index, which with the setup fix a trial.
    trials: HashMap<(usize, usize), Trial>,
    checkpoint: Option<Checkpoint>,
}

impl Sweep {
    /// Checks the sizes of `trials` trials at each δ, and runs nothing yet.
    pub fn new(experiment: Experiment, deltas: &[f64], trials: usize) -> Result<Self> {
        let points = deltas.iter().map(|&delta| (delta, 0)).collect();
        let mut plan = Plan {
            points,
            trials,
            shard: None,
        };
        if !plan.has_valid_size() {
            return Err(Error::Invalid(format!(
                "a simulation runs from 1 to {} trials in all",
                Plan::MAX_TRIALS
            )));
        }
        experiment.options.check()?;
        let mut at_once = usize::MAX;
        for (delta, m) in &mut plan.points {
            let design = design(
                &super::coupling_for(&*experiment.prior, &experiment.coupling),
                experiment.ensemble,
                experiment.n,
                *delta,
                0,
            )?;
            at_once = at_once.min(design.require_memory()?);
            *m = design.layout.m();
        }
        Ok(Self {
            setup: Setup::of(&experiment),
            experiment,
            plan,
            at_once,
            finished: Mutex::default(),
        })
    }

    /// Keeps only one share of the trials; `None` keeps all.
    pub fn shard(mut self, shard: Option<Shard>) -> Self {
        self.plan.shard = shard;
        self
    }

    /// Takes up the trials that `path` holds, and adds each new one to it as it ends.
    pub fn checkpoint(self, path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path {
            let mut finished = self.finished();
            let (checkpoint, saved) = Checkpoint::open(path, &self.setup, &self.plan)?;
            let keyed = saved
                .into_iter()
                .map(|(m, trial)| ((m, trial.index), trial));
            finished.trials.extend(keyed);
            finished.checkpoint = Some(checkpoint);
        }
        Ok(self)
    }

    fn finished(&self) -> MutexGuard<'_, Finished> {
        self.finished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn jobs_at(&self, point: usize) -> impl Iterator<Item = Job> {
        let is_own = move |index: &usize| {
            let place = point * self.plan.trials + index;
            self.plan
                .shard
                .is_none_or(|shard| shard.holding(place) == shard)
        };
        (0..self.plan.trials)
            .filter(is_own)
            .map(move |index| Job { point, index })
    }

    fn point(&self, job: Job) -> Result<(f64, usize)> {
        let point = self
            .plan
            .points
            .get(job.point)
            .filter(|_| job.index < self.plan.trials);
        point
            .copied()
            .ok_or_else(|| Error::Invalid(format!("{job:?} is no part of this sweep")))
    }

    /// The trials that are still to be run.
    pub fn pending(&self) -> Vec<Job> {
        let mut known: HashSet<_> = self.finished().trials.keys().copied().collect();
        (0..self.plan.points.len())
            .flat_map(|point| self.jobs_at(point))
            .filter(|job| known.insert((self.plan.points[job.point].1, job.index)))
            .collect()
    }

    /// Runs and records these trials, and returns their outcomes in order.
    pub fn run(&self, jobs: &[Job], progress: &dyn Progress) -> Result<Vec<Trial>> {
        progress.begin("trials", jobs.len());
        let at_once = self.at_once.min(rayon::current_num_threads());
        run_jobs(jobs.len(), at_once, |place| {
            let job = jobs[place];
            let trial = self
                .experiment
                .trial(self.point(job)?.0, job.index, progress)?;
            self.record(job.point, trial.clone()).map(|()| trial)
        })
    }

    /// Takes the outcome of a trial at the δ whose place in the list is `point`.
    pub fn record(&self, point: usize, trial: Trial) -> Result<()> {
        let (_, m) = self.point(Job {
            point,
            index: trial.index,
        })?;
        let mut finished = self.finished();
        if let Some(checkpoint) = &mut finished.checkpoint {
            checkpoint.add(m, &trial)?;
        }
        finished.trials.insert((m, trial.index), trial);
        Ok(())
    }

    /// Runs the pending trials, and returns all with no prediction.
    pub fn run_trials(&self, progress: &dyn Progress) -> Result<Simulation> {
        self.run(&self.pending(), progress)?;
        let finished = self.finished();
        let points = self
            .plan
            .points
            .iter()
            .enumerate()
            .map(|(point, &(delta, m))| {
                let trials = self
                    .jobs_at(point)
                    .map(|job| finished.trials[&(m, job.index)].clone());
                Point::new(&self.setup, delta, m, trials.collect())
            });
        Ok(Simulation {
            points: points.collect(),
            no_prediction: None,
            trials_per_point: self.plan.trials,
            shard: self.plan.shard,
            setup: self.setup.clone(),
        })
    }

    /// Runs the pending trials, and returns all beside the prediction of state evolution.
    pub fn simulate(&self, progress: &dyn Progress) -> Result<Simulation> {
        self.experiment
            .add_prediction(self.run_trials(progress)?, progress)
    }
}

impl Experiment {
    /// Runs `trials` trials at each δ, and predicts their error by state evolution.
    ///
    /// A [`Sweep`] does the same in shards, or with a checkpoint.
    pub fn simulate(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        Sweep::new(self.clone(), deltas, trials)?.simulate(progress)
    }

    /// Runs `trials` trials at each δ, with no prediction.
    pub fn run_trials(
        &self,
        deltas: &[f64],
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Simulation> {
        Sweep::new(self.clone(), deltas, trials)?.run_trials(progress)
    }
}
