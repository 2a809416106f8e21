use std::path::Path;

use glm_core::Values;
use ndarray::{Ix2, ShapeBuilder};
use rayon::prelude::*;
use sensing::{Design, Precision};

use super::pooling::write_plan;
use crate::{Result, array_of};

/// A design's m × n matrix, so that z = Ax for x in the user's own order.
pub fn export(design: &Design) -> Result<Values<'static, Ix2>> {
    let operator = design.operator(Precision::Double)?;
    let (m, n, field) = (design.layout.m(), design.layout.n(), operator.field());
    let by_columns = || {
        Result::<_>::Ok(Values::from_numbers(
            field,
            (m, n).f(),
            operator.to_columns()?,
        ))
    };
    let Some(basis) = design.basis else {
        return by_columns();
    };
    let bytes = 16.0 * (m * field.width()) as f64 * n as f64;
    sensing::require_memory(bytes, || "the matrix with its copy by rows".into(), "")?;
    // A row weighs coefficients, so as a signal it weighs the signal's entries.
    let (plan, mut rows) = (basis.plan(n, field)?, by_columns()?.numbers().into_owned());
    rows.par_chunks_mut(n * field.width())
        .for_each(|row| plan.synthesise(row));
    Ok(Values::from_numbers(field, (m, n), rows))
}

/// Writes a design's matrix to an array file, or a pooling design's plan if the file is a CSV.
pub fn write_export(path: &Path, design: &Design) -> Result<()> {
    crate::check_exact_output(path)?;
    let is_csv = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    if is_csv && design.ensemble.has_pools() {
        return write_plan(path, design);
    }
    Ok(scgamp_files::write_array(path, &array_of(export(design)?))?)
}
