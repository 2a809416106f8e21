//! Kernels that loop for each entry, over a mixture's components or a quadrature's nodes.
//!
//! The compiler vectorises innermost loops only, so here the entries are innermost.

use crate::Level;
use crate::simd::dispatch;

/// A kernel that passes a state of `S` numbers through a fixed list of steps.
pub(crate) trait Fold<const S: usize>: Copy {
    type Step: Copy;

    fn steps(self) -> impl Iterator<Item = Self::Step>;

    fn start(self, a: f64, b: f64, level: f64) -> [f64; S];

    fn advance(self, state: [f64; S], step: Self::Step, level: f64) -> [f64; S];

    fn finish(self, state: [f64; S], level: f64) -> (f64, f64);

    /// The last state of one entry.
    #[inline(always)]
    fn fold_one(self, a: f64, b: f64, level: f64) -> [f64; S] {
        let mut state = self.start(a, b, level);
        for step in self.steps() {
            state = self.advance(state, step, level);
        }
        state
    }

    /// Sets `(first[i], second[i])` to the result for `a[i]`, `b[i]` and `level[i]`.
    fn fold_entries(
        self,
        inputs: (&[f64], &[f64]),
        level: Level<'_>,
        outputs: (&mut [f64], &mut [f64]),
    ) {
        dispatch(
            #[inline(always)]
            move || match level {
                // The theory asks for one entry at a time, which is not worth a chunk.
                _ if inputs.0.len() == 1 => {
                    let state = self.fold_one(inputs.0[0], inputs.1[0], level.at(0));
                    (outputs.0[0], outputs.1[0]) = self.finish(state, level.at(0));
                }
                Level::Uniform(level) => in_chunks(self, inputs, outputs, move |_| move |_| level),
                Level::PerEntry(levels) => in_chunks(self, inputs, outputs, move |start| {
                    let levels = padded(&levels[start..]);
                    move |lane: usize| levels[lane]
                }),
            },
        );
    }
}

const CHUNK: usize = 32;

/// The first values, with the last one repeated if there are too few.
#[inline(always)]
fn padded(values: &[f64]) -> [f64; CHUNK] {
    values
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|lane| values[lane.min(values.len() - 1)]))
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "one lane of several arrays")]
fn in_chunks<const S: usize, L: Fn(usize) -> f64>(
    kernel: impl Fold<S>,
    (a, b): (&[f64], &[f64]),
    (first, second): (&mut [f64], &mut [f64]),
    levels_from: impl Fn(usize) -> L,
) {
    let (mut states, mut results) = ([[0.0; CHUNK]; S], [[0.0; CHUNK]; 2]);
    for start in (0..a.len()).step_by(CHUNK) {
        let (count, level) = (CHUNK.min(a.len() - start), levels_from(start));
        let (a, b) = (padded(&a[start..]), padded(&b[start..]));
        for lane in 0..CHUNK {
            store(
                &mut states,
                lane,
                kernel.start(a[lane], b[lane], level(lane)),
            );
        }
        for step in kernel.steps() {
            for lane in 0..CHUNK {
                let state = kernel.advance(load(&states, lane), step, level(lane));
                store(&mut states, lane, state);
            }
        }
        for lane in 0..CHUNK {
            (results[0][lane], results[1][lane]) = kernel.finish(load(&states, lane), level(lane));
        }
        first[start..start + count].copy_from_slice(&results[0][..count]);
        second[start..start + count].copy_from_slice(&results[1][..count]);
    }
}

#[inline(always)]
fn load<const S: usize>(states: &[[f64; CHUNK]; S], lane: usize) -> [f64; S] {
    let mut state = [0.0; S];
    (0..S).for_each(|index| state[index] = states[index][lane]);
    state
}

#[inline(always)]
fn store<const S: usize>(states: &mut [[f64; CHUNK]; S], lane: usize, state: [f64; S]) {
    (0..S).for_each(|index| states[index][lane] = state[index]);
}
