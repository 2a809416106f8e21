use std::path::Path;

use glm_core::Field;
use rayon::prelude::*;
use sc_design::{BaseMatrix, Coupling, measurements};
use scgamp_files::{Array, Order};
use sensing::{Basis, BasisKind, Design, Ensemble, Precision};

use crate::{Error, Result, design_file};

/// The design that takes δn measurements of `n` unknowns, rounded to the nearest integer.
pub fn design(
    coupling: &Coupling,
    ensemble: Ensemble,
    n: usize,
    delta: f64,
    seed: u64,
) -> Result<Design> {
    let layout = coupling.layout(measurements(n, delta)?, n)?;
    let design = Design {
        layout,
        ensemble,
        seed,
        basis: None,
    };
    design.require_memory()?;
    Ok(design)
}

/// The design as it measures a signal's coefficients in a basis, for a picture of `shape` or else
/// a series.
pub fn in_basis(design: Design, kind: BasisKind, shape: Option<[usize; 2]>) -> Result<Design> {
    if design.ensemble == Ensemble::Pooling {
        return Err(Error::Invalid(
            "pools hold the items themselves, so they take no basis".into(),
        ));
    }
    let basis = Some(Basis::new(kind, shape, design.layout.n())?);
    Ok(Design { basis, ..design })
}

/// A design's m × n matrix, so that z = Ax for x in the user's own order.
pub fn export(design: &Design) -> Result<Array> {
    let operator = design.operator(Precision::Double)?;
    let (shape, is_complex) = (
        vec![design.layout.m(), design.layout.n()],
        operator.field() == Field::Complex,
    );
    let array = Array::from_row_major_f64(shape.clone(), operator.to_columns()?, is_complex);
    let array = Array {
        order: Order::ColumnMajor,
        ..array
    };
    let Some(basis) = design.basis else {
        return Ok(array);
    };
    // A row weighs coefficients, so as a signal it weighs the signal's entries.
    let (plan, (mut rows, _)) = (
        basis.plan(shape[1], operator.field())?,
        array.into_row_major_f64(),
    );
    rows.par_chunks_mut(shape[1] * operator.field().width())
        .for_each(|row| plan.synthesise(row));
    Ok(Array::from_row_major_f64(shape, rows, is_complex))
}

/// Writes a design's matrix to an array file, or a pooling design's plan if the file is a CSV.
pub fn write_export(path: &Path, design: &Design) -> Result<()> {
    crate::check_exact_output(path)?;
    let is_csv = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    if is_csv && design.ensemble == Ensemble::Pooling {
        return crate::pooling::write_plan(path, design);
    }
    Ok(scgamp_files::write_array(path, &export(design)?)?)
}

/// What a user's `design` argument names.
#[derive(Clone, Debug, PartialEq)]
pub enum DesignSource {
    /// A spec or a base matrix, at no particular size.
    Coupling(Coupling),
    /// A design file.
    Stored(Design),
}

impl DesignSource {
    /// Reads a spec such as `band:omega=6,lambda=40`, a design file, or an array file that holds a
    /// base matrix.
    pub fn open(text: &str) -> Result<Self> {
        let (path, name) = (Path::new(text), text.split(':').next().unwrap_or(text));
        let is_spec = ["iid", "band"]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name.trim()));
        if is_spec || !(path.exists() || name.contains(['.', '/', '\\']) || name.len() == 1) {
            return Ok(Self::Coupling(text.parse()?));
        }
        if !scgamp_files::is_array(path) {
            return design_file::read(path).map(Self::Stored);
        }
        let array = scgamp_files::read_array(path)?;
        let shape = array.shape.clone();
        match (&shape[..], array.into_row_major_f64()) {
            (&[rows, columns], (weights, false)) => Ok(Self::Coupling(
                BaseMatrix::from_dense(rows, columns, &weights)?.into(),
            )),
            _ => Err(Error::Invalid(format!(
                "{text}: a base matrix must be a real table of rows and columns"
            ))),
        }
    }

    /// The design without its size, ensemble and seed.
    pub fn coupling(&self) -> Coupling {
        match self {
            Self::Coupling(coupling) => coupling.clone(),
            Self::Stored(design) => (&design.layout).into(),
        }
    }

    /// The design itself, if this is a design file.
    pub fn stored(&self) -> Option<&Design> {
        match self {
            Self::Coupling(_) => None,
            Self::Stored(design) => Some(design),
        }
    }

    /// The ensemble: as `given`, else a design file's, else the default for signals of `field`.
    pub fn ensemble(&self, given: Option<Ensemble>, field: Field) -> Ensemble {
        given
            .or(self.stored().map(|design| design.ensemble))
            .unwrap_or(Ensemble::default_for(field))
    }

    /// n: as `given`, else a design file's.
    pub fn n(&self, given: Option<usize>) -> Result<usize> {
        given
            .or(self.stored().map(|design| design.layout.n()))
            .ok_or_else(|| missing("n"))
    }

    /// The values of δ: as `given`, else a design file's.
    pub fn deltas(&self, given: Option<Vec<f64>>) -> Result<Vec<f64>> {
        given
            .or(self.stored().map(|design| vec![design.layout.delta()]))
            .ok_or_else(|| missing("delta"))
    }
}

fn missing(name: &str) -> Error {
    Error::Invalid(format!(
        "`{name}` is needed unless the design is a design file"
    ))
}
