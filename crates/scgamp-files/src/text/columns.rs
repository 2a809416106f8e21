//! Which columns of a table hold its values: those that the user picks, or all but names and ids.

use std::collections::HashSet;

use super::cell::{is_digits, is_number, number, show};
use super::rows::{COUNTING_RUN, Row, counts_from, is_label};
use crate::error::{Outcome, refuse};
use crate::location::list;

/// Headers that mark a leading column of whole numbers as the rows' names.
const INDEX_NAMES: [&str; 11] = [
    "i",
    "#",
    "unnamed: 0",
    "row",
    "rows",
    "rownames",
    "sample",
    "subject",
    "patient",
    "pool",
    "well",
];
/// The same, as the last word of a header.
const INDEX_WORDS: [&str; 4] = ["index", "idx", "no", "nr"];
/// Whole numbers with this many digits, among values that have fewer, look like ids.
const ID_DIGITS: usize = 4;

/// The name of each of `width` columns; none if the line is a title and no header.
fn names(header: &Row, width: usize) -> Option<Vec<String>> {
    let mut names: Vec<_> = (header.cells.iter())
        .map(|cell| String::from_utf8_lossy(cell).into_owned())
        .collect();
    // R's write.table gives the row names no header, and others leave the last one empty.
    if names.len() + 1 == width {
        let ends_empty = matches!(
            header.text,
            [.., b',' | b';' | b'\t' | b'|'] | [.., b'"', b'"']
        );
        names.insert(if ends_empty { names.len() } else { 0 }, String::new());
    }
    (names.len() >= width).then_some(names)
}

/// The columns of a list such as `a,c-f,9-`. Names may be on any title line, as above units.
pub(super) fn picked(wanted: &str, titles: &[Row], width: usize) -> Outcome<Vec<usize>> {
    let mut headers = titles.iter().rev().filter_map(|title| names(title, width));
    let nearest = pick(wanted, &headers.next().unwrap_or_default(), width);
    nearest.or_else(|cause| {
        let higher = headers.find_map(|names| pick(wanted, &names, width).ok());
        higher.ok_or(cause)
    })
}

fn pick(wanted: &str, names: &[String], width: usize) -> Outcome<Vec<usize>> {
    let names = &names[..width.min(names.len())];
    // Where the headers are numbers, a number is a header and no position.
    let by_position = !names.iter().any(|name| is_digits(name.as_bytes()));
    let find = |word: &str| {
        let position = || word.trim().parse::<usize>().ok()?.checked_sub(1);
        (names.iter().position(|name| name == word.trim()))
            .or_else(|| position().filter(|&column| by_position && column < width))
    };
    // A name may itself hold a comma or a dash.
    let items = match find(wanted) {
        Some(_) => vec![wanted],
        None => wanted.split(',').collect(),
    };
    let mut columns = Vec::new();
    for item in items {
        if names.iter().filter(|name| *name == item.trim()).count() > 1 {
            refuse!("several columns are named {item:?}; give a position, counting from 1");
        }
        let range = |(dash, _)| match (find(&item[..dash])?, &item[dash + 1..]) {
            (first, "") => Some(first..width),
            (first, last) => Some(first..find(last).filter(|&last| last >= first)? + 1),
        };
        let one = find(item).map(|column| column..column + 1);
        match one.or_else(|| item.match_indices('-').find_map(range)) {
            Some(range) => columns.extend(range),
            None if names.is_empty() => refuse!(
                "there is no column {item:?}; the table has no header, so give positions from 1 to {width}"
            ),
            None => refuse!("there is no column {item:?}; the table has {}", list(names)),
        }
    }
    Ok(columns)
}

/// The columns that hold no row names, index or ids.
pub(super) fn of_values(header: Option<&Row>, rows: &[Row], width: usize) -> Outcome<Vec<usize>> {
    let names = header.and_then(|header| names(header, width));
    let mut columns = Vec::new();
    for column in 0..width {
        let cells = || rows.iter().filter_map(|row| row.cells.get(column));
        let is_leading = columns.is_empty();
        let is_index = match names.as_ref().map(|names| names[column].as_str()) {
            Some("") if column == 0 => {
                header.is_some_and(|header| header.cells.len() >= width)
                    || rows[0].text.starts_with(b"\"")
                        && !rows[0].text.ends_with(b"\"")
                        && cells().all(|cell| is_digits(cell))
                    || counts_from(0, cells())
                    || counts_from(1, cells())
            }
            // A transistor's current is also called Id.
            Some(name) if is_id(name) => !cells().any(|cell| has_fraction(cell)),
            Some(name) => is_leading && is_index(name) && cells().all(|cell| is_digits(cell)),
            None => false,
        };
        // A table's only column is its values, whatever it is called.
        let is_only = is_leading && column + 1 == width;
        let is_name = is_leading && is_label(rows, column) && !cells().any(|cell| is_number(cell));
        if is_only || !(is_index || is_name) {
            columns.push(column);
        }
    }
    if let [first, _, ..] = columns[..] {
        refuse_unmarked_ids(rows, first)?;
    }
    Ok(columns)
}

fn has_fraction(cell: &[u8]) -> bool {
    (number(cell, cell.contains(&b','))).is_some_and(|(value, _)| value.re.fract() != 0.0)
}

fn last_word(name: &str) -> String {
    let mut words = name.rsplit(|c: char| !c.is_alphanumeric());
    (words.find(|word| !word.is_empty()).unwrap_or_default()).to_lowercase()
}

/// Such as `id`, `sample_id` and `SampleID`, but not `lipid`.
fn is_id(name: &str) -> bool {
    let stem = name.strip_suffix("ID").or(name.strip_suffix("Id"));
    last_word(name) == "id" || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

fn is_index(name: &str) -> bool {
    let lower = name.to_lowercase();
    INDEX_NAMES.contains(&lower.strip_suffix("id").unwrap_or(&lower))
        || INDEX_WORDS.contains(&last_word(name).as_str())
}

/// Whole numbers that only rise, or that are long and distinct among short ones, may be ids.
fn refuse_unmarked_ids(rows: &[Row], column: usize) -> Outcome<()> {
    let cells: Vec<&[u8]> =
        (rows.iter().filter_map(|row| row.cells.get(column).copied())).collect();
    let is_long = |cell: &&[u8]| is_digits(cell) && cell.len() >= ID_DIGITS;
    let rises = cells.len() >= COUNTING_RUN
        && cells.iter().all(|cell| is_digits(cell))
        && cells.is_sorted_by(|a, b| (a.len(), a) < (b.len(), b));
    let stands_out = cells.len() >= 3
        && cells.iter().all(is_long)
        && HashSet::<_>::from_iter(&cells).len() == cells.len()
        && !(rows
            .iter()
            .flat_map(|row| row.cells.iter().skip(column + 1)))
        .any(is_long);
    if rises || stands_out {
        refuse!(
            "line {}: column {} counts the rows or names them ({}, {}, …), so it could be an index \
             or values; head it \"id\", or pick the values by adding :{}- or :{1}- to the file's name",
            rows[0].line,
            column + 1,
            show(cells[0]),
            show(cells[1]),
            column + 2
        );
    }
    Ok(())
}
