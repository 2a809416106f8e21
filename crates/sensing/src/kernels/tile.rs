use glm_core::Field;
use rayon::prelude::*;

use crate::Result;

/// A run of entries as they pass through an entrywise function such as g_in.
#[derive(Debug)]
pub struct Tile<'a> {
    /// The position of the first entry in its block.
    pub start: usize,
    /// Whether `input` and `output` are real or complex.
    pub field: Field,
    /// The function's argument.
    pub input: &'a mut [f64],
    /// Its value.
    pub output: &'a mut [f64],
    /// Its derivative, one real number for each entry.
    pub derivative: &'a mut [f64],
}

/// An entrywise function, which fills in a tile's output and derivative.
pub type Update<'a> = dyn Fn(Tile<'_>) -> Result<()> + Sync + 'a;

impl<'a> Tile<'a> {
    /// A whole block.
    pub fn new(
        field: Field,
        input: &'a mut [f64],
        output: &'a mut [f64],
        derivative: &'a mut [f64],
    ) -> Self {
        Self {
            start: 0,
            field,
            input,
            output,
            derivative,
        }
    }

    /// The positions of the entries in their block.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.derivative.len()
    }

    /// The same entries, borrowed for a shorter time.
    pub fn reborrow(&mut self) -> Tile<'_> {
        Tile {
            input: self.input,
            output: self.output,
            derivative: self.derivative,
            ..*self
        }
    }

    /// Consecutive tiles of `size` entries.
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Tile<'a>> {
        let Self { start, field, .. } = self;
        let numbers = size * field.width();
        let values = self
            .input
            .chunks_mut(numbers)
            .zip(self.output.chunks_mut(numbers));
        (values
            .zip(self.derivative.chunks_mut(size))
            .zip((start..).step_by(size)))
        .map(move |(((input, output), derivative), start)| Tile {
            start,
            field,
            input,
            output,
            derivative,
        })
    }

    /// Applies `update` to every entry, on several threads if there are many.
    pub fn update(self, update: &Update<'_>) -> Result<()> {
        self.update_groups(1, update)
    }

    /// The same for a function that needs whole runs of `group` entries.
    pub fn update_groups(self, group: usize, update: &Update<'_>) -> Result<()> {
        let chunk = 4096usize.next_multiple_of(group);
        if self.derivative.len() <= chunk {
            return update(self);
        }
        let chunks: Vec<_> = self.chunks(chunk).collect();
        chunks.into_par_iter().try_for_each(update)
    }
}

/// Two products with an entrywise function between them, which can share one reading of a matrix.
pub struct Pass<'a> {
    /// What the first product multiplies.
    pub vector: &'a [f64],
    /// Its input gets the first product, and its output is what the second multiplies.
    pub tile: Tile<'a>,
    /// The function.
    pub update: &'a Update<'a>,
    /// Gets the second product.
    pub total: &'a mut [f64],
}

impl Pass<'_> {
    /// Takes the two products one after the other.
    pub fn in_turn(
        mut self,
        first: impl FnOnce(&[f64], &mut [f64]) -> Result<()>,
        second: impl FnOnce(&[f64], &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        first(self.vector, self.tile.input)?;
        self.tile.reborrow().update(self.update)?;
        second(self.tile.output, self.total)
    }
}
