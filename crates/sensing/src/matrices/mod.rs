//! A user's own matrix: dense, sparse or matrix-free.

mod adapters;
mod band;
mod centred;
mod dense;
mod entries;
mod gram;
mod norms;
mod panels;
mod products;
mod reduction;
mod scaled;
mod sparse;
mod spectrum;
mod survey;
mod symmetric;

use std::borrow::Cow;
use std::sync::Arc;

use glm_core::{Field, Values};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use ndarray_linalg::LinearOperator;
use rayon::prelude::*;
use sc_design::Blocks;

use self::centred::Centred;
use self::dense::Stored;
use self::entries::Entries;
pub use self::entries::{Entry, Storage};
pub use self::gram::diagonalise;
use self::products::Operators;
pub use self::products::Products;
pub use self::reduction::{ReducedGram, Resolvent};
pub use self::scaled::Scaled;
use self::sparse::Sparse;
pub use self::spectrum::Spectrum;
pub use self::survey::Survey;
use crate::error::require;
use crate::{Pass, Precision, Result};

#[derive(Clone)]
enum Store<'a> {
    Dense(Stored<'a>),
    Sparse(Arc<Sparse<'a>>),
    Free(Arc<dyn Products + 'a>),
    Centred(Arc<Centred<'a>>),
}

/// An m × n matrix of any scale and structure. A [`Survey`] makes it an operator.
///
/// A dense one comes from an `ndarray` array or view. A view whose entries are contiguous, by rows
/// or by columns, is used where it lies.
#[derive(Clone)]
pub struct Matrix<'a> {
    shape: [usize; 2],
    field: Field,
    precision: Precision,
    store: Store<'a>,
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

impl<'a, E: Entry> From<ArrayView2<'a, E>> for Matrix<'a> {
    fn from(array: ArrayView2<'a, E>) -> Self {
        let (storage, values) = match (array.to_slice(), array.reversed_axes().to_slice()) {
            (Some(rows), _) => (Storage::Rows, Cow::from(rows)),
            (_, Some(columns)) => (Storage::Columns, columns.into()),
            _ => (Storage::Rows, array.iter().copied().collect()),
        };
        Self::dense(array.dim().into(), E::FIELD, storage, E::entries(values))
    }
}

impl<'a, E: Entry> From<&'a Array2<E>> for Matrix<'a> {
    fn from(array: &'a Array2<E>) -> Self {
        array.view().into()
    }
}

impl<'a> Matrix<'a> {
    fn dense(shape: [usize; 2], field: Field, storage: Storage, entries: Entries<'a>) -> Self {
        Self {
            shape,
            field,
            precision: entries.precision(),
            store: Store::Dense(Stored {
                entries,
                length: storage.orient(shape)[1] * field.width(),
                field,
                storage,
            }),
        }
    }

    /// A compressed sparse matrix: line k holds the entries `starts[k]..starts[k + 1]`, and
    /// `indices` gives the place of each in its line. One transposed copy is made.
    pub fn sparse<E: Entry>(
        shape: [usize; 2],
        storage: Storage,
        starts: ArrayView1<'a, usize>,
        indices: ArrayView1<'a, u32>,
        entries: ArrayView1<'a, E>,
    ) -> Result<Self> {
        fn contiguous<T: Clone>(values: ArrayView1<'_, T>) -> Cow<'_, [T]> {
            (values.to_slice()).map_or_else(|| values.to_vec().into(), Cow::from)
        }
        require_shape(shape)?;
        let (starts, indices) = (contiguous(starts), contiguous(indices));
        let (entries, field) = (E::entries(contiguous(entries)), E::FIELD);
        Ok(Self {
            shape,
            field,
            precision: entries.precision(),
            store: Store::Sparse(
                Sparse::new(shape, field, storage, starts, indices, entries)?.into(),
            ),
        })
    }

    /// A matrix known only by its products with `f64` or `Complex64` vectors: Ax and Aᴴs.
    pub fn free<T>(
        shape: [usize; 2],
        forward: impl LinearOperator<Elem = T> + Send + Sync + 'a,
        adjoint: impl LinearOperator<Elem = T> + Send + Sync + 'a,
    ) -> Self
    where
        T: Entry + ndarray_linalg::Scalar,
        for<'v> Values<'v>: From<Array1<T>>,
    {
        Self::from_products(
            shape,
            T::FIELD,
            Precision::Double,
            Operators(forward, adjoint),
        )
    }

    /// The same from kernels, which are good to `precision`.
    pub fn from_products(
        shape: [usize; 2],
        field: Field,
        precision: Precision,
        products: impl Products + 'a,
    ) -> Self {
        Self {
            shape,
            field,
            precision,
            store: Store::Free(Arc::new(products)),
        }
    }

    /// Refuses a matrix that is empty, or too large to solve with.
    pub fn check_shape(&self) -> Result<()> {
        require_shape(self.shape)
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
        match &self.store {
            Store::Centred(centred) => centred.inner.is_dense(),
            store => matches!(store, Store::Dense(_)),
        }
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
            (Store::Centred(centred), _) => centred.multiply(along, vector, products)?,
            (Store::Free(free), Storage::Rows) => free.forward(vector, products)?,
            (Store::Free(free), Storage::Columns) => free.adjoint(vector, products)?,
        }
        Ok(())
    }

    /// A copy of the `picked` columns, if the matrix is dense.
    pub fn columns(&self, picked: &[usize]) -> Option<Matrix<'static>> {
        let Store::Dense(stored) = &self.store else {
            return None;
        };
        Some(Matrix::dense(
            [self.shape[0], picked.len()],
            self.field,
            stored.storage,
            stored.columns(picked),
        ))
    }

    /// For each column of a dense real matrix, whether each of `64 * N` rows from its start is above
    /// the mean of those rows.
    pub fn sketch<const N: usize>(&self) -> Option<Vec<[u64; N]>> {
        if let Store::Centred(centred) = &self.store {
            return centred.inner.sketch();
        }
        let (Store::Dense(stored), [m, n], Field::Real) = (&self.store, self.shape, self.field)
        else {
            return None;
        };
        let (ranges, mut means, mut bits) = ([0..64 * N, 0..n], vec![0.0; n], vec![[0; N]; n]);
        (m >= 64 * N).then(|| {
            stored.visit(ranges.clone(), |[_, column], [entry, _]| {
                means[column] += entry / (64 * N) as f64
            });
            stored.visit(ranges, |[row, column], [entry, _]| {
                bits[column][row / 64] |= u64::from(entry > means[column]) << (row % 64);
            });
            bits
        })
    }

    /// Shows `see` the row, the column and the real and imaginary parts of each stored entry that
    /// is not 0.
    pub fn visit(&self, see: impl FnMut([usize; 2], [f64; 2])) {
        match &self.store {
            Store::Dense(stored) => stored.visit(self.shape.map(|side| 0..side), see),
            Store::Sparse(sparse) => sparse.visit(see),
            Store::Free(_) | Store::Centred(_) => {}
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

    fn ridge_inverse(&self, ridge: f64, r: &[f64]) -> Option<Vec<f64>> {
        match &self.store {
            Store::Free(free) => free.ridge_inverse(ridge, r),
            _ => None,
        }
    }
}
