//! Knowledge of a whole picture, in the form of a denoiser.

mod groups;
mod patches;
mod variation;

use std::sync::Arc;

pub use self::variation::Variation;
use crate::entry::Entry;
use crate::{Denoiser, Error, Field, Granularity, Level, Result, Spec};

pub(crate) const ENTRIES: &[Entry<dyn Denoiser>] = &[
    Entry {
        example: "picture:min=0,max=1",
        make: |spec| {
            let (min, max) = (
                spec.number_or("min", f64::NEG_INFINITY)?,
                spec.number_or("max", f64::INFINITY)?,
            );
            Ok(Arc::new(Whole(Picture::between(min, max)?)))
        },
    },
    Entry {
        example: "complex-picture",
        make: |_| Ok(Arc::new(Whole(Picture::of(Field::Complex)))),
    },
];

/// How a picture's numbers lie: row by row, with each pixel's colours together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Canvas {
    /// Rows and columns.
    pub shape: [usize; 2],
    /// 1, or 3 for red, green and blue.
    pub colours: usize,
    /// Whether each colour of a pixel is real or complex.
    pub field: Field,
}

impl Canvas {
    /// The numbers in one pixel.
    pub fn depth(self) -> usize {
        self.colours * self.field.width()
    }

    /// The numbers in the picture.
    pub fn numbers(self) -> usize {
        self.shape[0] * self.shape[1] * self.depth()
    }
}

/// A picture with white Gaussian noise.
#[derive(Clone, Copy)]
pub struct Noisy<'a> {
    /// The layout of `values` and of `guide`.
    pub canvas: Canvas,
    /// The picture.
    pub values: &'a [f64],
    /// σ, the noise's deviation in each number.
    pub deviation: f64,
    /// A cleaner version, which a denoiser may learn from.
    pub guide: &'a [f64],
    /// Counts the calls, so that a denoiser can move its grid about.
    pub round: usize,
}

/// A g_in that sees the whole signal in its shape, and gives no derivative. [`Whole`] makes it a prior.
pub trait PictureDenoiser: std::fmt::Debug + Send + Sync {
    /// The picture without its noise.
    fn clean(&self, noisy: Noisy<'_>) -> Result<Vec<f64>>;

    /// The least and the greatest value of a real picture.
    fn bounds(&self) -> [f64; 2] {
        [f64::NEG_INFINITY, f64::INFINITY]
    }

    /// Whether it takes real or complex pictures; `None` if it takes either.
    fn field(&self) -> Option<Field> {
        None
    }

    /// The name and every parameter, if it has a name.
    fn spec(&self) -> Option<Spec> {
        None
    }
}

/// A [`PictureDenoiser`] in the place of a prior.
#[derive(Debug)]
pub struct Whole<T>(pub T);

impl<T: PictureDenoiser> Denoiser for Whole<T> {
    fn denoise(&self, _: &[f64], _: Level<'_>, _: &mut [f64], _: &mut [f64]) -> Result<()> {
        Err(Error::Parameter(
            "a picture's denoiser has no theory, so only `solve` takes it".into(),
        ))
    }

    fn granularity(&self) -> Granularity {
        Granularity::Whole
    }

    fn spec(&self) -> Option<Spec> {
        self.0.spec()
    }

    fn field(&self) -> Option<Field> {
        self.0.field()
    }

    fn picture(&self) -> Option<&dyn PictureDenoiser> {
        Some(&self.0)
    }
}

/// A natural picture: each small patch is nearly a combination of similar patches near it.
#[derive(Clone, Copy, Debug)]
pub struct Picture {
    field: Field,
    bounds: [f64; 2],
}

impl Picture {
    /// A picture with any values.
    pub fn of(field: Field) -> Self {
        Self {
            field,
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
        }
    }

    /// A real picture with values from `min` to `max`, which may be infinite.
    pub fn between(min: f64, max: f64) -> Result<Self> {
        match min < max {
            true => Ok(Self {
                field: Field::Real,
                bounds: [min, max],
            }),
            false => Err(Error::Parameter(format!(
                "min must be below max, but they are {min} and {max}"
            ))),
        }
    }
}

impl PictureDenoiser for Picture {
    fn clean(&self, noisy: Noisy<'_>) -> Result<Vec<f64>> {
        Ok(patches::clean(noisy))
    }

    fn bounds(&self) -> [f64; 2] {
        self.bounds
    }

    fn field(&self) -> Option<Field> {
        Some(self.field)
    }

    fn spec(&self) -> Option<Spec> {
        let name = if self.field == Field::Real {
            "picture"
        } else {
            "complex-picture"
        };
        let bounds = ["min", "max"]
            .into_iter()
            .zip(self.bounds)
            .filter(|bound| bound.1.is_finite());
        Some(bounds.fold(Spec::named(name), |spec, (key, value)| {
            spec.with(key, value)
        }))
    }
}
