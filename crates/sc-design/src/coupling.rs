use std::str::FromStr;

use glm_core::Spec;
use ndarray::{Array1, ArrayView1, AsArray};

use crate::error::{Error, Result, require};
use crate::{BaseMatrix, Blocks, Layout};

/// A design at no particular size: a base matrix, and the shares M_r/m and N_c/n of its blocks.
///
/// It parses from `iid`, `band:omega=6,lambda=40`, `band:omega=6,lambda=40,taper=0.3` and
/// `allocated:lambda=32,taper=0.92,flat=0.3`.
#[derive(Clone, Debug, PartialEq)]
pub struct Coupling {
    base: BaseMatrix,
    row_shares: Array1<f64>,
    column_shares: Array1<f64>,
    section: usize,
}

impl Coupling {
    /// The iid design.
    pub fn iid() -> Self {
        BaseMatrix::iid().into()
    }

    /// A design whose blocks have these relative sizes.
    pub fn new<'a>(
        base: BaseMatrix,
        row_sizes: impl AsArray<'a, f64>,
        column_sizes: impl AsArray<'a, f64>,
    ) -> Result<Self> {
        let shares = |kind: &str, sizes: ArrayView1<'_, f64>, count: usize| {
            let total: f64 = sizes.iter().sum();
            let valid = total.is_finite() && sizes.iter().all(|&size| size > 0.0);
            require(sizes.len() == count && valid, || {
                format!("the base matrix needs {count} positive {kind} block sizes")
            })?;
            Ok::<_, Error>(&sizes / total)
        };
        Ok(Self {
            row_shares: shares("row", row_sizes.into(), base.row_count())?,
            column_shares: shares("column", column_sizes.into(), base.column_count())?,
            base,
            section: 1,
        })
    }

    /// The design that keeps each run of `size` unknowns whole, in one block.
    pub fn in_sections(self, size: usize) -> Self {
        Self {
            section: size,
            ..self
        }
    }

    /// That size; 1 if the unknowns are dealt out singly.
    pub fn section(&self) -> usize {
        self.section
    }

    /// The base matrix.
    pub fn base(&self) -> &BaseMatrix {
        &self.base
    }

    /// M_r/m for each row block.
    pub fn row_shares(&self) -> ArrayView1<'_, f64> {
        self.row_shares.view()
    }

    /// N_c/n for each column block.
    pub fn column_shares(&self) -> ArrayView1<'_, f64> {
        self.column_shares.view()
    }

    /// The block sizes for `m` measurements of `n` unknowns, each within 1 of its share.
    pub fn layout(&self, m: usize, n: usize) -> Result<Layout> {
        let size = self.section;
        require(size > 0 && n.is_multiple_of(size), || {
            format!("the {n} unknowns are no whole number of sections of {size}")
        })?;
        let columns = Blocks::split(
            n / size,
            self.column_shares.view(),
            if size > 1 { "sections" } else { "unknowns" },
        )?;
        let rows = Blocks::split(m, self.row_shares.view(), "measurements")?;
        Layout::new(self.base.clone(), rows, columns.scaled(size)?)?.in_sections(size)
    }
}

/// Blocks of equal size.
impl From<BaseMatrix> for Coupling {
    fn from(base: BaseMatrix) -> Self {
        let equal = |count: usize| Array1::from_elem(count, (count as f64).recip());
        Self {
            row_shares: equal(base.row_count()),
            column_shares: equal(base.column_count()),
            base,
            section: 1,
        }
    }
}

impl From<&Layout> for Coupling {
    fn from(layout: &Layout) -> Self {
        let shares = |blocks: &Blocks| {
            blocks
                .sizes()
                .map(|size| size as f64 / blocks.total() as f64)
                .collect()
        };
        Self {
            base: layout.base().clone(),
            row_shares: shares(layout.rows()),
            column_shares: shares(layout.columns()),
            section: layout.section(),
        }
    }
}

/// One row of `lambda` blocks, each with `taper` times the power of the one before, but for a last
/// share `flat` that stays level.
fn allocated(lambda: usize, taper: f64, flat: f64) -> Result<BaseMatrix> {
    BaseMatrix::require_size(lambda)?;
    require(taper > 0.0 && (0.0..1.0).contains(&flat), || {
        format!("taper must be above 0, and flat from 0 to below 1, not {taper} and {flat}")
    })?;
    let falling = (1.0 - flat) * lambda as f64;
    // Repeated products are the same on every processor; `powi` is not.
    let powers = (1..=lambda).scan(1.0, |power, block| {
        Some(std::mem::replace(
            power,
            if (block as f64) < falling {
                *power * taper
            } else {
                *power
            },
        ))
    });
    BaseMatrix::from_dense(ndarray::Array2::ones((1, lambda)).view())?
        .with_powers(&powers.collect::<Vec<_>>())
}

impl FromStr for Coupling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spec: Spec = text.parse()?;
        let count = |key: &str| spec.count(key);
        match spec.name() {
            "iid" => Ok(spec.allow(&[]).map(|()| Self::iid())?),
            "band" => {
                spec.allow(&["omega", "lambda", "taper"])?;
                let taper = spec.number_or("taper", 1.0)?;
                let base = BaseMatrix::band(count("omega")?, count("lambda")?, taper);
                Ok(base.map_err(|cause| spec.error(cause))?.into())
            }
            "allocated" => {
                spec.allow(&["lambda", "taper", "flat"])?;
                let base = allocated(
                    count("lambda")?,
                    spec.number("taper")?,
                    spec.number_or("flat", 0.0)?,
                );
                Ok(base.map_err(|cause| spec.error(cause))?.into())
            }
            name => Err(spec
                .error(format!(
                    "unknown design `{name}`; choose from iid, band, allocated"
                ))
                .into()),
        }
    }
}
