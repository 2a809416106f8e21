//! Random places for the values of a short vector in a longer one.

use glm_core::Field;

use crate::stream::Stream;

/// Values that move together in a large block, where moving single ones would miss the cache.
pub(super) const CELL: usize = 16;

/// An injection of `count` values into `size` places, which moves whole cells of values. What is
/// left over after the last whole cell goes to the very end.
pub(super) struct Placement {
    /// Numbers in a cell: 1, 2, 16 or 32.
    cell: usize,
    /// The place of each cell.
    places: Vec<u32>,
}

impl Placement {
    pub fn draw(stream: &mut Stream, count: usize, size: usize, cell: usize, field: Field) -> Self {
        Self {
            cell: cell * field.width(),
            places: stream.choose(count / cell, (size - count % cell) / cell),
        }
    }

    /// Fills `short` from its places in `long`.
    pub fn take<T: Copy>(&self, long: &[T], short: &mut [T]) {
        let (whole, rest) = short.split_at_mut(self.places.len() * self.cell);
        rest.copy_from_slice(&long[long.len() - rest.len()..]);
        match self.cell {
            1 => self.take_cells::<T, 1>(long, whole),
            2 => self.take_cells::<T, 2>(long, whole),
            CELL => self.take_cells::<T, CELL>(long, whole),
            _ => self.take_cells::<T, { 2 * CELL }>(long, whole),
        }
    }

    /// Writes `short` to its places in `long`, and leaves the other places as they are.
    pub fn put<T: Copy>(&self, short: &[T], long: &mut [T]) {
        let (whole, rest) = short.split_at(self.places.len() * self.cell);
        let end = long.len() - rest.len();
        long[end..].copy_from_slice(rest);
        match self.cell {
            1 => self.put_cells::<T, 1>(whole, long),
            2 => self.put_cells::<T, 2>(whole, long),
            CELL => self.put_cells::<T, CELL>(whole, long),
            _ => self.put_cells::<T, { 2 * CELL }>(whole, long),
        }
    }

    fn take_cells<T: Copy, const N: usize>(&self, long: &[T], short: &mut [T]) {
        let (long, short) = (long.as_chunks::<N>().0, short.as_chunks_mut::<N>().0);
        let ((groups, rest), (places, last)) =
            (short.as_chunks_mut::<8>(), self.places.as_chunks::<8>());
        // Eight at a time, as the compiler does not unroll a loop with a bounds check.
        for (cells, places) in groups.iter_mut().zip(places) {
            (0..8).for_each(|index| cells[index] = long[places[index] as usize]);
        }
        rest.iter_mut()
            .zip(last)
            .for_each(|(cell, &place)| *cell = long[place as usize]);
    }

    fn put_cells<T: Copy, const N: usize>(&self, short: &[T], long: &mut [T]) {
        let (long, short) = (long.as_chunks_mut::<N>().0, short.as_chunks::<N>().0);
        let ((groups, rest), (places, last)) =
            (short.as_chunks::<8>(), self.places.as_chunks::<8>());
        for (cells, places) in groups.iter().zip(places) {
            (0..8).for_each(|index| long[places[index] as usize] = cells[index]);
        }
        rest.iter()
            .zip(last)
            .for_each(|(&cell, &place)| long[place as usize] = cell);
    }
}
