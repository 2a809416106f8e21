use std::borrow::Cow;

use sensing::{BasisPlan, Design, Operator, Precision};

use crate::Result;

/// The products of the matrix that [`export`](crate::export) gives, without that matrix.
pub struct DesignMap {
    operator: Box<dyn Operator>,
    basis: Option<BasisPlan>,
}

impl DesignMap {
    /// Draws the design once, for any number of products.
    pub fn new(design: &Design) -> Result<Self> {
        let plan = |basis: sensing::Basis| basis.plan(design.layout.n(), design.ensemble.field());
        Ok(Self {
            operator: design.operator(Precision::Double)?,
            basis: design.basis.map(plan).transpose()?,
        })
    }

    /// The operator beneath, which acts on coefficients if the design has a basis.
    pub fn operator(&self) -> &dyn Operator {
        &*self.operator
    }

    /// z = Ax.
    pub fn forward(&self, x: &[f64]) -> Result<Vec<f64>> {
        let (mut x, length) = (
            Cow::Borrowed(x),
            self.operator.layout().n() * self.operator.field().width(),
        );
        // A signal of the wrong length is left for the operator to refuse.
        if let Some(basis) = self.basis.as_ref().filter(|_| x.len() == length) {
            basis.analyse(x.to_mut());
        }
        Ok(self.operator.forward(&x)?)
    }

    /// r = Aᴴs.
    pub fn adjoint(&self, s: &[f64]) -> Result<Vec<f64>> {
        let mut r = self.operator.adjoint(s)?;
        if let Some(basis) = &self.basis {
            basis.synthesise(&mut r);
        }
        Ok(r)
    }
}
