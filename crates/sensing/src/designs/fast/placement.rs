//! Random places for the values of a short vector in a longer one.
//!
//! Moving whole cache lines would be faster, but wrong: signs that vary slowly across the output
//! would then map the matrix's range to itself, and phase retrieval would have false solutions.

use glm_core::Field;
use rayon::prelude::*;

use super::entrywise::PARALLEL_CHUNK;
use crate::kernels::stream::Stream;

/// Values moved in each turn of a loop, as the compiler does not unroll one with a bounds check.
const GROUP: usize = 8;

/// An injection of `count` values into `size` places.
pub(super) struct Placement {
    field: Field,
    places: Vec<u32>,
}

impl Placement {
    pub fn draw(stream: &mut Stream, count: usize, size: usize, field: Field) -> Self {
        Self {
            field,
            places: stream.choose(count, size),
        }
    }

    /// Fills `short` from its places in `long`.
    pub fn take<T: Copy + Send + Sync>(&self, long: &[T], short: &mut [T]) {
        let part = |(short, places): (&mut [T], &[u32])| match self.field {
            Field::Real => take(long, places, short),
            Field::Complex => take(long.as_chunks::<2>().0, places, short.as_chunks_mut().0),
        };
        if self.places.len() <= 2 * PARALLEL_CHUNK {
            return part((short, &self.places));
        }
        let parts = short.par_chunks_mut(PARALLEL_CHUNK * self.field.width());
        parts
            .zip(self.places.par_chunks(PARALLEL_CHUNK))
            .for_each(part);
    }

    /// Writes `short` to its places in `long`, and leaves the other places as they are.
    pub fn put<T: Copy>(&self, short: &[T], long: &mut [T]) {
        match self.field {
            Field::Real => put(short, &self.places, long),
            Field::Complex => put(
                short.as_chunks::<2>().0,
                &self.places,
                long.as_chunks_mut().0,
            ),
        }
    }
}

fn take<V: Copy>(long: &[V], places: &[u32], short: &mut [V]) {
    let ((groups, rest), (places, last)) =
        (short.as_chunks_mut::<GROUP>(), places.as_chunks::<GROUP>());
    for (values, places) in groups.iter_mut().zip(places) {
        (0..GROUP).for_each(|index| values[index] = long[places[index] as usize]);
    }
    rest.iter_mut()
        .zip(last)
        .for_each(|(value, &place)| *value = long[place as usize]);
}

fn put<V: Copy>(short: &[V], places: &[u32], long: &mut [V]) {
    let ((groups, rest), (places, last)) =
        (short.as_chunks::<GROUP>(), places.as_chunks::<GROUP>());
    for (values, places) in groups.iter().zip(places) {
        (0..GROUP).for_each(|index| long[places[index] as usize] = values[index]);
    }
    rest.iter()
        .zip(last)
        .for_each(|(&value, &place)| long[place as usize] = value);
}
