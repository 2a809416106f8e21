//! The operators of common instruments, each made from one array.

mod plane;

use std::str::FromStr;

use bytemuck::{cast_slice, cast_slice_mut};
use glm_core::{Field, Values};
use ndarray::IxDyn;
use num_complex::Complex64;

use self::plane::Plane;
use crate::error::require;
use crate::{Error, Matrix, Precision, Products, Result, require_memory};

/// What an instrument does to a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstrumentKind {
    /// Keeps the frequencies in a mask, which has frequency 0 in its first corner. The DFT is unitary.
    Fourier,
    /// Multiplies by each of a stack of masks, and takes the unitary DFT.
    Diffraction,
    /// Convolves periodically with a kernel, whose centre is at half of each side, rounded down.
    Blur,
    /// Keeps the pixels in a mask.
    Pixels,
}

impl FromStr for InstrumentKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.trim().to_ascii_lowercase() {
            "fourier" => Ok(Self::Fourier),
            "diffraction" => Ok(Self::Diffraction),
            "blur" => Ok(Self::Blur),
            "pixels" => Ok(Self::Pixels),
            _ => Err(Error::Invalid(format!(
                "unknown operator `{name}`; choose from fourier, diffraction, blur, pixels"
            ))),
        }
    }
}

/// The matrix of an instrument, which is never stored. Its measurements are listed row by row.
pub struct Instrument {
    kind: InstrumentKind,
    shape: [usize; 2],
    field: Field,
    plane: Plane,
    /// The places in a mask.
    kept: Vec<usize>,
    /// The stack of masks, or the kernel's gain at each frequency.
    factors: Vec<Complex64>,
}

/// Whether a mask keeps far more near its middle than near its corners, where the low frequencies are.
fn is_centred(kept: &[usize], [rows, columns]: [usize; 2]) -> bool {
    let near = |centre: [usize; 2]| {
        let is_near = |place: usize, centre: usize, side: usize| {
            (place + side - centre + side / 16) % side <= side / 8
        };
        let places = kept.iter().filter(|&place| {
            is_near(place / columns, centre[0], rows)
                && is_near(place % columns, centre[1], columns)
        });
        places.count()
    };
    near([rows / 2, columns / 2]) > 2 * near([0, 0]) + 20
}

impl Instrument {
    /// The instrument with this mask, stack of masks or kernel, for pictures of `shape`. Masks give
    /// the shape themselves.
    pub fn new(
        kind: InstrumentKind,
        array: Values<'_, IxDyn>,
        shape: Option<[usize; 2]>,
    ) -> Result<Self> {
        use InstrumentKind::{Blur, Diffraction, Fourier, Pixels};
        let given = array.shape();
        let own = match (kind, given) {
            (_, &[rows, columns]) => [rows, columns],
            (Blur, &[columns]) => [1, columns],
            (Diffraction, &[_, rows, columns]) => [rows, columns],
            _ => [0, 0],
        };
        require(!own.contains(&0) && !given.contains(&0), || {
            format!("the operator's array needs rows and columns, but its shape is {given:?}")
        })?;
        require(kind != Blur || shape.is_some(), || {
            "a blur needs the picture's shape".into()
        })?;
        let shape @ [rows, columns] = shape.unwrap_or(own);
        let n = rows.saturating_mul(columns);
        let fits = match kind {
            Blur => own[0] <= rows && own[1] <= columns,
            // A stack of pictures is read with one in each row.
            Diffraction => own == shape || given.len() == 2 && own[1] == n,
            Fourier | Pixels => own == shape,
        };
        require(fits, || {
            format!(
                "the operator's array has the shape {given:?}, which does not suit a picture of {rows}x{columns}"
            )
        })?;
        require_memory(
            64.0 * n as f64,
            || format!("a picture of {rows}x{columns}"),
            "",
        )?;
        let mut factors: Vec<Complex64> = array.complex().iter().copied().collect();
        require(factors.iter().all(|value| value.is_finite()), || {
            "the operator's array has values that are not finite".into()
        })?;
        let Some(&mark) = factors.iter().find(|value| **value != Complex64::ZERO) else {
            return Err(Error::Invalid("the operator's array is all zeros".into()));
        };
        let (plane, mut kept) = (Plane::new(shape), Vec::new());
        if matches!(kind, Fourier | Pixels) {
            kept.extend((0..n).filter(|&place| factors[place] != Complex64::ZERO));
            require(kept.iter().all(|&place| factors[place] == mark), || {
                "a mask holds 0 and one other value, but this has more".into()
            })?;
            require(kind == Pixels || !is_centred(&kept, shape), || {
                "the mask seems to have frequency 0 in its middle; move that to the first corner with ifftshift, in y too".into()
            })?;
            factors = Vec::new();
        } else if kind == Blur {
            let mut gains = vec![Complex64::ZERO; n];
            for (place, weight) in factors.iter().enumerate() {
                let (row, column) = (
                    place / own[1] + rows - own[0] / 2,
                    place % own[1] + columns - own[1] / 2,
                );
                gains[row % rows * columns + column % columns] = weight * (n as f64).sqrt();
            }
            plane.forward(&mut gains);
            factors = gains;
        }
        let field = match kind {
            Fourier | Diffraction => Field::Complex,
            Blur => array.field(),
            Pixels => Field::Real,
        };
        Ok(Self {
            kind,
            shape,
            field,
            plane,
            kept,
            factors,
        })
    }

    /// The rows and columns of its pictures.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The pixels or frequencies that a mask keeps; none for any other instrument.
    pub fn kept(&self) -> &[usize] {
        &self.kept
    }

    /// The instrument as a matrix.
    pub fn matrix(&self) -> Matrix<'_> {
        let size = [
            self.kept.len() + self.factors.len(),
            self.shape[0] * self.shape[1],
        ];
        Matrix::from_products(size, self.field, Precision::Double, self)
    }

    /// Multiplies each frequency of a picture by a function of the kernel's gain there.
    fn convolve(&self, from: &[f64], to: &mut [f64], factor: impl Fn(Complex64) -> Complex64) {
        let mut values: Vec<Complex64> = match self.field {
            Field::Real => from.iter().map(Complex64::from).collect(),
            Field::Complex => cast_slice(from).to_vec(),
        };
        self.plane.forward(&mut values);
        values
            .iter_mut()
            .zip(&self.factors)
            .for_each(|(value, &gain)| *value *= factor(gain));
        self.plane.inverse(&mut values);
        match self.field {
            Field::Real => to
                .iter_mut()
                .zip(values)
                .for_each(|(to, value)| *to = value.re),
            Field::Complex => to.copy_from_slice(cast_slice(&values)),
        }
    }

    fn pick<T: Copy>(&self, all: &[T], kept: &mut [T]) {
        kept.iter_mut()
            .zip(&self.kept)
            .for_each(|(kept, &place)| *kept = all[place]);
    }

    fn place<T: Copy + Default>(&self, kept: &[T], all: &mut [T]) {
        all.fill(T::default());
        kept.iter()
            .zip(&self.kept)
            .for_each(|(kept, &place)| all[place] = *kept);
    }
}

impl Products for &Instrument {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        match self.kind {
            InstrumentKind::Pixels => self.pick(x, z),
            InstrumentKind::Blur => self.convolve(x, z, |gain| gain),
            InstrumentKind::Fourier => {
                let mut all = cast_slice(x).to_vec();
                self.plane.forward(&mut all);
                self.pick(&all, cast_slice_mut(z));
            }
            InstrumentKind::Diffraction => {
                let (x, z): (&[Complex64], &mut [Complex64]) = (cast_slice(x), cast_slice_mut(z));
                for (z, mask) in z.chunks_mut(x.len()).zip(self.factors.chunks(x.len())) {
                    z.iter_mut()
                        .zip(x.iter().zip(mask))
                        .for_each(|(z, (x, mask))| *z = x * mask);
                    self.plane.forward(z);
                }
            }
        }
        Ok(())
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        match self.kind {
            InstrumentKind::Pixels => self.place(s, r),
            InstrumentKind::Blur => self.convolve(s, r, |gain| gain.conj()),
            InstrumentKind::Fourier => {
                self.place::<Complex64>(cast_slice(s), cast_slice_mut(r));
                self.plane.inverse(cast_slice_mut(r));
            }
            InstrumentKind::Diffraction => {
                let (s, r): (&[Complex64], &mut [Complex64]) = (cast_slice(s), cast_slice_mut(r));
                r.fill(Complex64::ZERO);
                for (s, mask) in s.chunks(r.len()).zip(self.factors.chunks(r.len())) {
                    let mut wave = s.to_vec();
                    self.plane.inverse(&mut wave);
                    r.iter_mut()
                        .zip(wave.iter().zip(mask))
                        .for_each(|(r, (wave, mask))| *r += wave * mask.conj());
                }
            }
        }
        Ok(())
    }

    // AᴴA of the others has so few distinct eigenvalues that conjugate gradients are exact at once.
    fn ridge_inverse(&self, ridge: f64, r: &[f64]) -> Option<Vec<f64>> {
        (self.kind == InstrumentKind::Blur && ridge > 0.0).then(|| {
            let mut x = vec![0.0; r.len()];
            self.convolve(r, &mut x, |gain| (gain.norm_sqr() + ridge).recip().into());
            x
        })
    }
}
