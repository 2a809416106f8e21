use std::fmt;
use std::str::FromStr;

use glm_core::{Field, Spec};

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
    /// Pools that a lab can pipette: each item is split this many ways, among pools of even size that overlap little.
    Plan {
        /// The pools that each item joins.
        splits: u8,
    },
}

impl Ensemble {
    /// Every ensemble that takes any layout, which is all but [`Picture`](Self::Picture) and [`Plan`](Self::Plan).
    pub const ALL: [Self; 7] = [
        Self::Gaussian,
        Self::Rademacher,
        Self::Dct,
        Self::Hadamard,
        Self::Fourier,
        Self::ComplexGaussian,
        Self::Pooling,
    ];

    /// The most splits of a [`Plan`](Self::Plan).
    pub const MAX_SPLITS: usize = 32;

    /// The plan with this many splits.
    pub fn plan(splits: f64) -> Result<Self> {
        match splits.fract() == 0.0 && (1.0..=Self::MAX_SPLITS as f64).contains(&splits) {
            true => Ok(Self::Plan {
                splits: splits as u8,
            }),
            false => Err(Error::Invalid(format!(
                "an item is split from 1 to {} ways, not {splits}",
                Self::MAX_SPLITS
            ))),
        }
    }

    /// Whether the matrix puts items into pools.
    pub const fn has_pools(self) -> bool {
        matches!(self, Self::Pooling | Self::Plan { .. })
    }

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
            Self::Plan { .. } => "plan",
        }
    }
}

impl fmt::Display for Ensemble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan { splits } => write!(f, "plan:splits={splits}"),
            _ => f.write_str(self.name()),
        }
    }
}

impl FromStr for Ensemble {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(spec) = name
            .parse::<Spec>()
            .ok()
            .filter(|spec| spec.name() == "plan")
        {
            spec.allow(&["splits"])?;
            return Self::plan(spec.number("splits")?);
        }
        let named = |ensemble: &Self| ensemble.name().eq_ignore_ascii_case(name.trim());
        Self::ALL
            .into_iter()
            .chain([Self::Picture])
            .find(named)
            .ok_or_else(|| {
                let all = Self::ALL.map(Self::name).join(", ");
                Error::Invalid(format!(
                    "unknown ensemble `{name}`; choose from {all}, picture, plan:splits=D"
                ))
            })
    }
}
