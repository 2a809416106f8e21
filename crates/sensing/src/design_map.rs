use glm_core::Values;

use crate::{BasisPlan, Design, Ensemble, Operator, Pools, Precision, Result};

enum Drawn {
    Pools(Pools),
    Other(Box<dyn Operator>),
}

/// A design's matrix, drawn once for any number of products and solves.
pub struct DesignMap {
    design: Design,
    drawn: Drawn,
    basis: Option<BasisPlan>,
}

impl DesignMap {
    /// Draws the design, for products in this arithmetic.
    pub fn new(design: Design, precision: Precision) -> Result<Self> {
        design.require_memory()?;
        let (n, field) = (design.layout.n(), design.ensemble.field());
        Ok(Self {
            drawn: match design.ensemble {
                Ensemble::Pooling => Drawn::Pools(Pools::draw(&design)),
                _ => Drawn::Other(design.operator(precision)?),
            },
            basis: design.basis.map(|basis| basis.plan(n, field)).transpose()?,
            design,
        })
    }

    /// The design.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The kernels beneath, which act on coefficients if the design has a basis.
    pub fn operator(&self) -> &dyn Operator {
        match &self.drawn {
            Drawn::Pools(pools) => pools,
            Drawn::Other(operator) => &**operator,
        }
    }

    /// The pooling plan, if this is one.
    pub fn pools(&self) -> Option<&Pools> {
        match &self.drawn {
            Drawn::Pools(pools) => Some(pools),
            Drawn::Other(_) => None,
        }
    }

    /// z = Ax.
    pub fn forward<'a>(&self, x: impl Into<Values<'a>>) -> Result<Values<'static>> {
        let (x, field) = (x.into(), self.operator().field());
        let mut numbers = x.numbers_in(field, "the signal")?;
        // A signal of the wrong length is left for the operator to refuse.
        if let Some(basis) = (self.basis.as_ref()).filter(|_| x.shape() == [self.design.layout.n()])
        {
            basis.analyse(numbers.to_mut());
        }
        Ok(Values::vector(field, self.operator().forward(&numbers)?))
    }

    /// r = Aᴴs.
    pub fn adjoint<'a>(&self, s: impl Into<Values<'a>>) -> Result<Values<'static>> {
        let (s, field) = (s.into(), self.operator().field());
        let mut r = self
            .operator()
            .adjoint(&s.numbers_in(field, "the vector")?)?;
        self.basis.iter().for_each(|basis| basis.synthesise(&mut r));
        Ok(Values::vector(field, r))
    }
}
