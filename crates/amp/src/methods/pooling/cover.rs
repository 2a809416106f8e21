//! Every set of positives that gives exact counts. Such sets lie far apart, so chains would miss some.

use super::graph::Graph;

/// The most steps of one search, which is some hundredths of a second.
const MOST_STEPS: usize = 150_000;

struct Search<'a> {
    graph: &'a Graph<'a>,
    /// Each test's positives that are still to be found, and its items that could be one.
    wanted: Vec<usize>,
    free: Vec<usize>,
    is_free: Vec<bool>,
    /// The items that are no longer free, in order, and those of them that are positive.
    trail: Vec<usize>,
    positives: Vec<usize>,
    /// The sets that fit.
    sets: Vec<Vec<usize>>,
    steps: usize,
}

impl Search<'_> {
    fn take(&mut self, item: usize) {
        if std::mem::take(&mut self.is_free[item]) {
            self.graph
                .tests
                .get(item)
                .for_each(|test| self.free[test] -= 1);
            self.trail.push(item);
        }
    }

    fn give_back(&mut self, kept: usize) {
        for item in self.trail.drain(kept..) {
            self.is_free[item] = true;
            self.graph
                .tests
                .get(item)
                .for_each(|test| self.free[test] += 1);
        }
    }

    /// Tries each free item of the test with the least choice as its next positive.
    fn branch(&mut self) {
        let (graph, kept) = (self.graph, self.trail.len());
        let open = (0..self.wanted.len()).filter(|&test| self.wanted[test] > 0);
        let Some(test) =
            open.min_by_key(|&test| (self.free[test] + 1).saturating_sub(self.wanted[test]))
        else {
            return self.sets.push(self.positives.clone());
        };
        for item in graph.members.get(test) {
            if self.free[test] < self.wanted[test] || self.steps > MOST_STEPS {
                break;
            } else if !self.is_free[item] {
                continue;
            }
            self.take(item);
            let before = self.trail.len();
            for own in graph.tests.get(item) {
                self.wanted[own] -= 1;
                if self.wanted[own] == 0 {
                    graph.members.get(own).for_each(|other| self.take(other));
                }
            }
            self.steps += 1;
            self.positives.push(item);
            self.branch();
            self.positives.pop();
            graph.tests.get(item).for_each(|own| self.wanted[own] += 1);
            self.give_back(before);
        }
        self.give_back(kept);
    }
}

/// Each item's chance, or none if no set fits. `None` altogether if the counts are not exact, or the
/// search is too long.
pub(super) fn searched(graph: &Graph<'_>, log_odds: f64) -> Option<Option<Vec<f64>>> {
    let exact = |own: &&[f64]| {
        own.iter()
            .position(|&chance| chance > 0.0)
            .filter(|&count| {
                own[count + 1..].iter().all(|&chance| chance == 0.0) && count + 1 < own.len()
            })
    };
    let (wanted, size) = (
        graph
            .likelihoods
            .iter()
            .map(exact)
            .collect::<Option<Vec<_>>>()?,
        graph.items.len(),
    );
    let free = Vec::from_iter((0..wanted.len()).map(|test| graph.members.range(test).len()));
    let mut search = Search {
        graph,
        wanted,
        free,
        is_free: vec![true; size],
        trail: Vec::new(),
        positives: Vec::new(),
        sets: Vec::new(),
        steps: 0,
    };
    search.branch();
    let (mut sums, mut total, usual) = (
        vec![0.0; size],
        0.0,
        search.sets.first().map_or(0, Vec::len),
    );
    for set in &search.sets {
        let weight = (log_odds * (set.len() as f64 - usual as f64)).exp();
        total += weight;
        set.iter().for_each(|&item| sums[item] += weight);
    }
    (search.steps <= MOST_STEPS)
        .then(|| (total > 0.0).then(|| sums.iter().map(|sum| sum / total).collect()))
}
