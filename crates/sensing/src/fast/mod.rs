//! Designs that store no matrix.
//!
//! Each column block is D·P·U·Σ·V·S: random signs S, a transform V of the block's width, singular
//! values Σ placed at random, a transform U of the band's height, a shuffle P, and random signs
//! with the blocks' scales D. GAMP needs a Gaussian matrix's spectrum, which Σ supplies; a plain
//! subsampled transform fails where this succeeds, and so does one without the shuffles.

mod dct;
mod hadamard;
mod spectrum;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use glm_core::simd::dispatch;
use rayon::prelude::*;
use sc_design::Layout;

pub(crate) use self::dct::Dct;
pub(crate) use self::hadamard::Hadamard;
use crate::real::Real;
use crate::stream::{Purpose, Stream};
use crate::{Design, Operator, Precision, Result};

/// Longer vectors are shared among threads.
const PARALLEL_CHUNK: usize = 1 << 16;

/// An orthogonal transform of one length.
pub(crate) trait Transform<T>: Send + Sync {
    fn plan(length: usize, seed: u64) -> Self;

    fn scratch_length(&self) -> usize {
        0
    }

    fn apply(&self, values: &mut [T], scratch: &mut [T]);

    fn invert(&self, values: &mut [T], scratch: &mut [T]);
}

struct Block<T, F> {
    input_signs: Vec<i8>,
    narrow: Arc<F>,
    /// Signed singular values, one for each position on the shorter side.
    singular_values: Vec<T>,
    /// Their positions on the longer side.
    positions: Vec<u32>,
    tall: Arc<F>,
    /// Row i of the band is output `shuffle[i]` of the tall transform, times `output_signs[i]`.
    shuffle: Vec<u32>,
    output_signs: Vec<i8>,
}

pub(crate) struct Fast<T, F> {
    layout: Layout,
    order: Option<Vec<u32>>,
    blocks: Vec<Block<T, F>>,
    /// Work buffers that earlier products have finished with.
    spare: Mutex<Vec<Vec<T>>>,
}

impl<T: Real, F: Transform<T>> Fast<T, F> {
    pub fn draw(design: &Design) -> Self {
        let layout = design.layout.clone();
        let shapes: Vec<_> = (layout.columns().sizes().enumerate())
            .map(|(block, width)| (layout.band(block).len(), width))
            .collect();
        let (mut transforms, mut spectra) = (BTreeMap::new(), BTreeMap::new());
        for &(height, width) in &shapes {
            for length in [height, width] {
                transforms
                    .entry(length)
                    .or_insert_with(|| Arc::new(F::plan(length, design.seed)));
            }
            (spectra.entry((height, width)))
                .or_insert_with(|| spectrum::singular_values(height.min(width), height.max(width)));
        }
        // The order of these draws is part of the design format.
        let draw_block = |(block, &(height, width)): (usize, &(usize, usize))| {
            let stream = &mut Stream::new(design.seed, Purpose::FastBlock, block);
            let (spectrum, rank) = (&spectra[&(height, width)], height.min(width));
            Block {
                input_signs: stream.signs(width),
                singular_values: (stream
                    .choose(rank, rank)
                    .into_iter()
                    .zip(stream.signs(rank)))
                .map(|(index, sign)| T::narrow(spectrum[index as usize] * f64::from(sign)))
                .collect(),
                positions: stream.choose(rank, height.max(width)),
                shuffle: stream.choose(height, height),
                output_signs: stream.signs(height),
                narrow: Arc::clone(&transforms[&width]),
                tall: Arc::clone(&transforms[&height]),
            }
        };
        let (order, blocks) = rayon::join(
            || design.column_order(),
            || shapes.par_iter().enumerate().map(draw_block).collect(),
        );
        Self {
            layout,
            order,
            blocks,
            spare: Mutex::default(),
        }
    }

    /// Calls `product` with buffers for the narrow side, the tall side and the transforms.
    fn with_buffers(
        &self,
        block: &Block<T, F>,
        product: impl FnOnce(&mut [T], &mut [T], &mut [T]),
    ) {
        let spare = || {
            self.spare
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner)
        };
        let (width, height) = (block.input_signs.len(), block.shuffle.len());
        let length = width
            + height
            + block
                .narrow
                .scratch_length()
                .max(block.tall.scratch_length());
        let mut buffer = spare().pop().unwrap_or_default();
        buffer.resize(length.max(buffer.len()), T::zero());
        let (narrow, rest) = buffer.split_at_mut(width);
        let (tall, scratch) = rest.split_at_mut(height);
        product(narrow, tall, scratch);
        spare().push(buffer);
    }
}

impl<T: Real, F> Block<T, F> {
    /// Applies Σ, or its transpose, whichever maps the length of `from` to that of `to`.
    fn apply_spectrum(&self, from: &[T], to: &mut [T], from_short_side: bool) {
        let entries = self.positions.iter().zip(&self.singular_values);
        if from_short_side {
            to.fill(T::zero());
            for ((&position, &singular), &value) in entries.zip(from) {
                to[position as usize] = singular * value;
            }
        } else {
            for ((&position, &singular), value) in entries.zip(to) {
                *value = singular * from[position as usize];
            }
        }
    }
}

/// Sets `to[i] = convert(from[i], signs[i])`.
#[inline(always)]
fn convert_with_signs<A: Copy, B>(
    from: &[A],
    signs: &[i8],
    to: &mut [B],
    convert: impl Fn(A, i8) -> B,
) {
    dispatch(
        #[inline(always)]
        || {
            for ((to, &from), &sign) in to.iter_mut().zip(from).zip(signs) {
                *to = convert(from, sign);
            }
        },
    );
}

/// Shuffled values pass through a buffer of this size, so that their conversion is vectorised.
const STAGE: usize = 512;

impl<T: Real, F: Transform<T>> Operator for Fast<T, F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn precision(&self) -> Precision {
        T::PRECISION
    }

    fn order(&self) -> Option<&[u32]> {
        self.order.as_deref()
    }

    fn forward_block(&self, index: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        let block = &self.blocks[index];
        self.with_buffers(block, |narrow, tall, scratch| {
            convert_with_signs(x, &block.input_signs, narrow, |x, sign| {
                T::narrow(x) * sign.into()
            });
            block.narrow.apply(narrow, scratch);
            block.apply_spectrum(narrow, tall, narrow.len() <= tall.len());
            block.tall.apply(tall, scratch);
            let mut stage = [T::zero(); STAGE];
            for (_, rows, variance) in self.layout.band_blocks(index) {
                let scale = variance.sqrt();
                for (z, start) in z[rows.clone()].chunks_mut(STAGE).zip(rows.step_by(STAGE)) {
                    for (value, &source) in
                        stage.iter_mut().zip(&block.shuffle[start..start + z.len()])
                    {
                        *value = tall[source as usize];
                    }
                    convert_with_signs(
                        &stage,
                        &block.output_signs[start..],
                        z,
                        move |value, sign| scale * (value * sign.into()).into(),
                    );
                }
            }
        });
        Ok(())
    }

    fn adjoint_block(&self, index: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        let block = &self.blocks[index];
        self.with_buffers(block, |narrow, tall, scratch| {
            let mut stage = [T::zero(); STAGE];
            for (_, rows, variance) in self.layout.band_blocks(index) {
                let scale = variance.sqrt();
                for (s, start) in s[rows.clone()].chunks(STAGE).zip(rows.step_by(STAGE)) {
                    convert_with_signs(
                        s,
                        &block.output_signs[start..],
                        &mut stage,
                        move |s, sign| T::narrow(scale * s) * sign.into(),
                    );
                    for (&value, &target) in
                        stage.iter().zip(&block.shuffle[start..start + s.len()])
                    {
                        tall[target as usize] = value;
                    }
                }
            }
            block.tall.invert(tall, scratch);
            block.apply_spectrum(tall, narrow, narrow.len() > tall.len());
            block.narrow.invert(narrow, scratch);
            convert_with_signs(narrow, &block.input_signs, r, |value, sign| {
                (value * sign.into()).into()
            });
        });
        Ok(())
    }
}
