//! Tests and their items.

use std::ops::Range;

/// Lists of numbers, one after another.
#[derive(Clone)]
pub(crate) struct Lists {
    starts: Vec<usize>,
    pub all: Vec<u32>,
}

impl Lists {
    /// `count` lists, from pairs of a list and a number in it.
    pub fn of(count: usize, pairs: impl Iterator<Item = [usize; 2]> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        pairs.clone().for_each(|[list, _]| starts[list + 1] += 1);
        (0..count).for_each(|list| starts[list + 1] += starts[list]);
        let (mut all, mut next) = (vec![0; starts[count]], starts.clone());
        for [list, number] in pairs {
            all[next[list]] = number as u32;
            next[list] += 1;
        }
        Self { starts, all }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    pub fn get(&self, list: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.all[self.range(list)]
            .iter()
            .map(|&number| number as usize)
    }
}

/// Some of a plan's items, with the tests that they are in. Any other item is taken as negative.
pub(super) struct Graph<'a> {
    /// The plan's number of each item.
    pub items: Vec<usize>,
    /// The items of each test, and the tests of each item.
    pub members: Lists,
    pub tests: Lists,
    /// Each test's likelihood of each count.
    pub likelihoods: Vec<&'a [f64]>,
    /// The plan's number of each test.
    pub pools: Vec<usize>,
}

impl<'a> Graph<'a> {
    /// `joined` has the pools of every item, and a pool without `likelihoods` has no result.
    pub fn new(items: Vec<usize>, joined: &Lists, likelihoods: &[Option<&'a [f64]>]) -> Self {
        let own = |item: usize| joined.get(item).filter(|&pool| likelihoods[pool].is_some());
        let (mut places, mut pools) = (vec![usize::MAX; likelihoods.len()], Vec::new());
        for pool in items.iter().flat_map(|&item| own(item)) {
            if places[pool] == usize::MAX {
                places[pool] = pools.len();
                pools.push(pool);
            }
        }
        let places = &places;
        let pairs = Vec::from_iter(
            (0..)
                .zip(&items)
                .flat_map(|(index, &item)| own(item).map(move |pool| [index, places[pool]])),
        );
        Self {
            members: Lists::of(pools.len(), pairs.iter().map(|&[item, test]| [test, item])),
            tests: Lists::of(items.len(), pairs.into_iter()),
            likelihoods: pools.iter().filter_map(|&pool| likelihoods[pool]).collect(),
            items,
            pools,
        }
    }

    /// The plan's number of the pool whose result is least likely, if each item takes the likelier side of its chance.
    pub fn worst_pool(&self, chances: &[f64]) -> Option<usize> {
        let fit = |test: usize| {
            let count = self
                .members
                .get(test)
                .filter(|&item| chances[item] > 0.5)
                .count();
            self.likelihoods[test][count.min(self.likelihoods[test].len() - 1)]
        };
        (0..self.pools.len())
            .min_by(|&a, &b| fit(a).total_cmp(&fit(b)))
            .map(|test| self.pools[test])
    }

    /// The plan's numbers of the items, in groups that share no test.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let (mut is_placed, mut is_followed) = (
            vec![false; self.items.len()],
            vec![false; self.members.count()],
        );
        let mut groups = Vec::new();
        for first in 0..self.items.len() {
            let (mut group, mut waiting) = (Vec::new(), vec![first]);
            while let Some(item) = waiting.pop() {
                if !std::mem::replace(&mut is_placed[item], true) {
                    group.push(self.items[item]);
                    let tests = self
                        .tests
                        .get(item)
                        .filter(|&test| !std::mem::replace(&mut is_followed[test], true));
                    waiting.extend(tests.flat_map(|test| self.members.get(test)));
                }
            }
            groups.extend((!group.is_empty()).then_some(group));
        }
        groups
    }
}
