//! A long placement in two passes, each of which stays in cache and runs on every thread.
//!
//! Both vectors are cut into runs. The first pass sorts each run's values by the run that they go to. The
//! second collects a run's values from those piles, and puts them in their places.

use bytemuck::Pod;
use rayon::prelude::*;

/// The values in a run: as many as 16 bits can number.
pub(super) const RUN: usize = 1 << u16::BITS;

/// Values moved in each turn of a loop, as the compiler does not unroll one with a bounds check.
const GROUP: usize = 8;

/// One vector's runs.
pub(super) struct Side(Vec<Run>);

struct Run {
    /// Places within the run, in a pile for each run of the other vector.
    places: Vec<u16>,
    /// Where each pile starts, and where the last one ends.
    starts: Vec<u32>,
}

impl Run {
    fn pile(&self, other: usize) -> std::ops::Range<usize> {
        self.starts[other] as usize..self.starts[other + 1] as usize
    }
}

/// The short side and the long side of these `places`, which are below `size`.
pub(super) fn sides(places: &[u32], size: usize) -> [Side; 2] {
    let count = size.div_ceil(RUN);
    let sort = |places: &[u32]| {
        let mut starts = vec![0; count + 1];
        (places.iter()).for_each(|&place| starts[place as usize / RUN + 1] += 1);
        (0..count).for_each(|run| starts[run + 1] += starts[run]);
        let (mut next, [mut own, mut other]) =
            (starts.clone(), [(); 2].map(|()| vec![0; places.len()]));
        for (index, &place) in places.iter().enumerate() {
            let next = &mut next[place as usize / RUN];
            (own[*next as usize], other[*next as usize]) = (index as u16, place as u16);
            *next += 1;
        }
        (
            Run {
                places: own,
                starts,
            },
            other,
        )
    };
    let (short, others): (Vec<Run>, Vec<Vec<u16>>) = places.par_chunks(RUN).map(sort).unzip();
    let collect = |index| {
        let (mut places, mut starts) = (Vec::new(), vec![0]);
        places.reserve_exact(short.iter().map(|run| run.pile(index).len()).sum());
        for (run, other) in short.iter().zip(&others) {
            places.extend_from_slice(&other[run.pile(index)]);
            starts.push(places.len() as u32);
        }
        Run { places, starts }
    };
    let long = (0..count).into_par_iter().map(collect).collect();
    [Side(short), Side(long)]
}

/// Moves the values of one side to the other, which gets zeros in any places that are left. `scratch` must
/// hold the short side.
pub(super) fn exchange<V: Pod + Send + Sync>(
    (Side(sources), from): (&Side, &[V]),
    (Side(targets), to): (&Side, &mut [V]),
    mut scratch: &mut [V],
) {
    let piles = (sources.iter()).filter_map(|run| scratch.split_off_mut(..run.places.len()));
    let mut piles: Vec<_> = piles.collect();
    (sources, from.par_chunks(RUN), &mut piles)
        .into_par_iter()
        .for_each(|(run, from, piles)| take(from, &run.places, piles));
    (to.par_chunks_mut(RUN).zip(targets).enumerate()).for_each(|(index, (to, run))| {
        if run.places.len() < to.len() {
            to.fill(V::zeroed());
        }
        for (other, (source, piles)) in sources.iter().zip(&piles).enumerate() {
            put(&piles[source.pile(index)], &run.places[run.pile(other)], to);
        }
    });
}

/// Sets `short[i] = long[places[i]]`.
pub(super) fn take<V: Copy>(long: &[V], places: &[impl Copy + Into<u32>], short: &mut [V]) {
    let ((groups, rest), (places, last)) =
        (short.as_chunks_mut::<GROUP>(), places.as_chunks::<GROUP>());
    for (values, places) in groups.iter_mut().zip(places) {
        (0..GROUP).for_each(|index| values[index] = long[places[index].into() as usize]);
    }
    (rest.iter_mut().zip(last)).for_each(|(value, &place)| *value = long[place.into() as usize]);
}

/// Sets `long[places[i]] = short[i]`.
pub(super) fn put<V: Copy>(short: &[V], places: &[impl Copy + Into<u32>], long: &mut [V]) {
    let ((groups, rest), (places, last)) =
        (short.as_chunks::<GROUP>(), places.as_chunks::<GROUP>());
    for (values, places) in groups.iter().zip(places) {
        (0..GROUP).for_each(|index| long[places[index].into() as usize] = values[index]);
    }
    (rest.iter().zip(last)).for_each(|(&value, &place)| long[place.into() as usize] = value);
}
