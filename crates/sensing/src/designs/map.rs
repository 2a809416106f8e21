//! Drawing a design's matrix.

use std::borrow::Cow;

use glm_core::Values;

use super::dense::{Dense, Sampler};
use super::fast::{Dct, Fast, Fourier, Hadamard};
use super::frequencies::Frequencies;
use crate::kernels::real::Real;
use crate::{
    BasisPlan, Design, Ensemble, Matrix, Operator, Pools, Precision, Products, Result,
    require_memory,
};

impl Design {
    /// Refuses a design that cannot be solved in this machine's memory, and otherwise tells how
    /// many can be solved at once.
    pub fn require_memory(&self) -> Result<usize> {
        if self.ensemble.has_pools() {
            self.check()?;
        }
        let layout = &self.layout;
        let (m, n, width) = (layout.m(), layout.n(), self.ensemble.field().width() as f64);
        let bands = (0..layout.columns().count()).map(|block| layout.band(block).len() as f64);
        let (stored, advice) = match self.ensemble {
            Ensemble::Gaussian | Ensemble::Rademacher | Ensemble::ComplexGaussian => (
                (bands.clone().zip(layout.columns().sizes()))
                    .map(|(rows, columns)| rows * width * columns as f64)
                    .sum(),
                "; the `hadamard`, `dct` and `fourier` ensembles store no matrix",
            ),
            Ensemble::Pooling => (8.0 * Pools::gain(layout) * n as f64, ""),
            Ensemble::Plan { splits } => (48.0 * f64::from(splits) * n as f64, ""),
            Ensemble::Picture => (48.0 * n as f64, ""),
            Ensemble::Dct | Ensemble::Hadamard | Ensemble::Fourier => {
                (5.0 * bands.clone().sum::<f64>(), "")
            }
        };
        // The solver keeps a number for each row of each band, and a few vectors of each length.
        let solving = 8.0 * bands.sum::<f64>() + 80.0 * n as f64 + 48.0 * m as f64;
        let what = || format!("a {m} × {n} `{}` design", self.ensemble);
        require_memory((stored + solving) * width, what, advice)
    }

    /// Refuses a design whose ensemble does not suit its layout or its basis.
    pub fn check(&self) -> Result<()> {
        crate::error::require(
            self.layout.base().has_equal_powers() || !self.ensemble.has_pools(),
            || "pools take no allocation of power".into(),
        )?;
        match self.ensemble {
            Ensemble::Picture => Frequencies::shape_of(self).map(drop),
            Ensemble::Plan { splits } => super::plans::check(&self.layout, splits.into()),
            _ => Ok(()),
        }
    }

    /// Draws the matrix.
    pub fn operator(&self, precision: Precision) -> Result<Box<dyn Operator>> {
        self.require_memory()?;
        match precision {
            Precision::Single => self.operator_in::<f32>(),
            Precision::Double => self.operator_in::<f64>(),
        }
    }

    fn operator_in<T: Real>(&self) -> Result<Box<dyn Operator>> {
        Ok(match self.ensemble {
            Ensemble::Gaussian | Ensemble::ComplexGaussian => {
                Box::new(Dense::<T>::draw(self, Sampler::Gaussian)?)
            }
            Ensemble::Rademacher => Box::new(Dense::<T>::draw(self, Sampler::Rademacher)?),
            Ensemble::Dct => Box::new(Fast::<T, Dct<T>>::draw(self)),
            Ensemble::Hadamard => Box::new(Fast::<T, Hadamard<T>>::draw(self)),
            Ensemble::Fourier => Box::new(Fast::<T, Fourier<T>>::draw(self)),
            Ensemble::Pooling | Ensemble::Plan { .. } => Box::new(Pools::draw(self)),
            Ensemble::Picture => Box::new(Frequencies::draw(self)?),
        })
    }
}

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
        let (n, field) = (design.layout.n(), design.ensemble.field());
        Ok(Self {
            drawn: match design.ensemble {
                ensemble if ensemble.has_pools() => design
                    .require_memory()
                    .map(|_| Drawn::Pools(Pools::draw(&design)))?,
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

    /// The matrix as it acts on the signal itself.
    pub fn matrix(&self) -> Matrix<'_> {
        let (layout, operator) = (&self.design.layout, self.operator());
        Matrix::from_products(
            [layout.m(), layout.n()],
            operator.field(),
            operator.precision(),
            self,
        )
    }

    /// z = Ax.
    pub fn forward<'a>(&self, x: impl Into<Values<'a>>) -> Result<Values<'static>> {
        let (x, field) = (x.into(), self.operator().field());
        Ok(Values::vector(
            field,
            self.product(x.numbers_in(field, "the signal")?)?,
        ))
    }

    /// r = Aᴴs.
    pub fn adjoint<'a>(&self, s: impl Into<Values<'a>>) -> Result<Values<'static>> {
        let (s, field) = (s.into(), self.operator().field());
        Ok(Values::vector(
            field,
            self.adjoint_product(&s.numbers_in(field, "the vector")?)?,
        ))
    }

    fn product(&self, mut x: Cow<'_, [f64]>) -> Result<Vec<f64>> {
        // A signal of the wrong length is left for the operator to refuse.
        let is_whole = x.len() == self.design.layout.n() * self.operator().field().width();
        self.basis
            .iter()
            .filter(|_| is_whole)
            .for_each(|basis| basis.analyse(x.to_mut()));
        self.operator().forward(&x)
    }

    fn adjoint_product(&self, s: &[f64]) -> Result<Vec<f64>> {
        let mut r = self.operator().adjoint(s)?;
        self.basis.iter().for_each(|basis| basis.synthesise(&mut r));
        Ok(r)
    }
}

impl Products for &DesignMap {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.product(x.into())
            .map(|product| z.copy_from_slice(&product))
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.adjoint_product(s)
            .map(|product| r.copy_from_slice(&product))
    }
}
