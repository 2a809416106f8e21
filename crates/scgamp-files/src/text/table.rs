//! CSV, TSV and whitespace-separated tables.

use num_complex::Complex64;

use super::cell::{BLANKS, has_cells, has_content, is_missing, number, show, split};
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

pub(super) fn read(text: Text, columns: Option<&str>) -> Outcome<Array> {
    let layout = Layout::of(&text, columns)?;
    let is_plain = !layout.decimal_comma
        && (layout.columns.iter().copied()).eq(layout.columns[0]..layout.width);
    let mut all = Numbers::default();
    text.parse(
        layout.first_line,
        |numbers: &mut Numbers, line| {
            let before = numbers.real.len();
            if is_plain && layout.read_plain_row(line, &mut numbers.real).is_some() {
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
    let shape = match layout.columns.len() {
        1 => vec![all.real.len()],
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
        let is_blank = |byte: u8| byte == b' ' || (byte == b'\t' && self.separator != b'\t');
        let first = self.columns[0];
        for column in 0..self.width {
            let start = line.iter().position(|&byte| !is_blank(byte))?;
            let (value, length) = fast_float2::parse_partial::<f64, _>(&line[start..]).ok()?;
            line = match line[start + length..] {
                _ if !value.is_finite() => return None,
                [] => &[],
                [next, ref rest @ ..] if next == self.separator => rest,
                [b'\t', ref rest @ ..] if self.separator == BLANKS => rest,
                _ => return None,
            };
            if column >= first {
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
        let is_summary = |label: &&&[u8]| {
            SUMMARIES
                .iter()
                .any(|name| label.eq_ignore_ascii_case(name.as_bytes()))
        };
        if let Some(label) = cells.iter().take(self.columns[0].max(1)).find(is_summary) {
            return Err(format!(
                ": remove the row {}, which sums up the others",
                show(label)
            ));
        }
        let found = cells.len();
        if found == 0 {
            return Err(": the value is missing".into());
        }
        if found > self.width || found < self.width && !has_cells(line, self.separator, self.width)
        {
            return Err(format!(
                ": the number of values is {found}, but {} on line {}",
                self.width, self.first_line
            ));
        }
        for &column in &self.columns {
            let cell = cells.get(column).copied().unwrap_or_default();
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
                None if self.columns.len() > 1 => {
                    "is not a number; to leave a column out, pick the others, as in table.csv:a,c-f"
                }
                None => "is not a number",
            };
            return Err(format!(", column {}: {} {fault}", column + 1, show(cell)));
        }
        Ok(())
    }
}
