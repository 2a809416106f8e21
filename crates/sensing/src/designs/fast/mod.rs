//! Designs that store no matrix.
//!
//! Each column block is D·P·U·Σ·V·S: random signs S, a transform V of the block's width, singular
//! values Σ placed at random, a transform U of the band's height, a shuffle P, and random signs
//! with the blocks' scales D. GAMP needs a Gaussian matrix's spectrum, which Σ supplies; a plain
//! subsampled transform fails where this succeeds, and so does one without the shuffles.

mod dct;
mod entrywise;
mod exchange;
mod fourier;
mod hadamard;
mod placement;
mod spectrum;
mod transform;
mod walsh;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use glm_core::Field;
use rayon::prelude::*;
use sc_design::Layout;

pub(crate) use self::dct::Dct;
use self::entrywise::{PARALLEL_CHUNK, convert_with_signs, for_each_pair};
pub(crate) use self::fourier::Fourier;
pub(crate) use self::hadamard::Hadamard;
use self::placement::Placement;
pub(crate) use self::transform::Transform;
use crate::kernels::real::Real;
use crate::kernels::stream::{Purpose, Stream};
use crate::{Design, Operator, Precision, Result};

/// Signs and singular values are listed for each number, so twice for a complex value.
struct Block<T, F> {
    input_signs: Vec<i8>,
    narrow: Arc<F>,
    /// Signed singular values, one for each position on the shorter side.
    singular_values: Vec<T>,
    /// Their positions on the longer side.
    positions: Placement,
    tall: Arc<F>,
    /// Deals the tall transform's outputs to the row blocks, if there are several.
    shuffle: Option<Placement>,
    output_signs: Vec<i8>,
}

impl<T: Real, F: Transform<T>> Block<T, F> {
    /// The order of these draws is part of the design format.
    fn draw(design: &Design, index: usize, spectrum: &[T], [tall, narrow]: [Arc<F>; 2]) -> Self {
        let (layout, stream) = (
            &design.layout,
            &mut Stream::new(design.seed, Purpose::FastBlock, index),
        );
        let (height, width, rank) = (
            layout.band(index).len(),
            layout.columns().size(index),
            spectrum.len(),
        );

        let input_signs = stream.signs(width);
        let (mut order, signs) = (stream.split_off(rank), stream.signs(rank));
        let signed = || {
            let order = order
                .choose(rank, rank)
                .into_par_iter()
                .zip(signs)
                .with_min_len(PARALLEL_CHUNK);
            order
                .map(|(place, sign)| spectrum[place as usize] * sign.into())
                .collect()
        };
        let draw = |stream, count, size| Placement::draw(stream, count, size, F::FIELD);
        let places = stream.split_off(rank);
        let positions = move || draw(places, rank, height.max(width));
        let (singular_values, positions) = match rank > PARALLEL_CHUNK {
            true => rayon::join(signed, positions),
            false => (signed(), positions()),
        };
        let shuffle = (layout.band_blocks(index).count() > 1)
            .then(|| draw(stream.split_off(height), height, height));
        Self {
            input_signs: for_each_number(input_signs, F::FIELD),
            narrow,
            singular_values: for_each_number(singular_values, F::FIELD),
            positions,
            tall,
            shuffle,
            output_signs: for_each_number(stream.signs(height), F::FIELD),
        }
    }

    /// Applies Σ, or its transpose, whichever maps the length of `from` to that of `to`.
    fn apply_spectrum(
        &self,
        from: &mut [T],
        to: &mut [T],
        scratch: &mut [T],
        from_short_side: bool,
    ) {
        let scale = |short: &mut [T]| {
            for_each_pair(
                short,
                &self.singular_values,
                #[inline(always)]
                |value, &singular| *value *= singular,
            );
        };
        if from_short_side {
            scale(from);
            self.positions.put(from, to, scratch);
        } else {
            self.positions.take(from, to, scratch);
            scale(to);
        }
    }
}

fn for_each_number<V: Copy>(values: Vec<V>, field: Field) -> Vec<V> {
    match field {
        Field::Real => values,
        Field::Complex => values.into_iter().flat_map(|value| [value; 2]).collect(),
    }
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
            .map(|(block, width)| [layout.band(block).len(), width])
            .collect();
        let kinds = BTreeSet::from_iter(shapes.iter().copied());
        let lengths = BTreeSet::from_iter(kinds.iter().flatten().copied());
        let plan = |length| (length, Arc::new(F::plan(length, design.seed)));
        let spectrum = |[height, width]: [usize; 2]| {
            let values = spectrum::singular_values(height.min(width), height.max(width));
            (
                [height, width],
                Vec::from_iter(values.into_iter().map(T::narrow)),
            )
        };
        let (transforms, spectra): (BTreeMap<_, _>, BTreeMap<_, _>) = rayon::join(
            || lengths.into_par_iter().map(plan).collect(),
            || kinds.into_par_iter().map(spectrum).collect(),
        );
        let draw_block = |(index, shape): (usize, &[usize; 2])| {
            Block::draw(
                design,
                index,
                &spectra[shape],
                shape.map(|length| Arc::clone(&transforms[&length])),
            )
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

    /// Calls `product` with buffers for the narrow side, the tall side, its shuffle and scratch.
    fn with_buffers(&self, block: &Block<T, F>, product: impl FnOnce([&mut [T]; 4])) {
        /// Buffers start on cache lines, so that no vector straddles two.
        const LINE: usize = 64;
        let spare = || {
            self.spare
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner)
        };
        let (width, height) = (block.input_signs.len(), block.output_signs.len());
        let shuffled = if block.shuffle.is_some() { height } else { 0 };
        let scratch = block
            .narrow
            .scratch_length()
            .max(block.tall.scratch_length())
            .max(usize::from(block.positions.needs_scratch()) * shuffled.max(width.min(height)));
        let lengths = [width, height, shuffled, scratch];
        let total = lengths.iter().sum::<usize>() + (lengths.len() + 1) * LINE;
        let buffer = spare().pop().filter(|buffer| buffer.len() >= total);
        let mut buffer = buffer.unwrap_or_else(|| bytemuck::zeroed_vec(total));
        let start = buffer.as_ptr().align_offset(LINE).min(LINE);
        let mut rest = &mut buffer[start..];
        product(lengths.map(|length| {
            let (part, others) =
                std::mem::take(&mut rest).split_at_mut(length.next_multiple_of(LINE));
            rest = others;
            &mut part[..length]
        }));
        spare().push(buffer);
    }

    /// For each row block of a band: its numbers, and the deviation of its entries.
    fn scales(&self, index: usize) -> impl Iterator<Item = (std::ops::Range<usize>, f64)> {
        (self.layout.band_blocks(index))
            .map(|(_, rows, variance)| (F::FIELD.span(rows), variance.sqrt()))
    }
}

impl<T: Real, F: Transform<T>> Operator for Fast<T, F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn field(&self) -> Field {
        F::FIELD
    }

    fn precision(&self) -> Precision {
        T::PRECISION
    }

    fn order(&self) -> Option<&[u32]> {
        self.order.as_deref()
    }

    fn forward_block(&self, index: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        let block = &self.blocks[index];
        self.with_buffers(block, |[narrow, mut tall, shuffled, scratch]| {
            convert_with_signs(x, &block.input_signs, narrow, |x, sign| {
                T::narrow(x) * sign.into()
            });
            block.narrow.apply(narrow, scratch);
            block.apply_spectrum(narrow, tall, scratch, x.len() <= z.len());
            block.tall.apply(tall, scratch);
            if let Some(shuffle) = &block.shuffle {
                shuffle.take(tall, shuffled, scratch);
                tall = shuffled;
            }
            for (rows, scale) in self.scales(index) {
                let (values, signs) = (&tall[rows.clone()], &block.output_signs[rows.clone()]);
                convert_with_signs(values, signs, &mut z[rows], move |value, sign| {
                    scale * (value * sign.into()).into()
                });
            }
        });
        Ok(())
    }

    fn adjoint_block(&self, index: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        let block = &self.blocks[index];
        self.with_buffers(block, |[narrow, tall, shuffled, scratch]| {
            let band = if block.shuffle.is_some() {
                &mut *shuffled
            } else {
                &mut *tall
            };
            for (rows, scale) in self.scales(index) {
                let (s, signs) = (&s[rows.clone()], &block.output_signs[rows.clone()]);
                convert_with_signs(s, signs, &mut band[rows], move |s, sign| {
                    T::narrow(scale * s) * sign.into()
                });
            }
            if let Some(shuffle) = &block.shuffle {
                shuffle.put(shuffled, tall, scratch);
            }
            block.tall.invert(tall, scratch);
            block.apply_spectrum(tall, narrow, scratch, r.len() > s.len());
            block.narrow.invert(narrow, scratch);
            convert_with_signs(narrow, &block.input_signs, r, |value, sign| {
                (value * sign.into()).into()
            });
        });
        Ok(())
    }
}
