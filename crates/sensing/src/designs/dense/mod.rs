//! Designs with independent entries, which store their band.

mod sampler;

use std::marker::PhantomData;

use glm_core::Field;
use memmap2::MmapMut;
use rayon::prelude::*;
use sc_design::Layout;

pub(crate) use self::sampler::Sampler;
use crate::kernels::lines::{Kind, Lines};
use crate::kernels::real::Real;
use crate::kernels::stream::{Purpose, Stream};
use crate::memory::huge_buffer;
use crate::{Design, Operator, Pass, Precision, Result};

/// One byte for each entry of the band, column by column, with a scale for each block.
///
/// A complex column a is stored as the two real columns a and i·a, so that one kernel serves both.
pub(crate) struct Dense<T> {
    field: Field,
    layout: Layout,
    order: Option<Vec<u32>>,
    entries: MmapMut,
    /// Where each column block starts in `entries`, and where the last one ends.
    offsets: Vec<usize>,
    entry_variance: f64,
    arithmetic: PhantomData<T>,
}

impl<T: Real> Dense<T> {
    pub fn draw(design: &Design, sampler: Sampler) -> Result<Self> {
        let (layout, field) = (design.layout.clone(), design.ensemble.field());
        let column_bytes = |block: usize| layout.band(block).len() * field.width().pow(2);
        let mut offsets = vec![0];
        for (block, size) in layout.columns().sizes().enumerate() {
            offsets.push(offsets[block] + size * column_bytes(block));
        }
        let mut entries = huge_buffer(offsets[offsets.len() - 1])?;
        let mut rest: &mut [i8] = bytemuck::cast_slice_mut(&mut entries);
        let mut blocks = Vec::new();
        for ends in offsets.windows(2) {
            blocks.extend(rest.split_off_mut(..ends[1] - ends[0]));
        }
        blocks
            .into_par_iter()
            .enumerate()
            .for_each(|(block, entries)| {
                let columns = entries.par_chunks_mut(column_bytes(block));
                columns
                    .zip(layout.columns().range(block))
                    .for_each(|(column, position)| {
                        let (column, turned) = column.split_at_mut(column.len() / field.width());
                        sampler.fill(
                            Stream::new(design.seed, Purpose::DenseColumn, position),
                            column,
                        );
                        for (turned, &[re, im]) in turned
                            .as_chunks_mut()
                            .0
                            .iter_mut()
                            .zip(column.as_chunks().0)
                        {
                            *turned = [-im, re];
                        }
                    });
            });
        Ok(Self {
            field,
            order: design.column_order(),
            layout,
            entries,
            offsets,
            entry_variance: sampler.variance() * field.width() as f64,
            arithmetic: PhantomData,
        })
    }

    fn columns(&self, block: usize) -> Lines<'_, i8> {
        Lines {
            entries: bytemuck::cast_slice(
                &self.entries[self.offsets[block]..self.offsets[block + 1]],
            ),
            length: self.layout.band(block).len() * self.field.width(),
            kind: Kind::Real,
        }
    }

    /// Multiplies each row of a band by the scale of its integers.
    fn scale(&self, block: usize, band: &mut [f64]) {
        for (_, rows, variance) in self.layout.band_blocks(block) {
            let scale = (variance / self.entry_variance).sqrt();
            band[self.field.span(rows)]
                .iter_mut()
                .for_each(|value| *value *= scale);
        }
    }

    fn scaled(&self, block: usize, band: &[f64]) -> Vec<f64> {
        let mut band = band.to_vec();
        self.scale(block, &mut band);
        band
    }
}

impl<T: Real> Operator for Dense<T> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn field(&self) -> Field {
        self.field
    }

    fn precision(&self) -> Precision {
        T::PRECISION
    }

    fn order(&self) -> Option<&[u32]> {
        self.order.as_deref()
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.columns(block).combine::<T>(x, z);
        self.scale(block, z);
        Ok(())
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.columns(block).dots::<T>(&self.scaled(block, s), r);
        Ok(())
    }

    fn update_block(&self, block: usize, mut passes: Vec<Pass<'_>>) -> Result<()> {
        let vectors: Vec<_> = passes
            .iter()
            .map(|pass| self.scaled(block, pass.vector))
            .collect();
        let scaled = passes.iter_mut().zip(&vectors).map(|(pass, vector)| Pass {
            vector,
            tile: pass.tile.reborrow(),
            update: pass.update,
            total: pass.total,
        });
        self.columns(block).pass::<T>(scaled.collect())?;
        passes
            .into_iter()
            .for_each(|pass| self.scale(block, pass.total));
        Ok(())
    }

    fn column(&self, block: usize, index: usize, z: &mut [f64]) -> Result<()> {
        let entries = &self.columns(block).entries[index * self.field.width() * z.len()..];
        z.iter_mut()
            .zip(entries)
            .for_each(|(z, &entry)| *z = entry.into());
        self.scale(block, z);
        Ok(())
    }
}
