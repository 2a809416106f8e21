//! Random places for the values of a short vector in a longer one.
//!
//! Moving whole cache lines would be faster, but wrong: signs that vary slowly across the output
//! would then map the matrix's range to itself, and phase retrieval would have false solutions.

use bytemuck::Pod;
use glm_core::Field;

use super::exchange::{RUN, Side, exchange, put, sides, take};
use crate::kernels::stream::Stream;

/// An injection of `count` values into `size` places.
pub(super) struct Placement {
    field: Field,
    places: Places,
}

enum Places {
    Listed(Vec<u32>),
    /// The short side and the long one, where that is too long for the cache.
    Sorted([Side; 2]),
}

impl Placement {
    pub fn draw(mut stream: Stream, count: usize, size: usize, field: Field) -> Self {
        let places = stream.choose(count, size);
        let places = match size > 2 * RUN {
            true => Places::Sorted(sides(&places, size)),
            false => Places::Listed(places),
        };
        Self { field, places }
    }

    /// Whether the `scratch` of a move must be as long as `short`. Otherwise it is not used.
    pub fn needs_scratch(&self) -> bool {
        matches!(self.places, Places::Sorted(_))
    }

    /// Fills `short` from its places in `long`.
    pub fn take<T: Pod + Send + Sync>(&self, long: &[T], short: &mut [T], scratch: &mut [T]) {
        match self.field {
            Field::Real => self.places.take(long, short, scratch),
            Field::Complex => self.places.take(
                long.as_chunks::<2>().0,
                short.as_chunks_mut().0,
                scratch.as_chunks_mut().0,
            ),
        }
    }

    /// Fills `long` with `short` in its places, and zeros in any others.
    pub fn put<T: Pod + Send + Sync>(&self, short: &[T], long: &mut [T], scratch: &mut [T]) {
        match self.field {
            Field::Real => self.places.put(short, long, scratch),
            Field::Complex => self.places.put(
                short.as_chunks::<2>().0,
                long.as_chunks_mut().0,
                scratch.as_chunks_mut().0,
            ),
        }
    }
}

impl Places {
    fn take<V: Pod + Send + Sync>(&self, long: &[V], short: &mut [V], scratch: &mut [V]) {
        match self {
            Self::Listed(places) => take(long, places, short),
            Self::Sorted([to, from]) => exchange((from, long), (to, short), scratch),
        }
    }

    fn put<V: Pod + Send + Sync>(&self, short: &[V], long: &mut [V], scratch: &mut [V]) {
        match self {
            Self::Listed(places) => {
                if short.len() < long.len() {
                    long.fill(V::zeroed());
                }
                put(short, places, long);
            }
            Self::Sorted([from, to]) => exchange((from, short), (to, long), scratch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::stream::Purpose;

    #[test]
    fn two_passes_move_what_one_does() {
        for (count, size) in [
            (3, 2 * RUN + 1),
            (RUN + 9, 4 * RUN),
            (3 * RUN + 5, 3 * RUN + 5),
        ] {
            let places = Stream::new(1, Purpose::FastBlock, count).choose(count, size);
            let moved =
                [Places::Sorted(sides(&places, size)), Places::Listed(places)].map(|places| {
                    let (mut long, mut short) = (Vec::from_iter(0..size as u32), vec![7; count]);
                    let scratch = &mut vec![0; count];
                    places.take(&long, &mut short, scratch);
                    places.put(&short, &mut long, scratch);
                    (short, long)
                });
            assert!(moved[0] == moved[1]);
        }
    }
}
