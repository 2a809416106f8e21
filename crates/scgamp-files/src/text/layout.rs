//! Works out from the top of a table where its numbers are and how they are written.

use std::collections::HashSet;

use super::cell::{BLANKS, has_content, is_missing, number, show, split};
use super::lines::{HEAD_LINES, Text};
use crate::error::{Outcome, refuse};

/// About how much of the file is examined.
const SAMPLE_BYTES: usize = 1 << 16;
/// From this many on, cells that count 0, 1, 2, … are unlikely to be data.
pub(super) const COUNTING_RUN: usize = 8;
/// Headers that mark a column of row numbers.
const INDEX_NAMES: [&str; 12] = [
    "index",
    "idx",
    "id",
    "row",
    "rows",
    "i",
    "no",
    "no.",
    "#",
    "unnamed: 0",
    "sample",
    "rownames",
];

pub(super) struct Layout {
    /// The number of the first line of values.
    pub first_line: usize,
    pub separator: u8,
    pub decimal_comma: bool,
    /// How many cells at the start of each line name the row.
    pub labels: usize,
    /// How many values follow them.
    pub width: usize,
}

struct Row<'a> {
    line: usize,
    cells: Vec<&'a [u8]>,
}

impl Layout {
    pub fn of(text: &Text) -> Outcome<Self> {
        let (mut count, mut bytes) = (0, 0);
        let sample: Vec<_> = (text.head().filter(|(_, line)| has_content(line)))
            .take_while(|(_, line)| {
                (count, bytes) = (count + 1, bytes + line.len());
                count <= HEAD_LINES || bytes <= SAMPLE_BYTES
            })
            .collect();
        let rows_by = |separator| -> Vec<Row> {
            let row = |&(line, text)| Row {
                line,
                cells: split(text, separator),
            };
            sample.iter().map(row).collect()
        };
        let mut separator = choose_separator(&sample);
        let mut rows = rows_by(separator);
        if separator == b',' && is_one_column_with_commas(&rows)? {
            separator = b';';
            rows = rows_by(separator);
        }
        let mut labels = count_labels(&rows);
        let Some(mut start) = rows.iter().position(|row| row.is_data(labels)) else {
            match sample.last() {
                Some((line, text)) => refuse!("found no numbers; line {line} is {}", show(text)),
                None => refuse!("the file holds no numbers"),
            }
        };
        // In a narrow table, little else in its line tells a damaged first value from a header.
        if let Some(((line, text), title)) = sample.iter().zip(&rows).take(start).next_back() {
            let is_damaged = match rows[start].cells.len() {
                1 => holds_value(text),
                width => {
                    title.cells.len() == width
                        && title.cells.iter().skip(labels).any(|cell| is_decimal(cell))
                }
            };
            if is_damaged {
                refuse!(
                    "line {line}: {} has a value that is missing or no number; correct it, or start the line with # if it is a header",
                    show(text)
                );
            }
        }
        if is_numbered_header(&rows[start..], labels)? {
            start += 1;
        }
        let (titles, rows) = rows.split_at(start);
        // pandas writes a missing value in a single column as "".
        if let Some(blank) = titles.last().filter(|row| row.cells.is_empty()) {
            refuse!("line {}: the value is missing", blank.line);
        }
        let cells = rows[0].cells.len();
        if labels == 0 && cells > 1 && has_index(titles.last(), rows)? {
            labels = 1;
        }
        Ok(Self {
            first_line: rows[0].line,
            separator,
            decimal_comma: uses_decimal_comma(rows, labels)?,
            labels,
            width: cells.saturating_sub(labels),
        })
    }
}

fn is_number(cell: &[u8]) -> bool {
    number(cell, false).or_else(|| number(cell, true)).is_some()
}

fn is_decimal(cell: &[u8]) -> bool {
    cell.contains(&b'.') && is_number(cell)
}

fn is_digits(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

fn is_integer(cell: &[u8]) -> bool {
    is_digits(cell.strip_prefix(b"-").unwrap_or(cell))
}

/// Whether a cell stands where a number should, even if it is mistyped or missing.
fn is_value(cell: &[u8]) -> bool {
    let is_date = matches!(cell, [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', ..]);
    let first = cell.iter().find(|byte| byte.is_ascii_alphanumeric());
    let letters = cell
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    let numeral = first.is_some_and(u8::is_ascii_digit) && letters <= 3 && !is_date;
    numeral || is_missing(cell) || is_number(cell)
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

/// Whether cells count up from `first`.
fn counts_from<'a>(first: usize, cells: impl IntoIterator<Item = &'a &'a [u8]>) -> bool {
    (cells.into_iter().zip(first..))
        .all(|(cell, expected)| *cell == expected.to_string().as_bytes())
}

impl Row<'_> {
    /// A damaged row of values must be reported, not skipped as a title.
    fn is_data(&self, labels: usize) -> bool {
        let cells = self.cells.get(labels..).unwrap_or_default();
        let values = cells.iter().filter(|cell| is_value(cell)).count();
        cells.first().is_some_and(|cell| is_value(cell)) || 2 * values > cells.len()
    }
}

/// The separator that leaves the fewest cells unread in the last lines, which are past any title.
fn choose_separator(sample: &[(usize, &[u8])]) -> u8 {
    let last = &sample[sample.len() - sample.len().div_ceil(2).min(4)..];
    let cost = |&separator: &u8| {
        let (mut barren, mut unread) = (0, 0);
        for (_, line) in last {
            let cells = split(line, separator);
            barren += usize::from(!cells.iter().any(|cell| is_number(cell)));
            // A row's name is no fault, but a number joined to other things is.
            let filled = cells.iter().filter(|cell| !cell.is_empty());
            unread += filled
                .filter(|cell| is_value(cell) && !is_number(cell))
                .count();
        }
        let absent = !last.iter().any(|(_, line)| line.contains(&separator));
        (barren, unread, absent)
    };
    [b',', b';', b'\t', b'|', BLANKS]
        .into_iter()
        .min_by_key(cost)
        .unwrap_or(b',')
}

/// Lines such as `3,14` are either two integers or one number with a decimal comma.
fn is_one_column_with_commas(rows: &[Row]) -> Outcome<bool> {
    let start = rows.iter().position(|row| row.is_data(0));
    let (titles, rows) = rows.split_at(start.unwrap_or(0));
    let fits = |row: &Row| match row.cells[..] {
        [whole] => is_integer(whole),
        [whole, fraction] => is_integer(whole) && is_number(&[whole, b".", fraction].concat()),
        _ => false,
    };
    let pairs = || rows.iter().filter(|row| row.cells.len() == 2);
    let two_names = titles.last().is_some_and(|header| header.cells.len() == 2);
    let (Some(first), false, true) = (pairs().next(), two_names, rows.iter().all(fits)) else {
        return Ok(false);
    };
    // Nobody writes an integer as -0 or 05.
    if pairs().any(|row| matches!(row.cells[..], [b"-0", _] | [_, [b'0', b'0'..=b'9', ..]])) {
        return Ok(true);
    }
    refuse!(
        "line {}: {} could be two values or one with a decimal comma; \
         use decimal points, or add a header that names both columns",
        first.line,
        show(&first.cells.join(&b','))
    )
}

/// How many leading columns are empty, or hold a different name in every row.
fn count_labels(rows: &[Row]) -> usize {
    let body = &rows[rows.len() / 2..];
    let is_label = |&column: &usize| {
        let mut seen = HashSet::new();
        let labelled = |row: &Row| row.cells.len() > column + 1 && !is_value(row.cells[column]);
        !body.is_empty()
            && body.iter().all(labelled)
            && (body.iter().map(|row| row.cells[column]))
                .all(|cell| cell.is_empty() || seen.insert(cell))
    };
    (0..).take_while(is_label).count()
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

/// Whether the first column, which holds numbers, only numbers the rows.
fn has_index(header: Option<&Row>, rows: &[Row]) -> Outcome<bool> {
    let column = || rows.iter().filter_map(|row| row.cells.first());
    let counts = counts_from(0, column()) || counts_from(1, column());
    let names = header.map_or(&[][..], |header| &header.cells);
    let marked = match (names.first(), rows[0].cells.len().checked_sub(names.len())) {
        (Some([]), Some(0)) => true,
        (Some(name), Some(0)) => {
            let known = |known: &&str| name.eq_ignore_ascii_case(known.as_bytes());
            INDEX_NAMES.iter().any(known) && column().all(|cell| is_digits(cell))
        }
        // R's write.table gives the row names no header.
        (Some(_), Some(1)) => counts,
        _ => false,
    };
    if !marked && counts && rows.len() >= COUNTING_RUN {
        refuse!(
            "line {}: column 1 counts the rows, so it could be an index or values; \
             remove it, head it \"index\", or write its values with a decimal point",
            rows[0].line
        );
    }
    Ok(marked)
}

fn uses_decimal_comma(rows: &[Row], labels: usize) -> Outcome<bool> {
    let cells = rows
        .iter()
        .flat_map(|row| row.cells.iter().skip(labels).map(|&cell| (row.line, cell)));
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
