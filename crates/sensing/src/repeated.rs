//! One design on several signals at once.

use glm_core::Field;
use sc_design::Layout;

use crate::{Operator, Precision, Result};

/// Applies `map` to each of `count` vectors whose values alternate.
pub(crate) fn for_each_part(
    (field, count): (Field, usize),
    vector: &[f64],
    products: &mut [f64],
    map: impl Fn(&[f64], &mut [f64]) -> Result<()>,
) -> Result<()> {
    let (width, mut part) = (field.width(), vec![0.0; products.len() / count]);
    for index in 0..count {
        let own = vector.chunks(width).skip(index).step_by(count);
        map(&own.flatten().copied().collect::<Vec<_>>(), &mut part)?;
        let places = products.chunks_mut(width).skip(index).step_by(count);
        places
            .flatten()
            .zip(&part)
            .for_each(|(product, part)| *product = *part);
    }
    Ok(())
}

/// A design's operator as it acts on the rows of a table of signals.
pub struct Repeated<'a> {
    inner: &'a dyn Operator,
    count: usize,
    layout: Layout,
    order: Option<Vec<u32>>,
}

impl<'a> Repeated<'a> {
    /// The operator for `count` signals.
    pub fn new(inner: &'a dyn Operator, count: usize) -> Result<Self> {
        let layout = inner
            .layout()
            .repeated(count)
            .map_err(|cause| crate::Error::Invalid(cause.to_string()))?;
        let row = |&index: &u32| (0..count as u32).map(move |column| index * count as u32 + column);
        Ok(Self {
            inner,
            count,
            layout,
            order: inner
                .order()
                .map(|order| order.iter().flat_map(row).collect()),
        })
    }
}

impl Operator for Repeated<'_> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn field(&self) -> Field {
        self.inner.field()
    }

    fn precision(&self) -> Precision {
        self.inner.precision()
    }

    fn order(&self) -> Option<&[u32]> {
        self.order.as_deref()
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        for_each_part((self.field(), self.count), x, z, |x, z| {
            self.inner.forward_block(block, x, z)
        })
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        for_each_part((self.field(), self.count), s, r, |s, r| {
            self.inner.adjoint_block(block, s, r)
        })
    }
}
