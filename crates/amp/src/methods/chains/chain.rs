//! One chain: it anneals, and then records batches of draws between tempered transitions.

use rand::RngExt;

use super::hyperprior::Hyperprior;
use super::state::{Kernel, State, Tally};
use crate::methods::random::{Generator, accepts};

/// The first annealing takes this many sweeps, or this much work if that is less.
const ANNEALING_SWEEPS: f64 = 32.0;
const ANNEALING_WORK: f64 = 6e7;
/// A draw misfits if four times the noise explains y better by this many nats.
const MISFIT_NATS: f64 = 5.0;

/// What all chains share.
pub(super) struct Model {
    pub kernel: Box<dyn Kernel>,
    pub hyperprior: Hyperprior,
    pub ladder: Ladder,
    /// The mean share of a column's energy that its nearest neighbour explains.
    pub coherence: f64,
    /// ln P(y) if z were white noise. All the modes that fit y by chance weigh about this much.
    pub log_chance: f64,
}

impl Model {
    /// Whether z is too far from y for this much noise.
    pub fn misfits(&self, z: &[f64], noise: f64) -> bool {
        let wider = 4.0 * noise + 3.0 * self.kernel.own_noise();
        self.kernel.log_likelihood(z, wider) - self.kernel.log_likelihood(z, noise) > MISFIT_NATS
    }
}

/// The heats that a chain passes through.
pub(super) struct Ladder {
    /// The heat at which entries move freely.
    pub melting_heat: f64,
    /// Transitions peak up to this many decades below melting.
    peak_decades: f64,
    /// Heat is this power of the way up.
    power: i32,
}

impl Ladder {
    /// Atoms all freeze near one heat. Amplitudes of every size leave barriers of every height.
    pub fn new(melting_heat: f64, is_discrete: bool) -> Self {
        let (peak_decades, power) = if is_discrete { (0.5, 2) } else { (1.5, 4) };
        Self {
            melting_heat,
            peak_decades,
            power,
        }
    }
}

/// Neal's tempered transition in progress: up a ladder of heat and down again, and then a test.
struct Transition {
    origin: State,
    peak: f64,
    sweeps: usize,
    log_ratio: f64,
}

pub(super) struct Chain {
    pub state: State,
    pub batches: Vec<Tally>,
    pub work: f64,
    /// Whether it began at the caller's estimate.
    pub was_started: bool,
    /// The transitions refused in this batch, less those accepted.
    pub refusals: i32,
    rng: Generator,
    /// The heat that annealing began at, until it is over. Its draws serve as the first batch.
    annealing: Option<f64>,
    transition: Option<Transition>,
    /// The draws left in this batch. A transition comes before every `rungs` of them.
    draws_left: usize,
    rungs: Option<usize>,
}

impl Chain {
    pub fn new(state: State, was_started: bool, heat: f64, rng: Generator) -> Self {
        Self {
            batches: vec![Tally::new(&state)],
            work: 0.0,
            was_started,
            refusals: 0,
            state,
            rng,
            annealing: Some(heat),
            transition: None,
            draws_left: 0,
            rungs: None,
        }
    }

    pub fn has_finished_batch(&self) -> bool {
        self.annealing.is_none() && self.draws_left == 0
    }

    pub fn begin_batch(&mut self, model: &Model, draws: usize, rungs: Option<usize>) {
        (self.draws_left, self.rungs, self.refusals) = (draws, rungs, 0);
        self.batches.push(Tally::new(&self.state));
        self.plan_transition(model);
    }

    /// Sweeps until the batch is finished or the work reaches `limit`.
    pub fn run(&mut self, model: &Model, limit: f64) {
        while self.work < limit && !self.has_finished_batch() {
            if let Some(heat) = self.annealing {
                let done =
                    (self.batches[0].sweeps / ANNEALING_SWEEPS).max(self.work / ANNEALING_WORK);
                self.draw(model, heat * (1.0 - done).max(0.0).powi(model.ladder.power));
                self.annealing = (done < 1.0).then_some(heat);
            } else if let Some((transition, rungs)) = self.transition.take().zip(self.rungs) {
                self.temper(model, transition, rungs);
            } else {
                self.draw(model, 0.0);
                self.draws_left -= 1;
                self.plan_transition(model);
            }
        }
    }

    fn plan_transition(&mut self, model: &Model) {
        if self.draws_left > 0
            && self
                .rungs
                .is_some_and(|rungs| self.draws_left.is_multiple_of(rungs))
        {
            let decades = model.ladder.peak_decades * self.rng.random::<f64>();
            self.transition = Some(Transition {
                origin: self.state.clone(),
                peak: model.ladder.melting_heat * 0.1f64.powf(decades),
                sweeps: 0,
                log_ratio: 0.0,
            });
        }
    }

    fn temper(&mut self, model: &Model, mut transition: Transition, rungs: usize) {
        transition.sweeps += 1;
        let height = 1.0 - transition.sweeps.abs_diff(rungs) as f64 / rungs as f64;
        let (heat, last) = (
            transition.peak * height.powi(model.ladder.power),
            self.state.log_density,
        );
        let sweep = model
            .kernel
            .sweep(&mut self.state, heat, &mut self.rng, None);
        transition.log_ratio += sweep.log_density_before - last;
        self.work += sweep.work;
        if transition.sweeps < 2 * rungs {
            self.transition = Some(transition);
        } else if accepts(&mut self.rng, transition.log_ratio) {
            self.refusals -= 1;
        } else {
            self.refusals += 1;
            self.state = transition.origin;
        }
    }

    fn draw(&mut self, model: &Model, heat: f64) {
        let (kernel, state) = (&*model.kernel, &mut self.state);
        // Added heat would drive a learned noise to 0, so it bounds that noise instead.
        let (least_noise, heat) = if model.hyperprior.learns_noise {
            (heat, 0.0)
        } else {
            (0.0, heat)
        };
        // A sweep comes first, so that the parameters do not learn from an arbitrary start.
        if self.work > 0.0 {
            model.hyperprior.update(kernel, state, heat, &mut self.rng);
        }
        state.noise = state.noise.max(least_noise);
        let tally = self.batches.last_mut().expect("there is always a batch");
        self.work += kernel.sweep(state, heat, &mut self.rng, Some(tally)).work;
        tally.close_sweep(state, model.misfits(&state.z, state.noise));
    }
}
