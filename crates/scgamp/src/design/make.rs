use sc_design::{Coupling, measurements};
use sensing::{Basis, BasisKind, Design, Ensemble};

use crate::{Error, Result};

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
    if design.ensemble.has_pools() {
        return Err(Error::Invalid(
            "pools hold the items themselves, so they take no basis".into(),
        ));
    }
    let basis = Some(Basis::new(kind, shape, design.layout.n())?);
    let design = Design { basis, ..design };
    design.check()?;
    Ok(design)
}
