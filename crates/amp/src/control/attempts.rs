//! The choice among methods and models.

use glm_core::Role;

use super::outcome::Outcome;
use crate::model::Model;
use crate::{Observer, Options, Result, Status};

/// A method on an operator, ready for any model and any y.
pub(crate) trait Engine {
    /// Solves for each y on its own.
    fn solve(
        &self,
        model: &Model,
        ys: &[&[f64]],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>>;

    /// Whether it is worth its cost after another engine has come to rest on a y that does not fit.
    fn follows_mismatch(&self) -> bool {
        false
    }

    /// Whether noise would show in `y`, and does not. By default, it shows where it pushes a
    /// measurement out of the range of the `noiseless` model.
    fn looks_noiseless(&self, noiseless: &Model, noisy: &Model, y: &[f64]) -> bool {
        (noiseless.channel().zip(noisy.channel())).is_some_and(|(clean, noisy)| {
            clean.outputs() != noisy.outputs() && clean.check(y).is_ok()
        })
    }
}

/// A method with a model.
struct Attempt<'a> {
    engine: &'a dyn Engine,
    /// The engine's place in the list.
    rank: usize,
    model: &'a Model,
    /// For a model without noise, which suits only some y: the model that it stands for.
    noisy: Option<&'a Model>,
}

/// The best outcome so far, with the rank of the last engine that was tried.
type Best = Option<(Outcome, usize)>;

impl Attempt<'_> {
    fn suits(&self, y: &[f64], best: &Best, options: &Options) -> bool {
        let is_wanted = best
            .as_ref()
            .is_none_or(|(best, rank)| match best.verdict.status {
                Status::Converged => false,
                status if options.plain || options.has_cut_short(status) => false,
                Status::ModelMismatch => *rank == self.rank || self.engine.follows_mismatch(),
                _ => true,
            });
        is_wanted
            && (self.noisy).is_none_or(|noisy| self.engine.looks_noiseless(self.model, noisy, y))
    }
}

/// Gives each y to the attempts of these engines in turn, until one can be vouched for. Failing
/// that, keeps the one whose held-out predictions were best.
///
/// Where the noise is learned, each engine first assumes that there is none. That is far faster,
/// and exact if it fits.
pub(crate) fn best_of(
    engines: &[&dyn Engine],
    (model, options): (&Model, &Options),
    ys: &[&[f64]],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let noiseless = (model.channel.learns(Role::Noise)).then(|| model.channel.noiseless());
    let noiseless = noiseless
        .transpose()?
        .map(|channel| model.with_channel(channel));
    let attempts = engines.iter().enumerate().flat_map(|(rank, &engine)| {
        let models = noiseless
            .iter()
            .map(|clean| (clean, Some(model)))
            .chain([(model, None)]);
        models.map(move |(model, noisy)| Attempt {
            engine,
            rank,
            model,
            noisy,
        })
    });
    let mut bests: Vec<Best> = ys.iter().map(|_| None).collect();
    for attempt in attempts {
        let open = bests.iter_mut().zip(ys.iter().copied());
        let (open, ys): (Vec<_>, Vec<_>) = open
            .filter(|(best, y)| attempt.suits(y, best, options))
            .unzip();
        if ys.is_empty() {
            continue;
        }
        for (best, new) in
            open.into_iter()
                .zip(attempt.engine.solve(attempt.model, &ys, observer)?)
        {
            let old = best.take().map(|best| best.0);
            let iterations = new.iterations + old.as_ref().map_or(0, |old| old.iterations);
            let kept = old.filter(|old| old.verdict.evidence > new.verdict.evidence);
            *best = Some((
                Outcome {
                    iterations,
                    ..kept.unwrap_or(new)
                },
                attempt.rank,
            ));
        }
    }
    Ok(bests.into_iter().flatten().map(|best| best.0).collect())
}
