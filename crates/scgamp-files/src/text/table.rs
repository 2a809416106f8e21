//! CSV, TSV and whitespace-separated tables.

use std::fs::File;

use num_complex::Complex64;

use super::cell::{BLANKS, has_content, is_missing, number, show, split};
use super::layout::Layout;
use super::lines::Text;
use crate::error::Outcome;
use crate::limits::checked_count;
use crate::{Array, Order, Values};

/// Labels of rows that a spreadsheet adds under the values.
const SUMMARIES: [&str; 5] = ["total", "totals", "sum", "mean", "average"];

/// Values whose imaginary parts are kept only as far as the last complex one.
#[derive(Default)]
struct Numbers {
    real: Vec<f64>,
    imaginary: Vec<f64>,
}

impl Numbers {
    fn extend(&mut self, real: &[f64], imaginary: &[f64]) {
        if !imaginary.is_empty() {
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.extend(imaginary);
        }
        self.real.extend(real);
    }

    fn into_values(mut self) -> Values {
        if self.imaginary.is_empty() {
            return Values::F64(self.real);
        }
        self.imaginary.resize(self.real.len(), 0.0);
        let pairs = self.real.into_iter().zip(self.imaginary);
        Values::C64(pairs.map(|(re, im)| Complex64::new(re, im)).collect())
    }
}

pub(crate) fn read(file: File) -> Outcome<Array> {
    let text = Text::open(file)?;
    let layout = Layout::of(&text)?;
    let mut all = Numbers::default();
    text.parse(
        layout.first_line,
        |numbers: &mut Numbers, line| {
            let before = numbers.real.len();
            if layout.read_plain_row(line, &mut numbers.real).is_some() {
                return Ok(());
            }
            numbers.real.truncate(before);
            layout.read_row(line, numbers)
        },
        |piece| {
            let bytes_each = if all.imaginary.is_empty() { 8 } else { 32 };
            checked_count(&[all.real.len() + piece.real.len()], bytes_each)?;
            all.extend(&piece.real, &piece.imaginary);
            Ok(())
        },
    )?;
    let shape = match layout.width {
        0 | 1 => vec![all.real.len()],
        width => vec![all.real.len() / width, width],
    };
    let (order, values) = (Order::RowMajor, all.into_values());
    Ok(Array {
        shape,
        order,
        values,
    })
}

impl Layout {
    /// The fast path: reads a line of bare, finite numbers in one pass, and gives up on any other.
    fn read_plain_row(&self, mut line: &[u8], out: &mut Vec<f64>) -> Option<()> {
        if self.decimal_comma || self.width == 0 {
            return None;
        }
        let is_blank = |byte: u8| byte == b' ' || (byte == b'\t' && self.separator != b'\t');
        let cells = self.labels + self.width;
        for column in 0..cells {
            let start = line.iter().position(|&byte| !is_blank(byte))?;
            let (value, length) = fast_float2::parse_partial::<f64, _>(&line[start..]).ok()?;
            line = match line[start + length..] {
                _ if !value.is_finite() => return None,
                [] => &[],
                [next, ref rest @ ..] if next == self.separator => rest,
                [b'\t', ref rest @ ..] if self.separator == BLANKS => rest,
                _ => return None,
            };
            if column >= self.labels {
                out.push(value);
            }
        }
        line.trim_ascii().is_empty().then_some(())
    }

    /// Reads any line. An error continues the words "line N".
    fn read_row(&self, line: &[u8], out: &mut Numbers) -> Result<(), String> {
        if !has_content(line) {
            return Ok(());
        }
        let cells = split(line, self.separator);
        let (labels, values) = cells.split_at(self.labels.min(cells.len()));
        let is_summary = |label: &&&[u8]| {
            SUMMARIES
                .iter()
                .any(|name| label.eq_ignore_ascii_case(name.as_bytes()))
        };
        if let Some(label) = labels.iter().find(is_summary) {
            return Err(format!(
                ": remove the row {}, which sums up the others",
                show(label)
            ));
        }
        for (column, &cell) in (self.labels + 1..).zip(values) {
            let fault = match number(cell, self.decimal_comma) {
                Some((value, complex)) if value.is_finite() => {
                    out.extend(&[value.re], &[value.im][..usize::from(complex)]);
                    continue;
                }
                Some(_) => "is not finite",
                None if cell.is_empty() || is_missing(cell) => "is a missing value",
                None if number(cell, !self.decimal_comma).is_some() => {
                    "has another decimal mark than other values; use points throughout"
                }
                None => "is not a number",
            };
            return Err(format!(", column {column}: {} {fault}", show(cell)));
        }
        match values.len() {
            0 => Err(": the value is missing".into()),
            found if found == self.width => Ok(()),
            found => Err(format!(
                ": the number of values is {found}, but {} on line {}",
                self.width, self.first_line
            )),
        }
    }
}
