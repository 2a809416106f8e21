//! The top of a table, split into cells, and where its titles end.

use std::collections::HashSet;

use super::cell::{is_value, split};

/// From this many on, cells that count 0, 1, 2, … are unlikely to be data.
pub(super) const COUNTING_RUN: usize = 8;

/// Lines with their numbers.
pub(super) type Sample<'a> = [(usize, &'a [u8])];

pub(super) struct Row<'a> {
    pub line: usize,
    pub text: &'a [u8],
    pub cells: Vec<&'a [u8]>,
}

pub(super) struct Table<'a> {
    pub separator: u8,
    pub rows: Vec<Row<'a>>,
    /// The index of the first row of values.
    pub start: Option<usize>,
}

impl<'a> Table<'a> {
    pub fn of(sample: &Sample<'a>, separator: u8) -> Self {
        let row = |&(line, text)| Row {
            line,
            text,
            cells: split(text, separator),
        };
        let rows: Vec<Row> = sample.iter().map(row).collect();
        // Columns with no value in the lower half, which is past any title, say nothing of a row.
        let mut is_text = Vec::new();
        for row in &rows[rows.len() / 2..] {
            is_text.resize(row.cells.len().max(is_text.len()), true);
            for (is_text, cell) in is_text.iter_mut().zip(&row.cells) {
                *is_text = *is_text && !is_value(cell);
            }
        }
        if !is_text.contains(&false) {
            is_text.clear();
        }
        // A damaged row of values must be reported, not skipped as a title.
        let is_data = |row: &Row| {
            let cells = (row.cells.iter().enumerate())
                .filter(|&(column, _)| is_text.get(column) != Some(&true));
            let values: Vec<bool> = cells.map(|(_, cell)| is_value(cell)).collect();
            let count = values.iter().filter(|&&is_value| is_value).count();
            values.first() == Some(&true) || 2 * count > values.len()
        };
        let start = rows.iter().position(is_data);
        Self {
            separator,
            rows,
            start,
        }
    }

    /// The line above the values.
    pub fn title(&self) -> Option<&Row<'a>> {
        self.rows[..self.start?].last()
    }

    /// Whether that line has a space after a comma, as the values do not.
    pub fn has_prose_title(&self) -> bool {
        let is_spaced = |row: &Row| {
            let mut unquoted = row.text.split(|&byte| byte == b'"').step_by(2);
            unquoted.any(|text| text.windows(2).any(|pair| pair == b", "))
        };
        self.title().is_some_and(is_spaced) && !self.rows.last().is_some_and(is_spaced)
    }

    /// Whether that line names each of several columns.
    pub fn has_header(&self) -> bool {
        let width = self.start.map_or(0, |start| self.rows[start].cells.len());
        let fits = |title: &Row| width > 1 && title.cells.len() == width;
        self.title().is_some_and(fits) && !self.has_prose_title()
    }

    /// How many leading columns name the rows.
    pub fn labels(&self) -> usize {
        let is_label = |&column: &usize| is_label(&self.rows, column);
        (0..).take_while(is_label).count()
    }
}

/// Whether a column that is not the last is empty, or holds a different name in every row.
pub(super) fn is_label(rows: &[Row], column: usize) -> bool {
    let (body, mut seen) = (&rows[rows.len() / 2..], HashSet::new());
    let mut cells = body.iter().map(|row| row.cells.get(column));
    body.iter().any(|row| row.cells.len() > column + 1)
        && cells.all(|cell| {
            cell.is_some_and(|cell| cell.is_empty() || !is_value(cell) && seen.insert(cell))
        })
}

/// Whether cells count up from `first`.
pub(super) fn counts_from<'a>(first: usize, cells: impl IntoIterator<Item = &'a &'a [u8]>) -> bool {
    (cells.into_iter().zip(first..))
        .all(|(cell, expected)| *cell == expected.to_string().as_bytes())
}
