//! Sparse 0/1 designs for group testing. Stored designs depend on every draw here.

use rayon::prelude::*;
use sc_design::Layout;

use crate::kernels::stream::{Purpose, Stream};
use crate::{Design, Ensemble, Operator, Result};

/// The centred columns have at most this squared norm, so an item joins about this many pools.
/// With far fewer, the interference between items is no longer Gaussian.
const MOST_POOLS: f64 = 48.0;
/// q(1 − q) is at most this, so a pool holds at most a fifth of the items that it could.
const MOST_VARIANCE: f64 = 0.16;

/// The pools of each item of a column block, as rows of its band.
struct Block {
    starts: Vec<usize>,
    rows: Vec<u32>,
}

impl Block {
    fn items(&self) -> impl Iterator<Item = &[u32]> {
        self.starts
            .windows(2)
            .map(|ends| &self.rows[ends[0]..ends[1]])
    }
}

/// A pooling plan, as the 0/1 matrix whose product counts the defective items in each pool.
///
/// Under `pooling`, in block (r, c) an item joins a share q of the pools, where q is the small root of
/// q(1 − q) = γ²·W_rc/M_r. The number q·M_r is rounded up or down at random.
pub struct Pools {
    layout: Layout,
    order: Option<Vec<u32>>,
    blocks: Vec<Block>,
}

impl Pools {
    /// γ², the squared norm of a centred column. Noise of variance σ² on the counts acts like
    /// σ²/γ² on a design whose columns have unit norm.
    pub fn gain(layout: &Layout) -> f64 {
        let blocks = (0..layout.columns().count()).flat_map(|block| layout.band_blocks(block));
        let largest = blocks.fold(0.0, |largest, (_, _, variance)| variance.max(largest));

        MOST_POOLS.min(MOST_VARIANCE / largest)
    }

    fn of_plan(design: &Design, splits: usize) -> Self {
        let (layout, pools) = (
            design.layout.clone(),
            super::plans::draw(&design.layout, splits, design.seed),
        );
        let block = |block: usize| {
            let (items, first) = (
                layout.columns().range(block),
                layout.band(block).start as u32,
            );
            Block {
                starts: (0..=items.len()).map(|item| item * splits).collect(),
                rows: pools[items.start * splits..items.end * splits]
                    .iter()
                    .map(|pool| pool - first)
                    .collect(),
            }
        };
        Self {
            blocks: (0..layout.columns().count()).map(block).collect(),
            order: design.column_order(),
            layout,
        }
    }

    /// Draws the pools of a design that has passed its [`check`](Design::check).
    pub fn draw(design: &Design) -> Self {
        if let Ensemble::Plan { splits } = design.ensemble {
            return Self::of_plan(design, splits.into());
        }
        let (layout, gain) = (design.layout.clone(), Self::gain(&design.layout));
        let draw_block = |block: usize| {
            let degrees = layout.band_blocks(block).map(|(_, rows, variance)| {
                let share = 0.5 - (0.25 - gain * variance).sqrt();
                (share * rows.len() as f64, rows)
            });
            let degrees: Vec<_> = degrees.collect();
            let mut last_item = vec![usize::MAX; layout.band(block).len()];
            let (mut starts, mut rows) = (vec![0], Vec::new());
            for item in layout.columns().range(block) {
                let mut stream = Stream::new(design.seed, Purpose::PoolColumn, item);
                for (degree, choices) in &degrees {
                    let end = rows.len() + (degree + stream.uniform()) as usize;
                    while rows.len() < end {
                        let row = choices.start + stream.below(choices.len());
                        if std::mem::replace(&mut last_item[row], item) != item {
                            rows.push(row as u32);
                        }
                    }
                }
                starts.push(rows.len());
            }
            Block { starts, rows }
        };
        Self {
            blocks: (0..layout.columns().count())
                .into_par_iter()
                .map(draw_block)
                .collect(),
            order: design.column_order(),
            layout,
        }
    }

    /// Every item, by the user's index, with the pools that it joins.
    pub fn items(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = usize> + Clone)> {
        self.blocks
            .iter()
            .enumerate()
            .flat_map(move |(index, block)| {
                let first = self.layout.band(index).start;
                (self.layout.columns().range(index).zip(block.items())).map(
                    move |(position, rows)| {
                        let item = self
                            .order
                            .as_ref()
                            .map_or(position, |order| order[position] as usize);
                        (item, rows.iter().map(move |&row| first + row as usize))
                    },
                )
            })
    }

    /// The same pools as message passing needs them.
    pub fn centred(&self) -> CentredPools<'_> {
        CentredPools {
            pools: self,
            scale: Self::gain(&self.layout).sqrt().recip(),
        }
    }
}

impl Operator for Pools {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn order(&self) -> Option<&[u32]> {
        self.order.as_deref()
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        z.fill(0.0);
        for (rows, &x) in self.blocks[block]
            .items()
            .zip(x)
            .filter(|item| *item.1 != 0.0)
        {
            rows.iter().for_each(|&row| z[row as usize] += x);
        }
        Ok(())
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        for (rows, r) in self.blocks[block].items().zip(r) {
            // Four sums, as one would wait on each addition.
            let (groups, rest) = rows.as_chunks::<4>();
            let mut sums = [0.0; 4];
            for group in groups {
                (0..4).for_each(|lane| sums[lane] += s[group[lane] as usize]);
            }
            *r = sums
                .into_iter()
                .chain(rest.iter().map(|&row| s[row as usize]))
                .sum();
        }
        Ok(())
    }
}

/// Pools with the mean of each row block taken out of every column, and columns of unit norm.
///
/// Centring on the expected counts instead would leave a common offset in each row block, which
/// every item then mistakes for evidence about itself.
pub struct CentredPools<'a> {
    pools: &'a Pools,
    scale: f64,
}

impl CentredPools<'_> {
    fn centre(&self, values: &mut [f64]) {
        let mean = glm_core::simd::sum(values) / values.len() as f64;
        values
            .iter_mut()
            .for_each(|value| *value = (*value - mean) * self.scale);
    }

    fn centre_band(&self, block: usize, band: &mut [f64]) {
        (self.pools.layout.band_blocks(block))
            .for_each(|(_, rows, _)| self.centre(&mut band[rows]));
    }

    /// What this operator would have measured, given the count of each pool.
    pub fn measurements(&self, counts: &[f64]) -> Vec<f64> {
        let (rows, mut y) = (self.pools.layout.rows(), counts.to_vec());
        (0..rows.count()).for_each(|row| self.centre(&mut y[rows.range(row)]));
        y
    }
}

impl Operator for CentredPools<'_> {
    fn layout(&self) -> &Layout {
        self.pools.layout()
    }

    fn order(&self) -> Option<&[u32]> {
        self.pools.order()
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.pools.forward_block(block, x, z)?;
        self.centre_band(block, z);
        Ok(())
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        let mut s = s.to_vec();
        self.centre_band(block, &mut s);
        self.pools.adjoint_block(block, &s, r)
    }
}
