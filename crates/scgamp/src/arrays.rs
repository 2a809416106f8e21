use std::path::Path;

use glm_core::Field;
use scgamp_files::Array;

use crate::{Error, Result};

/// An array's values row by row, as the numbers of `field`. `what` names it in an error.
pub fn numbers(array: Array, field: Field, what: &str) -> Result<Vec<f64>> {
    match (array.into_row_major_f64(), field) {
        ((_, true), Field::Real) => Err(Error::Invalid(format!(
            "{what} is complex, but the model needs real values"
        ))),
        ((values, false), Field::Complex) => {
            Ok(values.into_iter().flat_map(|value| [value, 0.0]).collect())
        }
        ((values, _), _) => Ok(values),
    }
}

/// Checks that `path` can be written, in a format that keeps every value as it is.
pub fn check_exact_output(path: &Path) -> Result<()> {
    if scgamp_files::is_picture(path) {
        let path = path.display();
        return Err(Error::Invalid(format!(
            "{path}: a picture would clip and round these values; use .npy, .mat or .csv"
        )));
    }
    Ok(scgamp_files::check_array_output(path)?)
}
