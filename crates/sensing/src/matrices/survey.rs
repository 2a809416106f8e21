use glm_core::Field;
use glm_core::simd::{dot, sum};
use sc_design::{Coupling, Layout};

use super::band::Band;
use super::norms::{Energies, Spike};
use super::spectrum::{classify, spike};
use super::{Matrix, Products, Spectrum, Storage, require};
use crate::{Error, Gains, Operator, Pass, Precision, Result};

/// A user's matrix with what the solvers need to know of it: its norms, its mean, its band and its
/// spectrum. A well-behaved dense matrix is read twice to find these.
pub struct Survey<'a> {
    matrix: &'a Matrix<'a>,
    layout: Layout,
    /// Those of the matrix as one block.
    gains: Gains,
    band: Option<Band>,
    spectrum: Spectrum,
    entries: Option<f64>,
}

impl<'a> Survey<'a> {
    /// Finds the norms alone, and refuses a matrix that is zero or not finite. It is taken for coherent.
    pub fn of_norms(matrix: &'a Matrix<'a>) -> Result<Self> {
        matrix.check_shape()?;
        let (energies, [m, n]) = (Energies::of(matrix)?, matrix.shape);
        require_adjoint(matrix, sum(&energies.0[1]))?;
        let layout = Coupling::iid().layout(m, n);
        Ok(Self {
            matrix,
            layout: layout.map_err(|error| Error::Invalid(error.to_string()))?,
            gains: energies.gains(None),
            band: None,
            spectrum: Spectrum::Wide,
            entries: None,
        })
    }

    /// Examines the matrix in full.
    pub fn new(matrix: &'a Matrix<'a>) -> Result<Self> {
        let Self {
            layout, mut gains, ..
        } = Self::of_norms(matrix)?;
        let (energies, (band, entries)) = (Energies::from(&gains), Band::find(matrix)?);
        let mut spectrum = match band {
            Some(_) => Spectrum::Gaussian,
            None => classify(matrix, &gains, None)?,
        };
        // Where the mean is what makes some columns long, scaling them down would blur it.
        let unscaled =
            (band.is_none() && has_long_columns(&gains)).then(|| vec![1.0; gains.columns.len()]);
        let scaled = (spectrum == Spectrum::Wide).then(|| gains.columns.clone());
        for columns in unscaled.into_iter().chain(scaled) {
            let Some(spike) = spike(matrix, &gains.rows, &columns)? else {
                continue;
            };
            let rest = energies.without(matrix, &spike)?;
            if is_spread(&spike, &rest) {
                gains = rest.gains(Some(&spike));
                spectrum = classify(matrix, &gains, Some(&spike))?;
                break;
            }
        }
        Ok(Self {
            matrix,
            layout,
            gains,
            band,
            spectrum,
            entries,
        })
    }

    /// The matrix.
    pub fn matrix(&self) -> &'a Matrix<'a> {
        self.matrix
    }

    /// How its singular values lie. A banded matrix is taken to suit GAMP.
    pub fn spectrum(&self) -> Spectrum {
        self.spectrum
    }

    /// The mean number of entries in a column that are not 0, unless the matrix is plainly full or
    /// is not stored.
    pub fn column_entries(&self) -> Option<f64> {
        Some(self.entries? / self.matrix.shape[1] as f64)
    }

    /// The matrix as one block, even if it is banded, and with `equal_rows` if their gains are to be
    /// ignored.
    pub fn as_one_block(&self, equal_rows: bool) -> Self {
        let mut gains = self.gains.clone();
        if equal_rows {
            gains.rows.fill(1.0);
        }
        Self {
            layout: self.layout.clone(),
            gains,
            band: None,
            ..*self
        }
    }

    fn block(&self, block: usize) -> &Matrix<'a> {
        self.band
            .as_ref()
            .map_or(self.matrix, |band| &band.blocks[block])
    }
}

/// Whether every column has more to it than the spike. An intercept does not, and setting the spike
/// aside would lose it.
fn is_spread(spike: &Spike, rest: &Energies) -> bool {
    /// Beside a spike with this many times their energy, the rest is only rounding.
    const SPIKE_ALONE: f64 = 1e11;
    let (total, count) = (sum(&rest.0[1]), spike.right.len() as f64);
    let usual = dot(&spike.right, &spike.right) / total;
    let has_more = |(part, &energy): (&f64, &f64)| {
        part * part <= 50.0 * usual * energy || energy > 0.1 * total / count
    };
    usual < SPIKE_ALONE && spike.right.iter().zip(&rest.0[1]).all(has_more)
}

/// Whether a few columns are far longer than the rest. In a basis, a matrix's mean looks like that.
fn has_long_columns(gains: &Gains) -> bool {
    let mean = sum(&gains.columns) / gains.columns.len() as f64;
    gains.columns.iter().any(|&gain| gain > 16.0 * mean)
}

/// Refuses callbacks that are not each other's adjoint, on which every solver would go astray.
fn require_adjoint(matrix: &Matrix<'_>, energy: f64) -> Result<()> {
    if !matches!(matrix.store, super::Store::Free(_)) {
        return Ok(());
    }
    let x = super::norms::probe(matrix, matrix.shape[1], 0);
    let (mut z, mut r) = (vec![0.0; matrix.shape[0] * matrix.field.width()], x.clone());
    matrix.forward(&x, &mut z)?;
    matrix.adjoint(&z, &mut r)?;
    let (direct, through) = (dot(&z, &z), dot(&x, &r));
    require(
        (direct - through).abs() <= 1e-3 * direct.max(energy),
        || {
            format!(
                "the adjoint does not match the forward product: ‖Ax‖² is {direct:.4e}, but x·Aᴴ(Ax) is {through:.4e}"
            )
        },
    )
}

impl Operator for Survey<'_> {
    fn layout(&self) -> &Layout {
        self.band.as_ref().map_or(&self.layout, |band| &band.layout)
    }

    fn field(&self) -> Field {
        self.matrix.field
    }

    fn precision(&self) -> Precision {
        self.matrix.precision
    }

    fn order(&self) -> Option<&[u32]> {
        self.band.as_ref().map(|band| &band.order[..])
    }

    fn gains(&self) -> Option<&Gains> {
        Some(self.band.as_ref().map_or(&self.gains, |band| &band.gains))
    }

    fn is_read_by_rows(&self) -> bool {
        // A mean needs all of p before any of s.
        self.band.is_none()
            && self.gains.common.is_none()
            && self.matrix.storage() == Some(Storage::Rows)
    }

    fn update_rows(&self, passes: Vec<Pass<'_>>) -> Result<()> {
        self.matrix.rounded_pass(Storage::Rows, passes)
    }

    fn forward_block(&self, block: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.block(block).forward(x, z)
    }

    fn adjoint_block(&self, block: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.block(block).adjoint(s, r)
    }

    fn column(&self, block: usize, index: usize, z: &mut [f64]) -> Result<()> {
        let (matrix, field) = (self.block(block), self.field());
        let copy = matrix.columns(&[index]);
        let (matrix, index) = copy.as_ref().map_or((matrix, index), |copy| (copy, 0));
        let mut unit = vec![0.0; matrix.shape[1] * field.width()];
        unit[index * field.width()] = 1.0;
        matrix.forward(&unit, z)
    }

    fn update_block(&self, block: usize, passes: Vec<Pass<'_>>) -> Result<()> {
        // A mean makes the products far larger than what is left of them.
        match self.gains.common {
            Some(_) => self.block(block).pass(Storage::Columns, passes),
            None => self.block(block).rounded_pass(Storage::Columns, passes),
        }
    }
}
