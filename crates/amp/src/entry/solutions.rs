//! One y or a table of them, and results that are laid out likewise.

use glm_core::Values;
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use sensing::Storage;

use crate::{Error, Result, Solution};

/// How an array holds the measurements of an m × n matrix: `None` if it is one y, and else whether
/// each is a row or a column.
pub(super) fn storage_of(shape: &[usize], [m, n]: [usize; 2]) -> Result<Option<Storage>> {
    let count: usize = shape.iter().product();
    match *shape {
        _ if count == m => return Ok(None),
        [rows, (2..)] if rows == m => return Ok(Some(Storage::Columns)),
        [(2..), columns] if columns == m => return Ok(Some(Storage::Rows)),
        // A stack of pictures.
        [(2..), rows, columns] if rows * columns == m => return Ok(Some(Storage::Rows)),
        _ => {}
    }
    let found = match shape.contains(&count) {
        true => format!("{count} values"),
        false => format!("the shape {shape:?}"),
    };
    let hint = match count {
        _ if count == n => "; is the matrix transposed?",
        _ if count + 1 == m => {
            "; in a text file, a first line that is no number is skipped as a header"
        }
        _ => "",
    };
    Err(Error::Invalid(format!(
        "y has {found}, but there are {m} measurements{hint}"
    )))
}

/// The solution for each y of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Solutions {
    /// One for each y.
    pub runs: Vec<Solution>,
    /// Whether each estimate is the chances of items in pools.
    pub are_pooled: bool,
    pub(super) storage: Option<Storage>,
    /// That of one estimate.
    pub(super) shape: Vec<usize>,
}

impl Solutions {
    /// The axis of [`estimates`](Self::estimates) along which the runs lie; `None` for a single y.
    pub fn axis(&self) -> Option<usize> {
        let is_last = |storage| usize::from(storage == Storage::Columns && self.shape.len() == 1);
        self.storage.map(is_last)
    }

    /// The estimates, laid out as the measurements were. Pictures are stacked along a first axis.
    pub fn estimates(&self) -> Values<'static, IxDyn> {
        // One picture of a table may have come out real, and another complex.
        let field = self
            .runs
            .iter()
            .map(|run| run.estimate.field())
            .max_by_key(|field| field.width())
            .unwrap_or_default();
        let numbers = self.runs.iter().map(|run| {
            run.estimate
                .numbers_in(field, "an estimate")
                .expect("a real value is also complex")
        });
        Values::from_numbers(field, self.layout(), numbers.collect::<Vec<_>>().concat())
    }

    /// The variances, likewise.
    pub fn variances(&self) -> ArrayD<f64> {
        let numbers = self.runs.iter().flat_map(|run| &run.variances).copied();
        ArrayD::from_shape_vec(self.layout(), numbers.collect()).expect("each run has n variances")
    }

    /// The probabilities, likewise. A table of atoms has them along a last axis, and its runs along
    /// the first.
    pub fn probabilities(&self) -> Option<ArrayD<f64>> {
        let tables: Vec<_> = self
            .runs
            .iter()
            .map(|run| run.probabilities.as_ref())
            .collect::<Option<_>>()?;
        let layout = match *tables[0].shape() {
            [_, atoms] => {
                let runs = self.storage.map(|_| self.runs.len());
                IxDyn(&[runs.as_slice(), &self.shape, &[atoms]].concat()).set_f(false)
            }
            _ => self.layout(),
        };
        ArrayD::from_shape_vec(layout, tables.into_iter().flatten().copied().collect()).ok()
    }

    fn layout(&self) -> ndarray::Shape<IxDyn> {
        let (mut shape, axis) = (self.shape.clone(), self.axis());
        axis.inspect(|&axis| shape.insert(axis, self.runs.len()));
        IxDyn(&shape).set_f(axis == Some(1))
    }
}

/// `y` with one set of measurements in each row, and how it was laid out if it is a table.
pub(super) fn in_rows(
    y: Values<'_, IxDyn>,
    size: [usize; 2],
) -> Result<(Values<'_, IxDyn>, Option<Storage>)> {
    Ok(match storage_of(y.shape(), size)? {
        storage @ Some(Storage::Columns) => (y.reversed_axes(), storage),
        storage => (y, storage),
    })
}
