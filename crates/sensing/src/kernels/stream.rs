//! The random numbers behind a design. Stored designs depend on every bit of this file.

use super::lines::prefetch_line;

/// What a stream is drawn for. The numbers are part of the design format.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    ColumnOrder = 1,
    DenseColumn = 2,
    FastBlock = 3,
    HadamardSigns = 4,
    PoolColumn = 5,
    Probe = 6,
    Frequencies = 7,
    Plan = 8,
}

const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The SplitMix64 generator.
pub(crate) struct Stream {
    state: u64,
}

/// A seed for item `index` of a family, unrelated to the seeds of the other items.
pub fn derive_seed(seed: u64, index: u64) -> u64 {
    let first = |state| Stream { state }.next();
    first(first(seed) ^ index)
}

impl Stream {
    pub fn new(seed: u64, purpose: Purpose, index: usize) -> Self {
        Self {
            state: derive_seed(derive_seed(seed, purpose as u64), index as u64),
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(STRIDE);
        let z = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// A stream for the next `words` draws, which this one skips. The two can then be drawn at once.
    pub fn split_off(&mut self, words: usize) -> Self {
        let state = self.state;
        self.state = state.wrapping_add(STRIDE.wrapping_mul(words as u64));
        Self { state }
    }

    /// A whole number below `size`.
    #[inline(always)]
    pub fn below(&mut self, size: usize) -> usize {
        ((u128::from(self.next()) * size as u128) >> 64) as usize
    }

    /// A number from 0 to just below 1, on 32 bits.
    pub fn uniform(&mut self) -> f64 {
        (self.next() >> 32) as f64 / (1u64 << 32) as f64
    }

    /// Fills `signs` with ±1, 64 to a word from its lowest bit; a set bit is −1.
    pub fn fill_signs(&mut self, signs: &mut [i8]) {
        const BYTES: [[i8; 8]; 256] = {
            let mut table = [[1; 8]; 256];
            let mut cell = 0;
            while cell < 256 * 8 {
                table[cell / 8][cell % 8] -= 2 * ((cell / 8) >> (cell % 8) & 1) as i8;
                cell += 1;
            }
            table
        };
        self.fill(signs, |word| -> [i8; 64] {
            bytemuck::cast(word.to_le_bytes().map(|byte| BYTES[usize::from(byte)]))
        });
    }

    /// Fills `values` with `expand` of successive words, dropping what is left of the last.
    #[inline(always)]
    pub fn fill<const N: usize>(&mut self, values: &mut [i8], expand: impl Fn(u64) -> [i8; N]) {
        let (whole, rest) = values.as_chunks_mut();
        whole.fill_with(|| expand(self.next()));
        if !rest.is_empty() {
            rest.copy_from_slice(&expand(self.next())[..rest.len()]);
        }
    }

    pub fn signs(&mut self, count: usize) -> Vec<i8> {
        let mut signs = vec![0; count];
        self.fill_signs(&mut signs);
        signs
    }

    /// The first `count` places of a Fisher–Yates shuffle of 0..`size`.
    pub fn choose(&mut self, count: usize, size: usize) -> Vec<u32> {
        /// Swaps whose partners are drawn together, so that their reads from memory overlap.
        const BATCH: usize = 64;
        let mut items: Vec<u32> = (0..size as u32).collect();
        for first in (0..count).step_by(BATCH) {
            let (places, mut partners) = (first..count.min(first + BATCH), [0; BATCH]);
            for (place, partner) in places.clone().zip(&mut partners) {
                *partner = place + self.below(size - place);
                prefetch_line(&raw const items[*partner]);
            }
            (places.zip(partners)).for_each(|(place, partner)| items.swap(place, partner));
        }
        items.truncate(count);
        items.shrink_to_fit();
        items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_is_splitmix64() {
        let mut stream = Stream { state: 1_234_567 };
        assert_eq!(
            [stream.next(), stream.next()],
            [6457827717110365317, 3203168211198807973]
        );
    }
}
