//! A user's own matrix: dense, sparse or matrix-free.

mod adapters;
mod band;
mod dense;
mod norms;
mod sparse;
mod spectrum;
mod survey;

use std::borrow::Cow;

use glm_core::Field;
use rayon::prelude::*;
use sc_design::Blocks;

use self::dense::Stored;
use self::sparse::Sparse;
pub use self::spectrum::{Scaled, Spectrum};
pub use self::survey::Survey;
use crate::{Error, Pass, Precision, Result};

/// The numbers of a matrix, borrowed or owned. A complex entry is its real part and then its
/// imaginary part.
#[derive(Clone, Debug)]
pub enum Entries<'a> {
    /// Single precision. The products are still taken in double precision.
    F32(Cow<'a, [f32]>),
    /// Double precision.
    F64(Cow<'a, [f64]>),
}

impl<'a> From<&'a [f32]> for Entries<'a> {
    fn from(numbers: &'a [f32]) -> Self {
        Self::F32(numbers.into())
    }
}

impl<'a> From<&'a [f64]> for Entries<'a> {
    fn from(numbers: &'a [f64]) -> Self {
        Self::F64(numbers.into())
    }
}

impl Entries<'_> {
    fn count(&self) -> usize {
        match self {
            Self::F32(numbers) => numbers.len(),
            Self::F64(numbers) => numbers.len(),
        }
    }

    fn precision(&self) -> Precision {
        match self {
            Self::F32(_) => Precision::Single,
            Self::F64(_) => Precision::Double,
        }
    }
}

/// Which entries of a matrix lie next to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Those of a row, as in C, NumPy and compressed sparse rows.
    Rows,
    /// Those of a column, as in Fortran, MATLAB and compressed sparse columns.
    Columns,
}

impl Storage {
    /// Turns (row, column) into (line, place in the line), and back.
    fn orient<V>(self, [first, second]: [V; 2]) -> [V; 2] {
        match self {
            Self::Rows => [first, second],
            Self::Columns => [second, first],
        }
    }
}

/// A linear map given by its products. They may be called from any thread.
pub trait Products: Send + Sync {
    /// Sets z = Ax.
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()>;

    /// Sets r = Aᴴs.
    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()>;
}

enum Store<'a> {
    Dense(Stored<'a>),
    Sparse(Sparse<'a>),
    Free(Box<dyn Products + 'a>),
}

/// An m × n matrix of any scale and structure. A [`Survey`] makes it an operator.
pub struct Matrix<'a> {
    shape: [usize; 2],
    field: Field,
    precision: Precision,
    store: Store<'a>,
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Invalid(cause()))
}

fn require_shape([m, n]: [usize; 2]) -> Result<()> {
    let limit = Blocks::MAX_TOTAL;
    require((1..=limit).contains(&m) && (1..=limit).contains(&n), || {
        format!("a matrix has from 1 to {limit} rows and columns, not {m} × {n}")
    })?;
    // The survey and the solver keep about this many bytes for each row and column.
    let vectors = || format!("solving with a {m} × {n} matrix");
    crate::require_memory(160.0 * (m + n) as f64, vectors, "").map(drop)
}

impl<'a> Matrix<'a> {
    /// A dense matrix, which is used where it lies.
    pub fn dense(
        shape: [usize; 2],
        field: Field,
        storage: Storage,
        entries: impl Into<Entries<'a>>,
    ) -> Result<Self> {
        require_shape(shape)?;
        let (entries, [m, n]) = (entries.into(), shape);
        require(entries.count() == m * n * field.width(), || {
            format!(
                "{} numbers do not fill a {field} {m} × {n} matrix",
                entries.count()
            )
        })?;
        let (precision, length) = (
            entries.precision(),
            storage.orient(shape)[1] * field.width(),
        );
        let store = Store::Dense(Stored {
            entries,
            length,
            field,
            storage,
        });
        Ok(Self {
            shape,
            field,
            precision,
            store,
        })
    }

    /// A compressed sparse matrix: line k holds the entries `starts[k]..starts[k + 1]`, and
    /// `indices` gives the place of each in its line. One transposed copy is made.
    pub fn sparse(
        shape: [usize; 2],
        field: Field,
        storage: Storage,
        starts: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        entries: impl Into<Entries<'a>>,
    ) -> Result<Self> {
        require_shape(shape)?;
        let entries = entries.into();
        let precision = entries.precision();
        let sparse = Sparse::new(
            shape,
            field,
            storage,
            starts.into(),
            indices.into(),
            entries,
        )?;
        Ok(Self {
            shape,
            field,
            precision,
            store: Store::Sparse(sparse),
        })
    }

    /// A matrix known only by its products, which are good to `precision`.
    pub fn free(
        shape: [usize; 2],
        field: Field,
        precision: Precision,
        products: impl Products + 'a,
    ) -> Result<Self> {
        require_shape(shape)?;
        Ok(Self {
            shape,
            field,
            precision,
            store: Store::Free(Box::new(products)),
        })
    }

    /// m and n.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Whether the entries are real or complex.
    pub fn field(&self) -> Field {
        self.field
    }

    /// Whether every entry is stored.
    pub fn is_dense(&self) -> bool {
        matches!(self.store, Store::Dense(_))
    }

    /// The order of the entries, if every one is stored.
    fn storage(&self) -> Option<Storage> {
        match &self.store {
            Store::Dense(stored) => Some(stored.storage),
            _ => None,
        }
    }

    /// Runs passes whose tiles hold an entry for each row, or for each column. A matrix stored
    /// that way is read once for all of them.
    pub fn pass(&self, along: Storage, passes: Vec<Pass<'_>>) -> Result<()> {
        match &self.store {
            Store::Dense(stored) if stored.storage == along => stored.pass(passes),
            _ => passes.into_par_iter().try_for_each(|pass| {
                let forward = |x: &[f64], z: &mut [f64]| self.forward(x, z);
                let adjoint = |s: &[f64], r: &mut [f64]| self.adjoint(s, r);
                match along {
                    Storage::Rows => pass.in_turn(forward, adjoint),
                    Storage::Columns => pass.in_turn(adjoint, forward),
                }
            }),
        }
    }

    /// The same for an iteration that allows for this matrix's [`Precision`]. An f32 matrix is then
    /// multiplied in f32 where the scales permit, which spares the cache half of the vectors' bytes.
    pub fn rounded_pass(&self, along: Storage, passes: Vec<Pass<'_>>) -> Result<()> {
        match &self.store {
            Store::Dense(stored) if stored.storage == along => stored.rounded_pass(passes),
            _ => self.pass(along, passes),
        }
    }

    /// Sets `products` to one value for each row, or for each column.
    fn multiply(&self, along: Storage, vector: &[f64], products: &mut [f64]) -> Result<()> {
        let wanted = along
            .orient(self.shape)
            .map(|side| side * self.field.width());
        require([products.len(), vector.len()] == wanted, || {
            format!(
                "the vectors do not suit a {} × {} matrix",
                self.shape[0], self.shape[1]
            )
        })?;
        match (&self.store, along) {
            (Store::Dense(stored), _) => stored.multiply(along, vector, products),
            (Store::Sparse(sparse), _) => sparse.multiply(along, vector, products),
            (Store::Free(free), Storage::Rows) => free.forward(vector, products)?,
            (Store::Free(free), Storage::Columns) => free.adjoint(vector, products)?,
        }
        Ok(())
    }

    /// Shows `see` the row, the column and the value of each stored entry that is not 0.
    fn visit(&self, see: impl FnMut([usize; 2], [f64; 2])) {
        match &self.store {
            Store::Dense(stored) => stored.visit(self.shape.map(|side| 0..side), see),
            Store::Sparse(sparse) => sparse.visit(see),
            Store::Free(_) => {}
        }
    }
}

impl Products for Matrix<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> Result<()> {
        self.multiply(Storage::Rows, x, z)
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> Result<()> {
        self.multiply(Storage::Columns, s, r)
    }
}
