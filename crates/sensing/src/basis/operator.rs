use glm_core::Field;
use sc_design::Layout;

use super::{Basis, BasisPlan};
use crate::{Operator, Precision, Products, Result};

/// A matrix, or an iid design's operator, as it acts on a signal's coefficients in a basis.
pub struct InBasis<'a, M: ?Sized> {
    inner: &'a M,
    plan: BasisPlan,
}

impl<'a, M: ?Sized> InBasis<'a, M> {
    /// Wraps a map that takes `n` values of `field`.
    pub fn new(inner: &'a M, basis: Basis, n: usize, field: Field) -> Result<Self> {
        Ok(Self {
            inner,
            plan: basis.plan(n, field)?,
        })
    }

    fn signal(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut signal = coefficients.to_vec();
        self.plan.synthesise(&mut signal);
        signal
    }
}

impl<M: Products> Products for InBasis<'_, M> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.inner.forward(&self.signal(x), z)
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.inner.adjoint(s, r).map(|()| self.plan.analyse(r))
    }
}

impl Operator for InBasis<'_, dyn Operator + '_> {
    fn layout(&self) -> &Layout {
        self.inner.layout()
    }

    fn field(&self) -> Field {
        self.inner.field()
    }

    fn precision(&self) -> Precision {
        self.inner.precision()
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.inner.forward_block(block, &self.signal(x), z)
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        (self.inner.adjoint_block(block, s, r)).map(|()| self.plan.analyse(r))
    }
}
