//! The choice among methods and models.

use glm_core::{PriorFamily, Role};

use super::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::model::Model;
use crate::{MethodChoice, Observer, Result, Status};

/// A method on an operator, ready for any model and any y.
pub(crate) trait Engine {
    /// Solves each job on its own.
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>>;

    /// Whether it is worth its cost after other engines have given this result.
    fn follows(&self, _model: &Model, best: &Outcome) -> bool {
        matches!(
            best.verdict.status,
            Status::IterationLimit | Status::Diverged
        )
    }

    /// Whether its result is the better one whenever it settles, even on a fault in y.
    fn supersedes(&self) -> bool {
        false
    }

    /// Whether it begins from that result.
    fn takes_start(&self) -> bool {
        false
    }

    /// Whether noise would show in `y`, and does not.
    fn looks_noiseless(&self, noiseless: &Model, noisy: &Model, y: &[f64]) -> bool {
        hides_noise(noiseless, noisy, y)
    }
}

/// Whether `y` lies in the range of the `noiseless` model, which that of the `noisy` one exceeds.
pub(crate) fn hides_noise(noiseless: &Model, noisy: &Model, y: &[f64]) -> bool {
    (noiseless.channel().zip(noisy.channel()))
        .is_some_and(|(clean, noisy)| clean.outputs() != noisy.outputs() && clean.check(y).is_ok())
}

/// The best outcome so far for each job.
struct Standings<'a, 'b> {
    jobs: &'a [Job<'a>],
    bests: Vec<Option<Outcome>>,
    settings: Settings<'a>,
    observer: &'a mut Observer<'b>,
}

impl Standings<'_, '_> {
    /// Runs an engine with a model on the jobs that it `suits`, by their index and their best outcome.
    /// `keep` makes the better of an old outcome and a new one.
    fn attempt(
        &mut self,
        (engine, model): (&dyn Engine, &Model),
        suits: impl Fn(usize, Option<&Outcome>) -> bool,
        keep: fn(Outcome, Outcome) -> Outcome,
    ) -> Result<Vec<usize>> {
        let is_final = |best: &Outcome| {
            self.settings.options.plain || self.settings.has_cut_short(best.verdict.status)
        };
        let open = (0..self.jobs.len()).filter(|&index| {
            let best = self.bests[index].as_ref();
            !best.is_some_and(is_final) && suits(index, best)
        });
        let open: Vec<usize> = open.collect();
        if open.is_empty() {
            return Ok(open);
        }
        let jobs = open.iter().map(|&index| {
            let best = self.bests[index].as_ref().filter(|_| engine.takes_start());
            let start = best.map(|best| &best.belief.estimate[..]);
            Job {
                start: start.or(self.jobs[index].start),
                ..self.jobs[index]
            }
        });
        let outcomes = engine.solve(model, &jobs.collect::<Vec<_>>(), self.observer)?;
        for (&index, new) in open.iter().zip(outcomes) {
            let best = &mut self.bests[index];
            let iterations = new.iterations + best.as_ref().map_or(0, |old| old.iterations);
            let kept = match best.take() {
                Some(old) if !(engine.supersedes() && new.verdict.blames_y()) => keep(old, new),
                _ => new,
            };
            *best = Some(Outcome { iterations, ..kept });
        }
        Ok(open)
    }
}

/// A later attempt wins if it is vouched for, or if neither is and it predicts y better.
fn better(old: Outcome, new: Outcome) -> Outcome {
    let evidence = new.verdict.evidence;
    match (old.is_vouched_for(), new.is_vouched_for()) {
        (_, true) => new,
        // What was suspect stays so until something clears it.
        (true, false) if old.is_suspect && new.verdict.status == Status::IterationLimit => {
            match new.belief.mse < old.belief.mse {
                true => new,
                false => Outcome {
                    verdict: new.verdict,
                    ..old
                },
            }
        }
        (true, false) => old,
        (false, false) if old.verdict.evidence > evidence => old,
        (false, false) if old.verdict.blames_y() => Outcome {
            verdict: old.verdict.in_light_of(evidence),
            ..new
        },
        (false, false) => new,
    }
}

/// The same, but an exact answer stays if the later attempt only confirms it.
fn sharper(old: Outcome, new: Outcome) -> Outcome {
    match old.is_vouched_for() && new.is_vouched_for() && new.confirms(&old) {
        true => old,
        false => better(old, new),
    }
}

/// The linear estimate wins only if it predicts y no worse. It is not the user's model, so the doubt
/// stays, unless the user had none and no fault was found in y.
fn no_worse(old: Outcome, linear: Outcome) -> Outcome {
    if old.verdict.evidence > linear.verdict.evidence {
        return old;
    }
    let is_cleared = old.model.is_general
        && linear.is_vouched_for()
        && old.verdict.status != Status::ModelMismatch;
    let verdict = match is_cleared {
        true => linear.verdict.clone(),
        false => old.verdict.clone().in_light_of(linear.verdict.evidence),
    };
    Outcome {
        verdict,
        replaced: Some(Box::new(old)),
        ..linear
    }
}

/// Solves under the general prior with learned noise. Where the estimate then has the freedom to fit
/// most of the `m` measurements, a narrow Gaussian of the prior may be imitating the noise. A single
/// Gaussian beside the atom cannot, and is kept unless the general prior predicts y plainly better.
pub(crate) fn with_simpler_prior(
    (model, m): (&Model, usize),
    jobs: &[Job<'_>],
    solve: impl Fn(&Model, &[Job<'_>], &mut Observer<'_>) -> Result<Vec<Outcome>>,
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    /// The log-likelihood that the general prior's seven more parameters must gain.
    const PRICE: f64 = 24.0;
    /// The degrees of freedom for each measurement from which the noise is in doubt.
    const SATURATED: f64 = 0.7;
    let is_saturated = |outcome: &Outcome| outcome.freedom() > SATURATED * m as f64;
    let weighed = |model: Model| Model {
        needs_evidence: true,
        ..model
    };
    let mut outcomes = solve(&weighed(model.clone()), jobs, observer)?;
    let doubtful = outcomes.iter_mut().zip(jobs.iter().copied());
    let (doubtful, jobs): (Vec<_>, Vec<_>) = doubtful.filter(|pair| is_saturated(pair.0)).unzip();
    let simple = weighed(Model::new(
        "bernoulli-gaussian".parse()?,
        model.channel.clone(),
    ));
    for (general, simple) in doubtful.into_iter().zip(solve(&simple, &jobs, observer)?) {
        let iterations = general.iterations + simple.iterations;
        let is_better =
            simple.is_vouched_for() && simple.verdict.evidence + PRICE > general.verdict.evidence;
        if is_better {
            *general = simple;
        }
        general.iterations = iterations;
        general.is_suspect |= !is_better || is_saturated(general);
    }
    Ok(outcomes)
}

/// Gives each job to these engines in turn, for as long as one is worth its cost, and keeps the best.
///
/// Where the noise is learned, each engine first assumes that there is none. That is far faster,
/// and exact if it fits. The last attempt is the best linear estimate, by `linear`.
pub(crate) fn best_of(
    (engines, linear): (&[&dyn Engine], Option<&dyn Engine>),
    (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let noiseless = (model.channel.learns(Role::Noise)).then(|| model.channel.noiseless());
    let noiseless = noiseless
        .transpose()?
        .map(|channel| model.with_channel(channel));
    let bests = jobs.iter().map(|_| None).collect();
    let mut standings = Standings {
        jobs,
        bests,
        settings,
        observer,
    };
    let keep = if settings.options.method == MethodChoice::Sampler {
        better
    } else {
        sharper
    };
    for &engine in engines {
        let follows = |model: &Model, best: Option<&Outcome>| {
            best.is_none_or(|best| engine.follows(model, best))
        };
        let mut tried = Vec::new();
        if let Some(clean) = &noiseless {
            let suits = |index: usize, best: Option<&Outcome>| {
                engine.looks_noiseless(clean, model, jobs[index].y) && follows(clean, best)
            };
            tried = standings.attempt((engine, clean), suits, keep)?;
        }
        let suits = |index: usize, best: Option<&Outcome>| match tried.contains(&index) {
            true => best.is_some_and(|best| !best.is_vouched_for()),
            false => follows(model, best),
        };
        standings.attempt((engine, model), suits, keep)?;
    }
    let has_failed = |_, best: Option<&Outcome>| best.is_some_and(|best| !best.is_vouched_for());
    if let Some((engine, (prior, _))) = linear.zip(model.bayes())
        && standings
            .bests
            .iter()
            .any(|best| has_failed(0, best.as_ref()))
    {
        let linear = Model::new(
            PriorFamily::gaussian(prior.field())?,
            model.channel.learning_noise(),
        );
        standings.attempt(
            (
                engine,
                &Model {
                    is_fallback: true,
                    is_on_real_axis: model.is_on_real_axis,
                    needs_evidence: true,
                    ..linear
                },
            ),
            has_failed,
            no_worse,
        )?;
    }
    Ok(standings.bests.into_iter().flatten().collect())
}
