//! Belief propagation between tests and items.

use glm_core::counting::{add_item, chances, none, weigh};

use super::graph::Graph;

/// No test multiplies an item's odds by more than this, so that a message can be divided out again.
const MOST_RATIO: f64 = 1e9;

pub(super) struct Messages {
    /// What each test says of each of its items, as a ratio of likelihoods.
    ratios: Vec<f64>,
    /// The product of those for each item.
    totals: Vec<f64>,
    /// The bound on a ratio, under which no product overflows.
    most: f64,
    /// The items' chances without a test, and the likelihood of each count before each of them.
    cavities: Vec<[f64; 2]>,
    behind: Vec<f64>,
}

impl Messages {
    pub fn new(graph: &Graph<'_>) -> Self {
        let splits = (0..graph.items.len())
            .map(|item| graph.tests.range(item).len())
            .max();
        Self {
            ratios: vec![1.0; graph.members.all.len()],
            totals: vec![1.0; graph.items.len()],
            most: MOST_RATIO.min(1e280f64.powf((splits.unwrap_or(1) as f64).recip())),
            cavities: Vec::new(),
            behind: Vec::new(),
        }
    }

    /// Each item's chance of being positive, for these prior odds.
    pub fn chances(&self, odds: f64) -> impl Iterator<Item = f64> {
        self.totals
            .iter()
            .map(move |total| chances(odds * total)[1])
    }

    fn cavities(
        &self,
        graph: &Graph<'_>,
        test: usize,
        odds: f64,
    ) -> impl Iterator<Item = [f64; 2]> {
        let items = graph
            .members
            .get(test)
            .zip(&self.ratios[graph.members.range(test)]);
        items.map(move |(item, ratio)| {
            let positive = odds * self.totals[item];
            let scale = (ratio + positive).recip();
            [ratio * scale, positive * scale]
        })
    }

    /// The law of a test's count as the other tests predict it.
    pub fn prediction(&self, graph: &Graph<'_>, test: usize, odds: f64) -> Vec<f64> {
        let mut law = none(graph.likelihoods[test].len());
        self.cavities(graph, test, odds)
            .for_each(|item| add_item(&mut law, item));
        law
    }

    /// Updates each test in turn, which settles sooner than all at once. A damped message goes halfway.
    pub fn sweep(&mut self, graph: &Graph<'_>, odds: f64, is_damped: bool) {
        let (mut cavities, mut law) = (std::mem::take(&mut self.cavities), Vec::new());
        for (test, likelihoods) in graph.likelihoods.iter().enumerate() {
            cavities.clear();
            cavities.extend(self.cavities(graph, test, odds));
            // Going back, the later items are folded into the likelihoods; going forth, the earlier into the law.
            match **likelihoods {
                [empty, any] => self.update(
                    graph,
                    test,
                    &cavities,
                    (&[empty, any], &mut [1.0, 0.0]),
                    is_damped,
                ),
                _ => {
                    law.clear();
                    law.extend((0..likelihoods.len()).map(|count| f64::from(count == 0)));
                    self.update(graph, test, &cavities, (likelihoods, &mut law), is_damped);
                }
            }
        }
        self.cavities = cavities;
    }

    /// Inlined, so that a yes-or-no test gets loops of a fixed length.
    #[inline(always)]
    fn update(
        &mut self,
        graph: &Graph<'_>,
        test: usize,
        cavities: &[[f64; 2]],
        (likelihoods, law): (&[f64], &mut [f64]),
        is_damped: bool,
    ) {
        let length = likelihoods.len();
        self.behind.resize(length * (cavities.len() + 1), 0.0);
        self.behind[..length].copy_from_slice(likelihoods);
        for (done, [negative, positive]) in cavities.iter().rev().enumerate() {
            let (last, next) = self.behind[done * length..][..2 * length].split_at_mut(length);
            for count in 0..length {
                next[count] = negative * last[count] + positive * last[(count + 1).min(length - 1)];
            }
        }
        let edges = graph
            .members
            .get(test)
            .zip(&mut self.ratios[graph.members.range(test)]);
        for (((item, ratio), cavity), behind) in edges
            .zip(cavities)
            .zip(self.behind.chunks_exact(length).rev().skip(1))
        {
            let [negative, positive] = weigh(law, behind);
            let told = if negative == positive {
                1.0
            } else {
                (positive / negative).clamp(self.most.recip(), self.most)
            };
            let next = if is_damped {
                (told * *ratio).sqrt()
            } else {
                told
            };
            self.totals[item] *= next / std::mem::replace(ratio, next);
            add_item(law, *cavity);
        }
    }
}
