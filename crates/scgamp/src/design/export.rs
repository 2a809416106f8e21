use std::path::Path;

use glm_core::Field;
use rayon::prelude::*;
use scgamp_files::{Array, Order};
use sensing::{Design, Ensemble, Precision};

use crate::Result;

/// A design's m × n matrix, so that z = Ax for x in the user's own order.
pub fn export(design: &Design) -> Result<Array> {
    let operator = design.operator(Precision::Double)?;
    let (shape, is_complex) = (
        vec![design.layout.m(), design.layout.n()],
        operator.field() == Field::Complex,
    );
    if design.basis.is_some() {
        let bytes = 8.0 * (shape[0] * operator.field().width()) as f64 * shape[1] as f64;
        sensing::require_memory(
            2.0 * bytes,
            || "the matrix with its copy by rows".into(),
            "",
        )?;
    }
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
