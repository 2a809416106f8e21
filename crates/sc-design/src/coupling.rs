use std::str::FromStr;

use glm_core::Spec;

use crate::{BaseMatrix, Blocks, Error, Layout, Result, require};

/// A design at no particular size: a base matrix, and the shares M_r/m and N_c/n of its blocks.
///
/// It parses from `iid`, `band:omega=6,lambda=40` and `band:omega=6,lambda=40,taper=0.3`.
#[derive(Clone, Debug, PartialEq)]
pub struct Coupling {
    base: BaseMatrix,
    row_shares: Vec<f64>,
    column_shares: Vec<f64>,
}

impl Coupling {
    /// The iid design.
    pub fn iid() -> Self {
        BaseMatrix::iid().into()
    }

    /// A design whose blocks have these relative sizes.
    pub fn new(base: BaseMatrix, row_sizes: &[f64], column_sizes: &[f64]) -> Result<Self> {
        let shares = |kind: &str, sizes: &[f64], count: usize| {
            let total: f64 = sizes.iter().sum();
            let valid = total.is_finite() && sizes.iter().all(|&size| size > 0.0);
            require(sizes.len() == count && valid, || {
                format!("the base matrix needs {count} positive {kind} block sizes")
            })?;
            Ok::<_, Error>(sizes.iter().map(|size| size / total).collect())
        };
        Ok(Self {
            row_shares: shares("row", row_sizes, base.row_count())?,
            column_shares: shares("column", column_sizes, base.column_count())?,
            base,
        })
    }

    /// The base matrix.
    pub fn base(&self) -> &BaseMatrix {
        &self.base
    }

    /// M_r/m for each row block.
    pub fn row_shares(&self) -> &[f64] {
        &self.row_shares
    }

    /// N_c/n for each column block.
    pub fn column_shares(&self) -> &[f64] {
        &self.column_shares
    }

    /// The block sizes for `m` measurements of `n` unknowns, each within 1 of its share.
    pub fn layout(&self, m: usize, n: usize) -> Result<Layout> {
        let columns = Blocks::split(n, &self.column_shares, "unknowns")?;
        let rows = Blocks::split(m, &self.row_shares, "measurements")?;
        Layout::new(self.base.clone(), rows, columns)
    }
}

/// Blocks of equal size.
impl From<BaseMatrix> for Coupling {
    fn from(base: BaseMatrix) -> Self {
        let equal = |count: usize| vec![(count as f64).recip(); count];
        Self {
            row_shares: equal(base.row_count()),
            column_shares: equal(base.column_count()),
            base,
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
        }
    }
}

impl FromStr for Coupling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spec: Spec = text.parse()?;
        let count = |key: &str| match spec.number(key)? {
            value if value >= 1.0 && value.fract() == 0.0 => Ok(value as usize),
            value => Err(spec.error(format!("{key} must be a whole number from 1, not {value}"))),
        };
        match spec.name() {
            "iid" => Ok(spec.allow(&[]).map(|()| Self::iid())?),
            "band" => {
                spec.allow(&["omega", "lambda", "taper"])?;
                let taper = spec.number_or("taper", 1.0)?;
                let base = BaseMatrix::band(count("omega")?, count("lambda")?, taper);
                Ok(base.map_err(|cause| spec.error(cause))?.into())
            }
            name => Err(spec
                .error(format!("unknown design `{name}`; choose from iid, band"))
                .into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_that_do_not_divide_differ_by_one() {
        let coupling: Coupling = "band:omega=6,lambda=40".parse().unwrap();
        for (m, n) in [(45, 40), (11_201, 20_039), (89, 79), (12_000, 20_000)] {
            let layout = coupling.layout(m, n).unwrap();
            assert_eq!((layout.m(), layout.n()), (m, n));
            assert!(
                layout
                    .rows()
                    .sizes()
                    .all(|size| size == m / 45 || size == m.div_ceil(45))
            );
            assert!(
                layout
                    .columns()
                    .sizes()
                    .all(|size| size == n / 40 || size == n.div_ceil(40))
            );
            assert_eq!(Coupling::from(&layout).layout(m, n).unwrap(), layout);
        }
    }

    #[test]
    fn bad_designs_are_named() {
        for (spec, cause) in [
            ("ring", "unknown design"),
            ("band:omega=6", "needs `lambda`"),
            ("band:omega=0,lambda=4", "whole number"),
            ("band:omega=2.5,lambda=4", "whole number"),
            ("band:omega=2,lambda=4,taper=0", "taper"),
            ("band:omega=1e12,lambda=1e12", "weights"),
            ("iid:omega=2", "no parameters"),
        ] {
            let message = spec.parse::<Coupling>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        let band: Coupling = "band:omega=6,lambda=40".parse().unwrap();
        assert!(
            band.layout(44, 100)
                .unwrap_err()
                .to_string()
                .contains("44 measurements")
        );
    }
}
