//! The results of pooled tests, as a lab writes them down.

use std::collections::HashMap;
use std::path::Path;

use amp::Recovery;
use glm_core::Values;
use ndarray::{Array1, IxDyn};
use scgamp_files::{Line, read_lines, split_location};

use super::arrays::{read_measurements, values_of};
use super::plan::{MOST_TEXT, Names, POOL_HEADS, column_of};
use crate::{Error, Result};

const YES: [&str; 7] = ["positive", "pos", "yes", "y", "+", "true", "detected"];
const NO: [&str; 9] = [
    "negative",
    "neg",
    "no",
    "n",
    "-",
    "−",
    "–",
    "false",
    "not detected",
];
const MISSING: [&str; 14] = [
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "none",
    "?",
    "missing",
    "failed",
    "fail",
    "invalid",
    "inconclusive",
    "error",
];
const RESULT_HEADS: [&str; 6] = ["result", "results", "outcome", "count", "counts", "call"];

/// A result, NaN if it is missing, and whether it was a word for yes or no.
fn parse(text: &str) -> Option<(f64, bool)> {
    let is_among = |words: &[&str]| {
        words
            .iter()
            .any(|word| text.trim().eq_ignore_ascii_case(word))
    };
    match [&YES[..], &NO, &MISSING].map(is_among) {
        [true, ..] => Some((1.0, true)),
        [_, true, _] => Some((0.0, true)),
        [.., true] => Some((f64::NAN, false)),
        _ => text
            .trim()
            .replace(',', ".")
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .map(|number| (number, false)),
    }
}

/// The numbers for results in words or figures, each given with its place for a message.
pub fn parse_results<'a>(
    results: impl IntoIterator<Item = (String, &'a str)>,
    recovery: &Recovery<'_>,
) -> Result<Array1<f64>> {
    let number = |(place, text): (String, &str)| match parse(text) {
        Some((_, true)) if !recovery.is_for_yes_or_no() => Err(format!(
            "{place}: `{text}` is a yes or no, but the channel takes counts; use the channel `any-positive`"
        )),
        Some((number, _)) if number.is_nan() && !recovery.is_for_items() => {
            Err(format!("{place} is missing"))
        }
        Some((number, _)) => Ok(number),
        None if !recovery.is_for_items() => Err(format!("{place}: `{text}` is not a number")),
        None => Err(format!(
            "{place}: `{text}` is no result; write a number, positive or negative, yes or no, + or -, or failed"
        )),
    };
    results
        .into_iter()
        .map(number)
        .collect::<Result<_, _>>()
        .map_err(Error::Invalid)
}

/// Each pool's line and cell; `None` if the lines are not one result for each pool.
fn cells<'a>(
    lines: &'a [Line],
    wanted: Option<&str>,
    names: &Names,
    m: usize,
) -> Result<Option<Vec<(usize, &'a str)>>, String> {
    let cell = |line: &'a Line, column: usize| {
        (
            line.number,
            line.cells.get(column).map_or("", String::as_str),
        )
    };
    let heads = wanted
        .as_ref()
        .map_or(&RESULT_HEADS[..], std::slice::from_ref);
    let numbers = Vec::from_iter((1..=m).map(|pool| pool.to_string()));
    let pools = if names.pools.is_empty() {
        &numbers
    } else {
        &names.pools
    };
    // A table of numbers may write the pool 7 as 7.0.
    let key = |name: &str| name.strip_suffix(".0").unwrap_or(name).to_lowercase();
    let places: HashMap<_, _> = pools
        .iter()
        .enumerate()
        .map(|(place, name)| (key(name), place))
        .collect();
    let place_of = |name: &str| places.get(&key(name)).copied();
    // A title and a header end where results begin.
    let is_data = |line: &Line| {
        line.cells.last().is_some_and(|last| parse(last).is_some())
            && (line.cells.len() < 3 || line.cells.iter().skip(1).all(|cell| parse(cell).is_some()))
    };
    let named = lines.iter().position(|line| {
        column_of(line, heads).is_some()
            && (line.cells.len() == 1 || wanted.is_some() || column_of(line, &POOL_HEADS).is_some())
    });
    let Some(start) = named
        .map(|place| place + 1)
        .or(lines.iter().position(is_data).filter(|_| wanted.is_none()))
    else {
        return Ok(None);
    };
    let rows = Vec::from_iter(lines[start..].iter().filter(|line| !line.cells.is_empty()));
    let (header, width) = (
        named.map(|place| &lines[place]),
        rows.iter().map(|line| line.cells.len()).max().unwrap_or(0),
    );
    let column = header
        .and_then(|header| column_of(header, heads))
        .unwrap_or(width.saturating_sub(1));
    let stated = header.and_then(|header| column_of(header, &POOL_HEADS));
    let is_first_names = width == 2
        && column == 1
        && rows
            .iter()
            .all(|line| place_of(&line.cells[0]).is_some() && line.cells[0] != "0");
    let is_distinct = || {
        rows.iter()
            .map(|line| &line.cells[0])
            .collect::<std::collections::HashSet<_>>()
            .len()
            == rows.len()
    };
    let label = stated.filter(|&own| {
        !names.pools.is_empty()
            || rows
                .iter()
                .all(|line| place_of(cell(line, own).1).is_some())
    });
    if let Some(label) = label
        .or((is_first_names && is_distinct()).then_some(0))
        .filter(|_| places.len() == m)
    {
        let mut found = vec![(0, ""); m];
        for line in rows {
            let (number, name) = cell(line, label);
            let place = place_of(name)
                .ok_or_else(|| format!("line {number}: the plan has no pool `{name}`"))?;
            if let (earlier @ 1.., _) = std::mem::replace(&mut found[place], cell(line, column)) {
                return Err(format!(
                    "lines {earlier} and {number} both give a result for the pool `{name}`"
                ));
            }
        }
        return Ok(Some(found));
    }
    let is_worded = || rows.iter().any(|line| parse(&line.cells[0]).is_none());
    let is_column = width == 1 || header.is_some() || width == 2 && is_worded();
    Ok(match rows[..] {
        [line] if line.cells.len() == m => Some((0..m).map(|column| cell(line, column)).collect()),
        _ if is_column && rows.len() == m => {
            Some(rows.iter().map(|line| cell(line, column)).collect())
        }
        // An empty line is a missing result only where that makes the number right.
        _ if width == 1 && lines.len() - start == m => {
            Some(lines[start..].iter().map(|line| cell(line, 0)).collect())
        }
        _ if is_column => {
            return Err(format!(
                "there are {} results for {m} tests; write `failed` for any that is missing",
                rows.len()
            ));
        }
        _ => None,
    })
}

/// Reads the y that `recovery` is to solve. For items in pools it may be in words, have gaps, and go by
/// the pools' `names` in any order.
pub fn read_results(
    location: &Path,
    recovery: &Recovery<'_>,
    names: &Names,
) -> Result<Values<'static, IxDyn>> {
    let in_file = |cause: String| Error::Invalid(format!("{}: {cause}", location.display()));
    let ((path, wanted), m) = (split_location(location), recovery.size()[0]);
    let as_words = || {
        let lines = read_lines(path, MOST_TEXT)?.unwrap_or_default();
        let found = cells(&lines, wanted, names, m).map_err(in_file)?;
        let placed = found.map(|cells| {
            cells
                .into_iter()
                .map(|(line, text)| (format!("{}: line {line}", location.display()), text))
        });
        placed
            .map(|cells| Ok(parse_results(cells, recovery)?.into_dyn().into()))
            .transpose()
    };
    if !recovery.is_for_items() {
        return read_measurements(location, recovery).map_err(|refusal| match as_words() {
            Err(Error::Invalid(cause)) if cause.contains("any-positive") => Error::Invalid(cause),
            _ => refusal,
        });
    }
    match as_words()? {
        Some(y) => Ok(y),
        None => Ok(values_of(scgamp_files::read_with_gaps(location)?)),
    }
}
