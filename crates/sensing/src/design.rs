use std::fmt;
use std::str::FromStr;

use glm_core::Field;
use sc_design::Layout;

use crate::dense::{Dense, Sampler};
use crate::fast::{Dct, Fast, Fourier, Hadamard};
use crate::real::Real;
use crate::stream::{Purpose, Stream};
use crate::{Error, Operator, Pools, Precision, Result, require_memory};

/// The law of a design's blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ensemble {
    /// Independent Gaussian entries, on 255 levels. The band is stored at one byte an entry.
    Gaussian,
    /// Independent random signs, stored likewise.
    Rademacher,
    /// Cosine transforms with a Gaussian matrix's singular values. No matrix is stored.
    Dct,
    /// The same with Hadamard transforms, which is the fastest.
    #[default]
    Hadamard,
    /// The same with Fourier transforms, for complex signals.
    Fourier,
    /// Independent circular Gaussian entries, for complex signals. The band takes four bytes an entry.
    ComplexGaussian,
    /// Sparse 0/1 pools for group testing, whose measurements are counts. See [`Pools`].
    Pooling,
}

impl Ensemble {
    /// Every ensemble.
    pub const ALL: [Self; 7] = [
        Self::Gaussian,
        Self::Rademacher,
        Self::Dct,
        Self::Hadamard,
        Self::Fourier,
        Self::ComplexGaussian,
        Self::Pooling,
    ];

    /// Whether the entries are real or complex.
    pub const fn field(self) -> Field {
        match self {
            Self::Fourier | Self::ComplexGaussian => Field::Complex,
            _ => Field::Real,
        }
    }

    /// The fastest ensemble for signals of `field`.
    pub const fn default_for(field: Field) -> Self {
        match field {
            Field::Real => Self::Hadamard,
            Field::Complex => Self::Fourier,
        }
    }

    /// The ensemble of this name for signals of `field`.
    pub fn in_field(self, field: Field) -> Result<Self> {
        match (self, field) {
            (Self::Gaussian, Field::Complex) => Ok(Self::ComplexGaussian),
            _ if self.field() == field => Ok(self),
            _ => Err(Error::WrongField(self, field)),
        }
    }

    /// The name used on the command line and in design files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Rademacher => "rademacher",
            Self::Dct => "dct",
            Self::Hadamard => "hadamard",
            Self::Fourier => "fourier",
            Self::ComplexGaussian => "complex-gaussian",
            Self::Pooling => "pooling",
        }
    }
}

impl fmt::Display for Ensemble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Ensemble {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = |ensemble: &Self| ensemble.name().eq_ignore_ascii_case(name.trim());
        Self::ALL
            .into_iter()
            .find(named)
            .ok_or_else(|| Error::UnknownEnsemble(name.to_owned()))
    }
}

/// Everything that defines one sensing matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The base matrix and the block sizes.
    pub layout: Layout,
    /// The law of the blocks.
    pub ensemble: Ensemble,
    /// The seed of every random choice.
    pub seed: u64,
    /// The basis whose coefficients are measured in place of the signal itself. The
    /// [`operator`](Self::operator) acts on those coefficients.
    pub basis: Option<crate::Basis>,
}

impl Design {
    /// Refuses a design that cannot be solved in this machine's memory, and otherwise tells how
    /// many can be solved at once.
    pub fn require_memory(&self) -> Result<usize> {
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
            Ensemble::Dct | Ensemble::Hadamard | Ensemble::Fourier => {
                (5.0 * bands.clone().sum::<f64>(), "")
            }
        };
        // The solver keeps a number for each row of each band, and a few vectors of each length.
        let solving = 8.0 * bands.sum::<f64>() + 80.0 * n as f64 + 48.0 * m as f64;
        let what = || format!("a {m} × {n} `{}` design", self.ensemble);
        require_memory((stored + solving) * width, what, advice)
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
            Ensemble::Pooling => Box::new(Pools::draw(self)),
        })
    }

    /// Deals the unknowns to the column blocks at random, since a real signal differs from one
    /// part to the next.
    pub(crate) fn column_order(&self) -> Option<Vec<u32>> {
        let n = self.layout.n();
        (self.layout.columns().count() > 1)
            .then(|| Stream::new(self.seed, Purpose::ColumnOrder, 0).choose(n, n))
    }
}
