//! Finds what separates a table's cells, where a comma may also mark decimals.

use super::cell::{BLANKS, is_integer, is_number, is_numeral, show, split};
use super::rows::{Row, Sample, Table};
use crate::error::{Outcome, refuse};

const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', BLANKS];

/// The lines, split at the separator that they use.
pub(super) fn split_sample<'a>(sample: &Sample<'a>) -> Outcome<Table<'a>> {
    // The last lines are past any title.
    let last = &sample[sample.len() - sample.len().div_ceil(2).min(4)..];
    let best = SEPARATORS.into_iter().min_by_key(|&next| cost(last, next));
    if let Some(separator) = best.filter(|&best| best != b',') {
        return Ok(Table::of(sample, separator));
    }
    let by_commas = Table::of(sample, b',');
    let mut rivals = SEPARATORS[1..].iter().copied();
    let Some(rival) = rivals.find(|&rival| leaves_commas_in_numbers(last, rival)) else {
        return Ok(match is_one_column(&by_commas)? {
            true => Table::of(sample, b';'),
            false => by_commas,
        });
    };
    // `S0;-1,25` also reads as the name `S0;-1` and the value 25.
    let by_rival = Table::of(sample, rival);
    match (by_commas.has_header(), by_rival.has_header(), rival) {
        (true, false, _) => Ok(by_commas),
        // `Plate 1,25` and `Plate 2,30` would have the same name.
        (true, true, BLANKS) if names_repeat(&by_rival) => Ok(by_commas),
        (true, true, BLANKS) | (false, false, BLANKS) => refuse!(
            "line {}: the comma in {} could separate values or mark decimals; \
             add a header with one word for each column",
            last[0].0,
            show(last[0].1)
        ),
        _ => Ok(by_rival),
    }
}

fn names_repeat(table: &Table) -> bool {
    (table.rows.windows(2)).any(|pair| pair[0].cells.first() == pair[1].cells.first())
}

/// The lines with no number, then the cells that are left unread, then whether it never occurs.
fn cost(lines: &Sample, separator: u8) -> (usize, usize, bool) {
    let (mut barren, mut unread) = (0, 0);
    for (_, line) in lines {
        let cells = split(line, separator);
        barren += usize::from(!cells.iter().any(|cell| is_number(cell)));
        // A row's name is no fault, but a number joined to other things is.
        let is_unread = |cell: &&&[u8]| !is_number(cell) && is_numeral(cell);
        unread += cells.iter().filter(is_unread).count();
    }
    let absent = !lines.iter().any(|(_, line)| line.contains(&separator));
    (barren, unread, absent)
}

/// Whether `separator` splits every line, and so that each comma falls among a value's digits.
fn leaves_commas_in_numbers(lines: &Sample, separator: u8) -> bool {
    let is_decimal = |cell: &[u8]| {
        let among_digits = |at: usize| {
            at > 0
                && cell[at - 1].is_ascii_digit()
                && cell.get(at + 1).is_some_and(u8::is_ascii_digit)
        };
        memchr::memchr_iter(b',', cell).all(among_digits)
            && (is_number(cell) || separator != BLANKS && is_numeral(cell))
    };
    lines.iter().all(|(_, line)| {
        let cells = split(line, separator);
        let mut values = cells.iter().skip(1).filter(|cell| cell.contains(&b','));
        // In `1.5,Plot 8,8`, the first blank comes too late to end a name.
        let is_name = |cell: &&[u8]| {
            !cell
                .windows(2)
                .any(|pair| pair[0] == b',' && pair[1] != b' ')
        };
        (separator != BLANKS || cells.first().is_some_and(is_name))
            && values.clone().count() > 0
            && values.all(|cell| is_decimal(cell))
    })
}

/// Lines such as `3,14` are either two integers or one number with a decimal comma.
fn is_one_column(table: &Table) -> Outcome<bool> {
    let rows = &table.rows[table.start.unwrap_or(0)..];
    let fits = |row: &Row| match row.cells[..] {
        [whole] => is_integer(whole),
        [whole, fraction] => is_integer(whole) && is_number(&[whole, b".", fraction].concat()),
        _ => false,
    };
    let pairs = || rows.iter().filter(|row| row.cells.len() == 2);
    let two_names =
        table.title().is_some_and(|title| title.cells.len() == 2) && !table.has_prose_title();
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
