//! Works out from the top of a table where its numbers are and how they are written.

use super::cell::{has_cells, has_content, is_digits, is_integer, is_number, is_value, show};
use super::lines::{HEAD_LINES, Text};
use super::rows::{COUNTING_RUN, Row, counts_from};
use super::{columns, separator};
use crate::error::{Outcome, refuse};

/// About how much of the file is examined.
const SAMPLE_BYTES: usize = 1 << 16;

pub(super) struct Layout {
    /// The number of the first line of values.
    pub first_line: usize,
    pub separator: u8,
    pub decimal_comma: bool,
    /// How many cells a line has.
    pub width: usize,
    /// Those of them that are read, in the order of the result.
    pub columns: Vec<usize>,
}

impl Layout {
    /// `wanted` is the user's list of columns.
    pub fn of(text: &Text, wanted: Option<&str>) -> Outcome<Self> {
        let (mut count, mut bytes) = (0, 0);
        let sample: Vec<_> = (text.head().filter(|(_, line)| has_content(line)))
            .take_while(|(_, line)| {
                (count, bytes) = (count + 1, bytes + line.len());
                count <= HEAD_LINES || bytes <= SAMPLE_BYTES
            })
            .collect();
        let table = separator::split_sample(&sample)?;
        let separator = table.separator;
        let (labels, Some(mut start)) = (table.labels(), table.start) else {
            match sample.last() {
                Some((line, text)) => refuse!("found no numbers; line {line} is {}", show(text)),
                None => refuse!("the file holds no numbers"),
            }
        };
        let (titles, rows) = table.rows.split_at(start);
        if let Some(title) = damaged_row(titles, &rows[0], labels, separator) {
            refuse!(
                "line {}: {} has a value that is missing or no number; correct it, or start the line with # if it is a header",
                title.line,
                show(title.text)
            );
        }
        if !table.has_header() && is_numbered_header(rows, labels)? {
            start += 1;
        }
        let (titles, rows) = table.rows.split_at(start);
        // pandas writes a missing value in a single column as "".
        if let Some(blank) = titles.last().filter(|row| row.cells.is_empty()) {
            refuse!("line {}: the value is missing", blank.line);
        }
        // The first row may end in empty cells that the header names and other rows fill.
        let named = titles.last().map_or(0, |header| header.cells.len());
        let is_filled = wanted.is_some() || rows.iter().any(|row| row.cells.len() == named);
        let mut width = rows[0].cells.len();
        let fits = named <= width || has_cells(rows[0].text, separator, named);
        if is_filled && fits {
            width = width.max(named);
        }
        let columns = match wanted {
            Some(wanted) => columns::picked(wanted, titles, width)?,
            None => columns::of_values(titles.last().filter(|_| fits), rows, width)?,
        };
        Ok(Self {
            first_line: rows[0].line,
            separator,
            decimal_comma: uses_decimal_comma(rows, &columns)?,
            width,
            columns,
        })
    }
}

/// The last title, if it is rather a row whose value is missing or mistyped.
fn damaged_row<'a>(
    titles: &'a [Row],
    first: &Row,
    labels: usize,
    separator: u8,
) -> Option<&'a Row<'a>> {
    let ((title, above), width) = (titles.split_last()?, first.cells.len());
    let (name, next) = (title.cells.first()?, first.cells.first()?);
    // As S0 above S1.
    let letters = |name: &[u8]| Vec::from_iter(name.split(u8::is_ascii_digit).flatten().copied());
    let is_sibling =
        !is_value(next) && name != next && letters(name) == letters(next) && letters(name) != *name;
    let values: Vec<_> = (0..width)
        .filter(|&column| is_value(first.cells[column]))
        .collect();
    // In a narrow table, little else in its line tells a damaged value from a header.
    let is_damaged = if width == 1 {
        holds_value(title.text)
    } else if title.cells.len() == width {
        let is_bad =
            |&column: &usize| title.cells[column].is_empty() || holds_value(title.cells[column]);
        title.cells.iter().skip(labels).any(|cell| is_decimal(cell))
            || values.len() == 1 && values.iter().all(is_bad)
    } else {
        let is_under_header = above.last().is_some_and(|row| row.cells.len() == width);
        is_under_header && title.cells.len() <= labels && has_cells(title.text, separator, width)
    };
    (is_sibling || is_damaged).then_some(title)
}

fn is_decimal(cell: &[u8]) -> bool {
    cell.contains(&b'.') && is_number(cell)
}

/// Whether a line is a number with a word or a sign before it, or one in another script's digits.
fn holds_value(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || "=:\"".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let is_foreign = text.chars().any(char::is_numeric) && !text.chars().any(char::is_alphabetic);
    is_foreign || words.len() <= 2 && words.iter().any(|word| is_decimal(word.as_bytes()))
}

/// Whether the first row is the header `0,1,2,…` that pandas gives to unnamed columns.
fn is_numbered_header(rows: &[Row], labels: usize) -> Outcome<bool> {
    let [first, rest @ ..] = rows else {
        return Ok(false);
    };
    let (Some(second), [corner, names @ ..]) = (rest.first(), &first.cells[..]) else {
        return Ok(false);
    };
    if !is_value(corner) && second.cells.first().is_some_and(|cell| !cell.is_empty()) {
        let numbered = counts_from(0, names) || (names.len() > 1 && counts_from(1, names));
        let indexed = labels > 0
            || rest
                .iter()
                .all(|row| row.cells.first().is_some_and(|cell| is_digits(cell)));
        if (labels == 0 && numbered) || (corner.is_empty() && indexed) {
            return Ok(true);
        }
    }
    let names = &first.cells[labels.min(first.cells.len())..];
    if !counts_from(0, names) {
        return Ok(false);
    }
    let is_boolean = |cell: &&[u8]| matches!(*cell, b"True" | b"False");
    if second.cells.len() == first.cells.len() && second.cells.iter().any(is_boolean) {
        return Ok(true);
    }
    // pandas writes every float with a point or an exponent.
    let mut below = rest.iter().flat_map(|row| row.cells.iter().skip(labels));
    match (below.any(|cell| is_integer(cell)), names.len()) {
        (false, 3..) => Ok(true),
        (true, ..COUNTING_RUN) => Ok(false),
        _ => refuse!(
            "line {}: {} could be values or the column numbers that pandas writes; \
             remove the line, or write its first value as 0.0",
            first.line,
            show(&names.join(&b','))
        ),
    }
}

fn uses_decimal_comma(rows: &[Row], columns: &[usize]) -> Outcome<bool> {
    let cells = rows.iter().flat_map(|row| {
        (columns.iter()).filter_map(|&column| Some((row.line, *row.cells.get(column)?)))
    });
    let mut with_comma = cells
        .filter(|(_, cell)| cell.contains(&b',') && is_number(cell))
        .peekable();
    let Some(&(line, first)) = with_comma.peek() else {
        return Ok(false);
    };
    let could_be_thousands = |cell: &[u8]| {
        let digits = cell.strip_prefix(b"-").unwrap_or(cell);
        matches!(digits, [b'1'..=b'9', .., b',', _, _, b'0'..=b'9']) && digits.len() <= 7
    };
    if with_comma.all(|(_, cell)| could_be_thousands(cell)) {
        refuse!(
            "line {line}: the comma in {} could mark decimals or thousands; \
             save the file with decimal points and no thousands separators",
            show(first)
        );
    }
    Ok(true)
}
