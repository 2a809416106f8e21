use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, AsArray};

use crate::error::{Result, require};

/// The band of one column of a base matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The row of the first weight.
    pub first_row: usize,
    /// The weights of consecutive rows.
    pub weights: Vec<f64>,
}

impl Column {
    /// The rows that the band spans.
    pub fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.weights.len()
    }

    /// Each row of the band with its weight.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.rows().zip(self.weights.iter().copied())
    }
}

/// A base matrix W, stored by band. Its weights are not negative, and no row is empty. Each
/// column sums to its power, which is 1 unless it was [allocated](Self::with_powers).
#[derive(Clone, Debug, PartialEq)]
pub struct BaseMatrix {
    columns: Vec<Column>,
    /// For each row, the columns whose band spans it, with their weights.
    rows: Vec<Vec<(usize, f64)>>,
}

fn is_unit(total: f64) -> bool {
    (total - 1.0).abs() < 1e-9
}

impl BaseMatrix {
    /// The most weights that a band may hold.
    pub const MAX_WEIGHTS: usize = 1 << 22;

    /// The single block of an iid design.
    pub fn iid() -> Self {
        Self {
            columns: vec![Column {
                first_row: 0,
                weights: vec![1.0],
            }],
            rows: vec![vec![(0, 1.0)]],
        }
    }

    /// The (ω, Λ) band with W_rc ∝ `taper`^(r − c). A taper of 1 gives the flat band.
    pub fn band(omega: usize, lambda: usize, taper: f64) -> Result<Self> {
        Self::require_size(omega.saturating_mul(lambda))?;
        require(taper > 0.0 && taper.is_finite(), || {
            format!("taper must be above 0, not {taper}")
        })?;
        // Repeated products are the same on every processor; `powi` is not.
        let powers = std::iter::successors(Some(1.0), |weight| Some(weight * taper));
        Self::from_profile(&powers.take(omega).collect::<Vec<_>>(), lambda)
    }

    /// `lambda` columns that each hold `profile`, one row lower than the column before.
    pub fn from_profile<'a>(profile: impl AsArray<'a, f64>, lambda: usize) -> Result<Self> {
        let profile = profile.into();
        Self::require_size(profile.len().saturating_mul(lambda))?;
        let column = |first_row| Column {
            first_row,
            weights: profile.to_vec(),
        };
        Self::normalised((0..lambda).map(column).collect())
    }

    /// The base matrix with these weights. Each column is scaled to sum to 1.
    pub fn from_dense(weights: ArrayView2<'_, f64>) -> Result<Self> {
        let band = |column: ArrayView1<'_, f64>| {
            let used = |&row: &usize| column[row] != 0.0;
            let first_row = (0..column.len()).find(used).unwrap_or(0);
            let end = (0..column.len()).rfind(used).map_or(0, |last| last + 1);
            Column {
                first_row,
                weights: (first_row..end).map(|row| column[row]).collect(),
            }
        };
        let base = Self::normalised(weights.columns().into_iter().map(band).collect())?;
        require(base.row_count() == weights.nrows(), || {
            empty_row(base.row_count())
        })?;
        Ok(base)
    }

    /// The base matrix with these columns, each scaled to sum to 1.
    pub fn normalised(mut columns: Vec<Column>) -> Result<Self> {
        for (index, column) in columns.iter_mut().enumerate() {
            let total = checked_total(index, column)?;
            column
                .weights
                .iter_mut()
                .for_each(|weight| *weight /= total);
        }
        Self::new(columns)
    }

    /// The base matrix with exactly these columns, which must already sum to 1.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        for (index, column) in columns.iter().enumerate() {
            let total = checked_total(index, column)?;
            require(is_unit(total), || {
                format!("column {index} of the base matrix sums to {total}, not 1")
            })?;
        }
        Self::of_any_power(columns)
    }

    /// The same with each column's power in proportion to one of `powers`, and 1 on average.
    pub fn with_powers<'a>(&self, powers: impl AsArray<'a, f64>) -> Result<Self> {
        let powers = powers.into();
        let is_valid = powers.len() == self.column_count()
            && powers.iter().all(|&power| power > 0.0 && power.is_finite());
        require(is_valid, || {
            format!(
                "the base matrix needs {} powers, each above 0",
                self.column_count()
            )
        })?;
        let (mut columns, mean) = (
            Self::normalised(self.columns.clone())?.columns,
            powers.iter().sum::<f64>() / powers.len() as f64,
        );
        for (column, power) in columns.iter_mut().zip(powers) {
            column
                .weights
                .iter_mut()
                .for_each(|weight| *weight *= power / mean);
        }
        Self::of_any_power(columns)
    }

    /// Whether every column sums to 1.
    pub fn has_equal_powers(&self) -> bool {
        self.columns
            .iter()
            .all(|column| is_unit(column.weights.iter().sum()))
    }

    /// The base matrix with exactly these columns.
    pub fn of_any_power(columns: Vec<Column>) -> Result<Self> {
        let size = columns.iter().map(|column| column.weights.len()).sum();
        Self::require_size(size)?;
        let mut rows: Vec<Vec<(usize, f64)>> = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            checked_total(index, column)?;
            require(column.first_row < size, || {
                format!("column {index} of the base matrix starts below rows that are all zero")
            })?;
            rows.resize(rows.len().max(column.rows().end), Vec::new());
            column
                .entries()
                .for_each(|(row, weight)| rows[row].push((index, weight)));
        }
        for (index, row) in rows.iter().enumerate() {
            require(row.iter().any(|&(_, weight)| weight > 0.0), || {
                empty_row(index)
            })?;
        }
        Ok(Self { columns, rows })
    }

    /// Refuses a band of `size` weights that would be empty or too large.
    pub fn require_size(size: usize) -> Result<()> {
        require((1..=Self::MAX_WEIGHTS).contains(&size), || {
            format!(
                "a base matrix holds from 1 to {} weights, not {size}",
                Self::MAX_WEIGHTS
            )
        })
    }

    /// R, the number of row blocks.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// C, the number of column blocks.
    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Whether this is the single block of an iid design.
    pub fn is_iid(&self) -> bool {
        self.rows.len() == 1 && self.columns.len() == 1
    }

    /// The band of every column.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns whose band spans `row`, in order, with their weights.
    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.rows[row]
    }

    /// The whole of W.
    pub fn to_dense(&self) -> Array2<f64> {
        let shape = (self.row_count(), self.column_count());
        Array2::from_shape_fn(shape, |(row, column)| self.weight(row, column))
    }

    /// W_rc, which is 0 outside the band.
    pub fn weight(&self, row: usize, column: usize) -> f64 {
        let column = &self.columns[column];
        let offset = row.checked_sub(column.first_row);
        offset
            .and_then(|offset| column.weights.get(offset))
            .map_or(0.0, |&weight| weight)
    }
}

fn empty_row(index: usize) -> String {
    format!("row {index} of the base matrix is all zero")
}

fn checked_total(index: usize, column: &Column) -> Result<f64> {
    let total: f64 = column.weights.iter().sum();
    let valid = total.is_finite() && column.weights.iter().all(|&weight| weight >= 0.0);
    require(valid, || {
        format!("column {index} of the base matrix has a weight that is negative or not finite")
    })?;
    require(total > 0.0, || {
        format!("column {index} of the base matrix is all zero")
    })?;
    Ok(total)
}
