//! A lab's own plan of pools, with its names.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use amp::{Recovery, Solution};
use scgamp_files::{Data, Line, Outputs, Sparse, Values as Stored, read_lines};
use serde_json::{Value, json};

use crate::{Error, Result, array_of, matrix_of};

/// A plan's header lies within this many bytes of its start.
const HEAD: u64 = 1 << 12;
/// The most text that is read for its names.
pub(super) const MOST_TEXT: u64 = 1 << 30;
/// An item is to be retested unless its chance is this close to 1, or to 0 and well below the prevalence.
const SURE: f64 = 0.01;

/// What a user calls the pools and the items. Either list is empty if they are just counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// One for each row.
    pub pools: Vec<String>,
    /// One for each column.
    pub items: Vec<String>,
}

/// A matrix file, which may also be a plan in the form that `export` writes.
pub struct MatrixFile {
    data: Data,
    /// The names in it, if it is a plan.
    listed: Option<Names>,
    path: std::path::PathBuf,
}

/// The place of the first cell that is one of these words.
pub(super) fn column_of(header: &Line, words: &[&str]) -> Option<usize> {
    header
        .cells
        .iter()
        .position(|cell| words.iter().any(|word| cell.eq_ignore_ascii_case(word)))
}

pub(super) const POOL_HEADS: [&str; 6] = ["pool", "pools", "test", "well", "pool id", "pool_id"];

/// The header of a list of pools: its place among the lines, and the columns of the pools and of their items.
fn header(lines: &[Line]) -> Option<[usize; 3]> {
    let columns = |(place, line)| {
        Some([
            place,
            column_of(line, &POOL_HEADS)?,
            column_of(line, &["items", "samples"])?,
        ])
    };
    lines.iter().enumerate().find_map(columns)
}

fn read_list(lines: &[Line], [place, pool, listed]: [usize; 3]) -> Result<(Sparse, Names), String> {
    let (header, mut names, mut numbers, mut rows) =
        (&lines[place], Names::default(), HashMap::new(), Vec::new());
    for line in lines[place + 1..]
        .iter()
        .filter(|line| !line.cells.is_empty())
    {
        // Items in the last column may run on into further cells.
        let end = if listed + 1 == header.cells.len() {
            line.cells.len()
        } else {
            listed + 1
        };
        let cells = line.cells.iter().take(end).skip(listed);
        let items = Vec::from_iter(
            cells
                .flat_map(|cell| cell.split([' ', ',', ';']))
                .filter(|name| !name.is_empty()),
        );
        let size = column_of(header, &["size"])
            .and_then(|size| line.cells.get(size)?.parse::<usize>().ok());
        if let Some(size) = size.filter(|&size| size != items.len()) {
            return Err(format!(
                "line {}: the pool's size is {size}, but it lists {} items",
                line.number,
                items.len()
            ));
        }
        for &name in &items {
            numbers.entry(name).or_insert_with(|| {
                names.items.push(name.into());
                names.items.len() - 1
            });
        }
        names
            .pools
            .push(line.cells.get(pool).cloned().unwrap_or_default());
        rows.push((line.number, items));
    }
    // Items that count from 1 keep their own places, even if some are in no pool.
    let counted: Option<Vec<usize>> = names
        .items
        .iter()
        .map(|name| {
            name.parse()
                .ok()
                .filter(|number: &usize| *number > 0 && number.to_string() == *name)
        })
        .collect();
    let counted = counted.filter(|own| own.iter().all(|&number| number <= 2 * own.len()));
    let n = counted.as_ref().map_or(names.items.len(), |own| {
        own.iter().copied().max().unwrap_or(0)
    });
    let (mut row_starts, mut columns) = (vec![0], Vec::new());
    for (number, items) in &rows {
        let place = |name| {
            counted
                .as_ref()
                .map_or(numbers[name], |own| own[numbers[name]] - 1) as u32
        };
        let mut own = Vec::from_iter(items.iter().map(|name| (place(name), name)));
        own.sort_unstable();
        if let Some(pair) = own.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!(
                "line {number}: the pool lists `{}` twice",
                pair[0].1
            ));
        }
        columns.extend(own.iter().map(|own| own.0));
        row_starts.push(columns.len());
    }
    if counted.is_some() {
        names.items.clear();
    }
    let values = Stored::F64(vec![1.0; columns.len()]);
    (n > 0)
        .then_some((
            Sparse {
                shape: [rows.len(), n],
                row_starts,
                columns,
                values,
            },
            names,
        ))
        .ok_or("the plan lists no items".into())
}

/// The names around a table of 0 and 1: the end of its header, and the start of each row.
fn names_around(lines: &[Line], [m, n]: [usize; 2]) -> Names {
    let filled = Vec::from_iter(
        lines
            .iter()
            .map(|line| &line.cells)
            .filter(|cells| !cells.is_empty()),
    );
    let (above, rows) = filled.split_at(filled.len().saturating_sub(m));
    let header = above
        .last()
        .filter(|cells| cells.len() >= n)
        .map(|cells| cells[cells.len() - n..].to_vec());
    let pools = rows
        .iter()
        .map(|cells| (cells.len() > n).then(|| cells[0].clone()));
    Names {
        pools: pools.collect::<Option<_>>().unwrap_or_default(),
        items: header.unwrap_or_default(),
    }
}

impl MatrixFile {
    /// Reads a matrix or a plan.
    pub fn read(location: &Path) -> Result<Self> {
        let is_list = read_lines(location, HEAD)
            .is_ok_and(|lines| lines.is_some_and(|lines| header(&lines).is_some()));
        let lines = if is_list {
            read_lines(location, MOST_TEXT)?.unwrap_or_default()
        } else {
            Vec::new()
        };
        let (data, listed) = match header(&lines) {
            Some(places) => {
                let (plan, names) = read_list(&lines, places)
                    .map_err(|cause| Error::Invalid(format!("{}: {cause}", location.display())))?;
                (Data::Sparse(plan), Some(names))
            }
            None => (scgamp_files::read(location)?, None),
        };
        Ok(Self {
            data,
            listed,
            path: location.into(),
        })
    }

    /// The recovery for measurements of it.
    pub fn recovery(&self) -> Result<Recovery<'_>> {
        let matrix = matrix_of(&self.data)?;
        Ok(if self.listed.is_some() {
            Recovery::with_plan(matrix)
        } else {
            Recovery::with_matrix(matrix)
        })
    }

    /// The names of its pools and items, if `recovery` is for such.
    pub fn names(&self, recovery: &Recovery<'_>) -> Result<Names> {
        Ok(match &self.listed {
            Some(names) => names.clone(),
            None if recovery.is_for_items() => names_around(
                &read_lines(&self.path, MOST_TEXT)?.unwrap_or_default(),
                recovery.size(),
            ),
            None => Names::default(),
        })
    }
}

impl Names {
    /// The items that are likelier positive than not, and those that are worth a test of their own.
    pub(super) fn calls(&self, run: &Solution) -> [Value; 2] {
        let chances = run.estimate.numbers();
        let least = SURE
            .min(0.5 * chances.iter().sum::<f64>() / chances.len() as f64)
            .max(SURE * SURE);
        let name = |item: usize| {
            self.items
                .get(item)
                .map_or(json!(item + 1), |name| json!(name))
        };
        [0.5..=1.0, least..=1.0 - SURE].map(|range| {
            (0..chances.len())
                .filter(|&item| range.contains(&chances[item]) && chances[item] > *range.start())
                .map(name)
                .collect()
        })
    }

    /// Writes one value for each item. A CSV file also gets the items' names, if they have any.
    pub fn write(
        &self,
        outputs: &mut Outputs,
        path: &Path,
        values: crate::Values<'_, ndarray::IxDyn>,
    ) -> Result<()> {
        let is_csv = path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("csv"));
        if !(is_csv && values.shape() == [self.items.len()] && values.real().is_ok()) {
            return Ok(outputs.write_array(path, &array_of(values))?);
        }
        Ok(outputs.write(path, |out| {
            writeln!(out, "sample,chance")?;
            self.items
                .iter()
                .zip(values.numbers().iter())
                .try_for_each(|(name, value)| {
                    // A spreadsheet would run a name that looks like a formula.
                    let guard = if name.starts_with(['=', '+', '-', '@']) {
                        "'"
                    } else {
                        ""
                    };
                    writeln!(out, "\"{guard}{}\",{value:?}", name.replace('"', "\"\""))
                })
        })?)
    }
}
