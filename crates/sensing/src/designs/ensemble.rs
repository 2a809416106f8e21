use std::fmt;
use std::str::FromStr;

use glm_core::Field;

use crate::{Error, Result};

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
    /// Sparse 0/1 pools for group testing, whose measurements are counts. See [`Pools`](crate::Pools).
    Pooling,
    /// A picture's lowest frequencies, and mixtures of the next. Its entries are not alike, so it has no theory.
    Picture,
}

impl Ensemble {
    /// Every ensemble that takes any layout, which is all but [`Picture`](Self::Picture).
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
            _ => Err(Error::Invalid(format!(
                "the `{self}` ensemble is {}, but the signal is {field}; `{}` takes such a signal",
                self.field(),
                Self::default_for(field)
            ))),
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
            Self::Picture => "picture",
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
            .chain([Self::Picture])
            .find(named)
            .ok_or_else(|| {
                let all = Self::ALL.map(Self::name).join(", ");
                Error::Invalid(format!(
                    "unknown ensemble `{name}`; choose from {all}, picture"
                ))
            })
    }
}
