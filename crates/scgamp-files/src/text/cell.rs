//! Splits a line into cells, and reads a cell as a number.

use num_complex::Complex64;

/// The separator that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// What spreadsheets, R and pandas write in place of a number.
const MISSING: [&str; 14] = [
    "na", "n/a", "<na>", "null", "none", "missing", "-", "?", "#n/a", "#div/0!", "#value!",
    "#num!", "#ref!", "#name?",
];

pub(super) fn is_missing(cell: &[u8]) -> bool {
    MISSING
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark.as_bytes()))
}

/// Whether a line, or the rest of one, is a comment. A spreadsheet's `#N/A` is not.
fn is_comment(text: &[u8]) -> bool {
    let first = || {
        text.split(|byte| b",;| \t".contains(byte))
            .next()
            .unwrap_or(text)
    };
    match text {
        [b'#', ..] => !is_missing(first()),
        [b'%', ..] | [b'/', b'/', ..] => true,
        _ => false,
    }
}

/// Whether a line holds anything but separators and a comment.
pub(super) fn has_content(line: &[u8]) -> bool {
    // The last byte of a DOS file may be Ctrl-Z.
    let filler = |byte: &u8| b",;| \t\x1a".contains(byte);
    !line.iter().all(filler) && !is_comment(line.trim_ascii_start())
}

/// The cells of a line without their quotes and padding, up to the last that is not empty.
pub(super) fn split(line: &[u8], separator: u8) -> Vec<&[u8]> {
    let comment = memchr::memchr_iter(b'#', line).find(|&at| {
        at > 0 && line[at - 1] == b' ' && is_comment(&line[at..]) && !line[at..].contains(&b'"')
    });
    let line = &line[..comment.unwrap_or(line.len())];
    let mut quoted = false;
    let cells = line.split(|&byte| {
        quoted ^= byte == b'"';
        !quoted && (byte == separator || (separator == BLANKS && byte == b'\t'))
    });
    let mut cells: Vec<_> = (cells.filter(|cell| separator != BLANKS || !cell.is_empty()))
        .map(|cell| match cell.trim_ascii() {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            cell => cell,
        })
        .collect();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

/// Whether a line has separators enough for `count` cells, of which the last may be empty.
pub(super) fn has_cells(line: &[u8], separator: u8, count: usize) -> bool {
    separator != BLANKS && memchr::memchr_iter(separator, line).count() + 1 >= count
}

/// A cell's value, and whether it is written as a complex number.
pub(super) fn number(cell: &[u8], decimal_comma: bool) -> Option<(Complex64, bool)> {
    if decimal_comma && cell.contains(&b'.') {
        return None;
    }
    if let Ok(real) = fast_float2::parse::<f64, _>(cell) {
        return Some((real.into(), false));
    }
    let mut text = str::from_utf8(cell)
        .ok()?
        .trim()
        .to_ascii_lowercase()
        .into_bytes();
    if !text.is_ascii() {
        text = str::from_utf8(&text).ok()?.replace('−', "-").into_bytes();
    }
    for byte in &mut text {
        match *byte {
            b',' if decimal_comma => *byte = b'.',
            // Fortran's exponent.
            b'd' => *byte = b'e',
            _ => {}
        }
    }
    match &text[..] {
        b"true" => Some((1.0.into(), false)),
        b"false" => Some((0.0.into(), false)),
        // NumPy brackets complex numbers. An accountant's (1.5) is not one.
        [b'(', inner @ .., b'j', b')'] | [inner @ .., b'i' | b'j'] => Some((complex(inner)?, true)),
        text => Some((fast_float2::parse::<f64, _>(text).ok()?.into(), false)),
    }
}

/// Reads `a+b` or `b`, whose imaginary unit has been removed.
fn complex(text: &[u8]) -> Option<Complex64> {
    let (first, length) = fast_float2::parse_partial(text).ok()?;
    let (sign, rest) = match text[length..].trim_ascii_start() {
        [] => return Some(Complex64::new(0.0, first)),
        [b'+', rest @ ..] => (1.0, rest),
        [b'-', rest @ ..] => (-1.0, rest),
        _ => return None,
    };
    let second: f64 = fast_float2::parse(rest.trim_ascii()).ok()?;
    Some(Complex64::new(first, sign * second))
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    number(cell, false).or_else(|| number(cell, true)).is_some()
}

pub(super) fn is_digits(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

pub(super) fn is_integer(cell: &[u8]) -> bool {
    is_digits(cell.strip_prefix(b"-").unwrap_or(cell))
}

/// Whether a cell stands where a number should, even if it is mistyped or missing.
pub(super) fn is_value(cell: &[u8]) -> bool {
    is_number(cell) || is_missing(cell) || is_numeral(cell)
}

/// A number with a fault or a short unit, such as `1.5.2` or `5 mV`.
pub(super) fn is_numeral(cell: &[u8]) -> bool {
    let first = (String::from_utf8_lossy(cell).chars()).find(|c| c.is_alphanumeric());
    let letters = cell
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    first.is_some_and(|c| c.is_ascii_digit()) && letters <= 3 && !is_date(cell)
}

/// Whether a cell starts as `2024-01`, `31.01.24`, `1/31/2024`, `31 Jan 2024` or `12:30` does.
fn is_date(cell: &[u8]) -> bool {
    let mut parts = cell.split(|byte| b"-/. ".contains(byte));
    match [parts.next(), parts.next(), parts.next()] {
        [Some([_, b':', _, _, ..] | [_, _, b':', _, _, ..]), ..] => true,
        [Some([b'1' | b'2', _, _, _]), Some([b'0' | b'1', _]), None] => cell[4] == b'-',
        [
            Some(first @ ([_] | [_, _] | [_, _, _, _])),
            Some(month),
            Some([b'0'..=b'9', _, ..]),
        ] => {
            is_digits(first)
                && match month {
                    [_] | [_, _] => is_digits(month),
                    [_, _, _] => month.iter().all(u8::is_ascii_alphabetic),
                    _ => false,
                }
        }
        _ => false,
    }
}

/// A cell as it appears in messages.
pub(super) fn show(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell);
    format!("{:?}", text.chars().take(40).collect::<String>())
}
