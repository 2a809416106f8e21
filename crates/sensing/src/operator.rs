use std::borrow::Cow;

use glm_core::Field;
use rayon::prelude::*;
use sc_design::Layout;

use crate::{Error, Pass, Precision, Result, require_memory};

/// The least number of values that is worth moving on another thread.
const SHARE: usize = 1 << 16;

/// What sets the rows and columns of a user's matrix apart from those of a design.
///
/// Entry (i, j) has `rows[i]`·`columns[j]` times the variance that the layout gives it.
#[derive(Clone, Debug)]
pub struct Gains {
    /// One for each row. Their mean is 1 in each row block.
    pub rows: Vec<f64>,
    /// The squared norm of each column, in block order.
    pub columns: Vec<f64>,
    /// Where the entries have a mean, an error in x moves a whole row block along this vector.
    /// Its squares are in the units of `rows`.
    pub common: Option<Vec<f64>>,
    /// Each column's share of that mean's energy; empty if the shares follow the gains.
    pub common_shares: Vec<f64>,
}

/// A banded sensing matrix A, applied one column block at a time.
///
/// The block methods take the unknowns of one column block and the measurements of its
/// [band](Layout::band). The methods of `dyn Operator` take whole vectors in the user's order.
pub trait Operator: Send + Sync {
    /// The blocks, and the variance of the entries in each.
    fn layout(&self) -> &Layout;

    /// Sets z = A_c·x for column block c.
    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()>;

    /// Sets r = A_cᴴ·s for column block c.
    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()>;

    /// Whether the entries are real or complex.
    fn field(&self) -> Field {
        Field::Real
    }

    /// The arithmetic of the products.
    fn precision(&self) -> Precision {
        Precision::Double
    }

    /// The user's index of each unknown, listed block by block; `None` if they are in order.
    fn order(&self) -> Option<&[u32]> {
        None
    }

    /// How the entries' variances differ from the layout's, if they do.
    fn gains(&self) -> Option<&Gains> {
        None
    }

    /// Whether this is one block that [`update_rows`](Self::update_rows) reads once, and
    /// [`update_block`](Self::update_block) twice.
    fn is_read_by_rows(&self) -> bool {
        false
    }

    /// [`update_block`](Self::update_block) for the adjoint of an operator with one block.
    fn update_rows(&self, passes: Vec<Pass<'_>>) -> Result<()> {
        passes.into_par_iter().try_for_each(|pass| {
            pass.in_turn(
                |x, z| self.forward_block(0, x, z),
                |s, r| self.adjoint_block(0, s, r),
            )
        })
    }

    /// For each pass: sets its tile's input to A_cᴴ times its vector, applies its update, and sets
    /// its total to A_c times the output.
    ///
    /// A stored matrix does all of that while each part of it is in cache.
    fn update_block(&self, block: usize, passes: Vec<Pass<'_>>) -> Result<()> {
        passes.into_par_iter().try_for_each(|pass| {
            pass.in_turn(
                |s, r| self.adjoint_block(block, s, r),
                |x, z| self.forward_block(block, x, z),
            )
        })
    }

    /// Writes the band of column `index` of a column block to `z`.
    fn column(&self, block: usize, index: usize, z: &mut [f64]) -> Result<()> {
        let width = self.field().width();
        let mut unit = vec![0.0; self.layout().columns().size(block) * width];
        unit[index * width] = 1.0;
        self.forward_block(block, &unit, z)
    }
}

impl dyn Operator + '_ {
    /// z = Ax.
    pub fn forward(&self, x: &[f64]) -> Result<Vec<f64>> {
        let (layout, field) = (self.layout(), self.field());
        require_length("the signal", x, field, layout.n(), "unknowns")?;
        let x = self.to_block_order(x, field);
        let mut z = vec![0.0; layout.m() * field.width()];
        if layout.columns().count() == 1 && layout.band(0).len() == layout.m() {
            return self.forward_block(0, &x, &mut z).map(|()| z);
        }
        let blocks: Vec<usize> = (0..layout.columns().count()).collect();
        // A few blocks at a time, as all their bands together are ω times the size of z.
        for blocks in blocks.chunks(4 * rayon::current_num_threads()) {
            let products = blocks.par_iter().map(|&block| {
                let mut part = vec![0.0; layout.band(block).len() * field.width()];
                self.forward_block(
                    block,
                    &x[field.span(layout.columns().range(block))],
                    &mut part,
                )?;
                Ok((block, part))
            });
            for (block, part) in products.collect::<Result<Vec<_>>>()? {
                let band = &mut z[field.span(layout.band(block))];
                band.iter_mut().zip(part).for_each(|(z, part)| *z += part);
            }
        }
        Ok(z)
    }

    /// r = Aᴴs.
    pub fn adjoint(&self, s: &[f64]) -> Result<Vec<f64>> {
        let (layout, field) = (self.layout(), self.field());
        require_length("the vector", s, field, layout.m(), "measurements")?;
        let parts = (0..layout.columns().count()).into_par_iter().map(|block| {
            let mut part = vec![0.0; layout.columns().size(block) * field.width()];
            self.adjoint_block(block, &s[field.span(layout.band(block))], &mut part)?;
            Ok(part)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(self.to_user_order(parts.iter().map(Vec::as_slice), field))
    }

    /// The whole m × n matrix, column by column in the user's order.
    pub fn to_columns(&self) -> Result<Vec<f64>> {
        let (layout, field) = (self.layout(), self.field());
        let (m, n) = (layout.m(), layout.n());
        let bytes = (m * field.width()) as f64 * n as f64 * 8.0;
        require_memory(bytes, || format!("the whole {m} × {n} matrix"), "")?;
        let places = (0..layout.columns().count())
            .flat_map(|block| (0..layout.columns().size(block)).map(move |index| (block, index)));
        let mut sources = vec![(0, 0); n];
        for (position, place) in places.enumerate() {
            sources[self
                .order()
                .map_or(position, |order| order[position] as usize)] = place;
        }
        let mut matrix = vec![0.0; m * n * field.width()];
        (matrix.par_chunks_mut(m * field.width()).zip(sources)).try_for_each(
            |(column, (block, index))| {
                self.column(block, index, &mut column[field.span(layout.band(block))])
            },
        )?;
        Ok(matrix)
    }

    /// One value for each unknown, moved from the user's order into block order.
    pub fn to_block_order<'a>(&self, values: &'a [f64], field: Field) -> Cow<'a, [f64]> {
        match (self.order(), field) {
            (None, _) => Cow::Borrowed(values),
            (Some(order), Field::Real) => {
                let indices = order.par_iter().with_min_len(SHARE);
                indices.map(|&index| values[index as usize]).collect()
            }
            (Some(order), Field::Complex) => order
                .iter()
                .flat_map(|&index| values.as_chunks::<2>().0[index as usize])
                .collect(),
        }
    }

    /// The values of each column block, joined in the user's order.
    pub fn to_user_order<'a>(
        &self,
        blocks: impl Iterator<Item = &'a [f64]>,
        field: Field,
    ) -> Vec<f64> {
        let Some(order) = self.order() else {
            return blocks.collect::<Vec<_>>().concat();
        };
        let mut values = vec![0.0; order.len() * field.width()];
        for (block, part) in blocks.enumerate() {
            let indices = order[self.layout().columns().range(block)]
                .iter()
                .map(|&index| index as usize);
            match field {
                Field::Real => indices
                    .zip(part)
                    .for_each(|(index, &value)| values[index] = value),
                Field::Complex => (indices.zip(part.as_chunks::<2>().0))
                    .for_each(|(index, &value)| values.as_chunks_mut().0[index] = value),
            }
        }
        values
    }
}

fn require_length(
    what: &'static str,
    numbers: &[f64],
    field: Field,
    wanted: usize,
    unit: &'static str,
) -> Result<()> {
    let given = numbers.len() / field.width();
    (numbers.len() == wanted * field.width())
        .then_some(())
        .ok_or(Error::Length {
            what,
            given,
            wanted,
            unit,
        })
}
