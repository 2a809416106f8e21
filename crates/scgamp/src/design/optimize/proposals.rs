//! The designs that state evolution proposes.

use rayon::prelude::*;
use sc_design::Layout;
use se::Theory;
use se::search::{Candidate, Family, Goal, Margin, Search, Shape, Sparsity};
use sensing::{Ensemble, Pools};

use super::trials::{Bench, MARGINS, NARROWEST};
use crate::Result;
use crate::progress::poll;

/// A proposal's threshold must be below this share of the iid design's.
const CLEARLY_FEWER: f64 = 0.99;

/// Searches one family under each of the bench's margins.
pub(super) struct Proposer<'a> {
    pub theory: &'a Theory,
    pub goal: Goal,
    pub bench: &'a Bench<'a>,
    pub family: Family,
}

impl Proposer<'_> {
    fn steps(&self) -> usize {
        match self.family {
            Family::Flat => 40,
            Family::Shaped | Family::Allocated => 320,
        }
    }

    /// What `propose` finds under each margin, in `descents` descents of the search.
    fn under_each_margin<T: Send>(
        &self,
        descents: usize,
        propose: impl Fn(&Search<'_>, Margin) -> se::Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (margins, progress) = (self.bench.margins(), self.bench.progress);
        progress.begin("state evolution", descents * margins.len() * self.steps());
        let found = self.with_search(&|| progress.advance(), |search| {
            let found = margins
                .par_iter()
                .with_max_len(1)
                .map(|&margin| propose(search, margin));
            found.collect::<se::Result<Vec<_>>>()
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Gives `work` a search, which calls `advance` at each step.
    fn with_search<T>(
        &self,
        advance: &(dyn Fn() + Sync),
        work: impl FnOnce(&Search<'_>) -> se::Result<T>,
    ) -> Result<T> {
        let optimizer = self.bench.optimizer;
        let observer = || {
            advance();
            poll(self.bench.progress)
        };
        // The theory's noise is that of the largest pooling designs.
        let noise = |theory: &Theory| theory.channel().scale_free_noise().unwrap_or(0.0);
        let count_noise = optimizer.channel.scale_free_noise().unwrap_or(0.0);
        let pools = |layout: &Layout| {
            let entries = Pools::gain(layout);
            Sparsity {
                entries,
                excess_noise: (count_noise / entries - noise(self.theory)).max(0.0),
            }
        };
        let search = Search::new(self.theory, self.goal, optimizer.n, &observer)?
            .sparse((optimizer.ensemble == Ensemble::Pooling).then_some(&pools));
        Ok(work(&search)?)
    }

    /// About the δ that the family needs, from a short search under the narrowest margin.
    pub fn estimate(&self) -> Result<Option<f64>> {
        let found = self.with_search(&|| (), |search| {
            search.fewest_measurements(self.family, NARROWEST, self.steps() / 2)
        })?;
        Ok(found.map(|found| found.delta))
    }

    /// The shapes that need the fewest measurements, in order of their δ under the first margin
    /// or a narrower one.
    pub fn fewest_measurements(&self) -> Result<Vec<Candidate>> {
        let iid_delta = self.goal.iid_delta(self.theory)?;
        let mut candidates = self.under_each_margin(1, |search, margin| {
            let Some(found) = search.fewest_measurements(self.family, margin, self.steps())? else {
                return Ok(None);
            };
            // A design that is no better in theory could win a race only by luck.
            if !search.reaches(&found.shape, Margin::NONE, CLEARLY_FEWER * iid_delta)? {
                return Ok(None);
            }
            let delta = search.delta_below(&found.shape, MARGINS[0], found.delta)?;
            Ok(Some(Candidate {
                delta: delta.unwrap_or(found.delta),
                ..found
            }))
        })?;
        candidates.sort_by(|a, b| a.delta.total_cmp(&b.delta));
        Ok(distinct(candidates, |candidate| candidate.shape))
    }

    /// The shapes with the lowest error at `delta`, if it is below `to_beat`. The most cautious
    /// comes first.
    pub fn lowest_error(&self, delta: f64, to_beat: f64) -> Result<Vec<Shape>> {
        let (family, steps) = (self.family, self.steps());
        let mut found = self.under_each_margin(2, |search, margin| {
            // The error is all but flat until a wave crosses, so start where one crosses soonest.
            let start = search.fewest_measurements(family, margin, steps)?;
            let best = search.lowest_error(family, margin, start.map(|s| s.shape), delta, steps)?;
            Ok(best
                .filter(|&(_, mse)| mse < to_beat)
                .map(|(shape, _)| (margin.front, shape)))
        })?;
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(distinct(
            found.into_iter().map(|(_, shape)| shape).collect(),
            |&shape| shape,
        ))
    }
}

/// The first of the `items` with each design.
fn distinct<T>(mut items: Vec<T>, shape: impl Fn(&T) -> Shape) -> Vec<T> {
    let mut seen = Vec::new();
    items.retain(|item| {
        let coupling = shape(item).coupling().ok();
        let is_new = !seen.contains(&coupling);
        seen.push(coupling);
        is_new
    });
    items
}
