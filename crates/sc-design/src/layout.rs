use std::ops::Range;

use ndarray::{ArrayView1, AsArray};

use crate::BaseMatrix;
use crate::error::{Result, require};

/// m for `n` unknowns at the rate `delta`: δn rounded to the nearest integer.
pub fn measurements(n: usize, delta: f64) -> Result<usize> {
    require(delta > 0.0 && delta.is_finite(), || {
        format!("delta must be above 0, not {delta}")
    })?;
    Ok((delta * n as f64).round() as usize)
}

/// A division of 0..total into consecutive blocks, none of them empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocks {
    edges: Vec<usize>,
}

impl Blocks {
    /// The most measurements, and the most unknowns, that a design may have.
    pub const MAX_TOTAL: usize = i32::MAX as usize;

    /// Blocks of these sizes.
    pub fn new<'a>(sizes: impl AsArray<'a, usize>) -> Result<Self> {
        let sizes = sizes.into();
        require(
            !sizes.is_empty() && sizes.iter().all(|&size| size > 0),
            || "a block is empty".into(),
        )?;
        let mut edges = vec![0usize];
        for &size in sizes {
            edges.push(edges[edges.len() - 1].saturating_add(size));
        }
        Self::require_total(edges[sizes.len()], "entries")?;
        Ok(Self { edges })
    }

    pub(crate) fn split(total: usize, shares: ArrayView1<'_, f64>, what: &str) -> Result<Self> {
        Self::require_total(total, what)?;
        let (mut edges, mut share) = (vec![0], 0.0);
        for next in shares {
            share += next;
            // A quarter, not a half: equal shares would put edges on ties that rounding breaks.
            edges.push(((share * total as f64 + 0.2499) as usize).min(total));
        }
        edges[shares.len()] = total;
        require(edges.is_sorted_by(|a, b| a < b), || {
            format!(
                "{total} {what} are too few to fill the design's {} block(s)",
                shares.len()
            )
        })?;
        Ok(Self { edges })
    }

    pub(crate) fn scaled(&self, factor: usize) -> Result<Self> {
        Self::new(&Vec::from_iter(
            self.sizes().map(|size| size.saturating_mul(factor)),
        ))
    }

    fn require_total(total: usize, what: &str) -> Result<()> {
        require(total <= Self::MAX_TOTAL, || {
            format!(
                "{total} {what} are more than the limit of {}",
                Self::MAX_TOTAL
            )
        })
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The number of entries in all blocks.
    pub fn total(&self) -> usize {
        self.edges[self.count()]
    }

    /// The entries of one block.
    pub fn range(&self, block: usize) -> Range<usize> {
        self.span(block..block + 1)
    }

    /// The entries of consecutive blocks.
    pub fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.edges[blocks.start]..self.edges[blocks.end]
    }

    /// The size of one block.
    pub fn size(&self, block: usize) -> usize {
        self.range(block).len()
    }

    /// The size of each block.
    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.edges.windows(2).map(|pair| pair[1] - pair[0])
    }
}

/// A design at a given size: W, the M_r and the N_c.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    base: BaseMatrix,
    rows: Blocks,
    columns: Blocks,
    section: usize,
}

impl Layout {
    /// A layout with one block of `rows` and of `columns` for each row and column of `base`.
    pub fn new(base: BaseMatrix, rows: Blocks, columns: Blocks) -> Result<Self> {
        let (wanted, given) = (
            (base.row_count(), base.column_count()),
            (rows.count(), columns.count()),
        );
        require(wanted == given, || {
            format!(
                "the base matrix has {wanted:?} rows and columns, but there are {given:?} blocks"
            )
        })?;
        Ok(Self {
            base,
            rows,
            columns,
            section: 1,
        })
    }

    /// The same for unknowns that come in runs of `size`, which must each lie in one block.
    pub fn in_sections(self, size: usize) -> Result<Self> {
        require(
            size > 0 && self.columns.sizes().all(|own| own.is_multiple_of(size)),
            || format!("the column blocks are no whole numbers of sections of {size}"),
        )?;
        Ok(Self {
            section: size,
            ..self
        })
    }

    /// The size of the runs of unknowns that are kept whole; 1 if there are none.
    pub fn section(&self) -> usize {
        self.section
    }

    /// The layout for `count` signals whose values alternate, and their measurements.
    pub fn repeated(&self, count: usize) -> Result<Self> {
        Self::new(
            self.base.clone(),
            self.rows.scaled(count)?,
            self.columns.scaled(count)?,
        )?
        .in_sections(self.section * count)
    }

    /// The base matrix.
    pub fn base(&self) -> &BaseMatrix {
        &self.base
    }

    /// The row blocks.
    pub fn rows(&self) -> &Blocks {
        &self.rows
    }

    /// The column blocks.
    pub fn columns(&self) -> &Blocks {
        &self.columns
    }

    /// The number of measurements.
    pub fn m(&self) -> usize {
        self.rows.total()
    }

    /// The number of unknowns.
    pub fn n(&self) -> usize {
        self.columns.total()
    }

    /// δ = m/n.
    pub fn delta(&self) -> f64 {
        self.m() as f64 / self.n() as f64
    }

    /// The measurements that a column block reaches.
    pub fn band(&self, column: usize) -> Range<usize> {
        self.rows.span(self.base.columns()[column].rows())
    }

    /// For each row block that a column block reaches: its index, its place within
    /// [`band`](Self::band), and the variance W_rc/M_r of the entries.
    pub fn band_blocks(
        &self,
        column: usize,
    ) -> impl Iterator<Item = (usize, Range<usize>, f64)> + '_ {
        let start = self.band(column).start;
        self.base.columns()[column]
            .entries()
            .map(move |(row, weight)| {
                let range = self.rows.range(row);
                (
                    row,
                    range.start - start..range.end - start,
                    weight / range.len() as f64,
                )
            })
    }

    /// Σ_c W_rc·N_c/M_r·`variance(c)`: the variance of z in a row block, given that of x.
    pub fn row_variance(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        let terms = self.base.row(row).iter();
        let total: f64 = terms
            .map(|&(c, weight)| weight * self.columns.size(c) as f64 * variance(c))
            .sum();
        total / self.rows.size(row) as f64
    }
}
