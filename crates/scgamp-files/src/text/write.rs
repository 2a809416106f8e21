//! Writes numbers with the fewest digits that read back exactly.

use std::io::{self, Write};

use rayon::prelude::*;

use super::rows::COUNTING_RUN;
use crate::error::Outcome;
use crate::{Array, Order, Values};

/// How values are spelled.
#[derive(Clone, Copy)]
enum Style {
    Integer,
    /// With a point or an exponent; complex values as `a+bj`, which NumPy and MATLAB read.
    Table,
    /// Complex values as `a b`.
    Market,
}

pub(crate) fn table(out: &mut dyn Write, separator: char, array: &Array) -> Outcome<()> {
    let (_, columns) = array.as_table()?;
    // Bare integers must not look like a decimal comma, an index or numbered columns.
    let bound = match columns {
        1 => 1e15,
        2 => 0.0,
        _ => (COUNTING_RUN - 1) as f64,
    };
    let values = &array.values;
    let is_small_integer = |value: f64| value.fract() == 0.0 && value.abs() < bound;
    let integers =
        !values.is_complex() && (0..values.len()).all(|i| is_small_integer(values.get(i).re));
    let style = if integers {
        Style::Integer
    } else {
        Style::Table
    };
    let end = |count: usize| {
        if count.is_multiple_of(columns) {
            b'\n'
        } else {
            separator as u8
        }
    };
    Ok(write_all(
        out,
        values,
        array.indices(Order::RowMajor),
        style,
        end,
    )?)
}

pub(crate) fn market(out: &mut dyn Write, array: &Array) -> Outcome<()> {
    let (rows, columns) = array.as_table()?;
    let field = if array.values.is_complex() {
        "complex"
    } else {
        "real"
    };
    writeln!(
        out,
        "%%MatrixMarket matrix array {field} general\n{rows} {columns}"
    )?;
    let indices = array.indices(Order::ColumnMajor);
    Ok(write_all(
        out,
        &array.values,
        indices,
        Style::Market,
        |_| b'\n',
    )?)
}

/// Formats batches of values in parallel. `end(k)` is the byte after the k-th, from 1.
fn write_all(
    out: &mut dyn Write,
    values: &Values,
    mut indices: impl Iterator<Item = usize>,
    style: Style,
    end: impl Fn(usize) -> u8 + Sync,
) -> io::Result<()> {
    const PIECE: usize = 1 << 12;
    const BATCH: usize = 64 * PIECE;
    for done in (0..values.len()).step_by(BATCH) {
        let batch: Vec<usize> = indices.by_ref().take(BATCH).collect();
        let pieces = batch.par_chunks(PIECE).enumerate().map(|(piece, indices)| {
            let mut text = Vec::new();
            for (count, &index) in (done + piece * PIECE + 1..).zip(indices) {
                spell(&mut text, values, index, style)?;
                text.push(end(count));
            }
            Ok(text)
        });
        for text in pieces.collect::<io::Result<Vec<_>>>()? {
            out.write_all(&text)?;
        }
    }
    Ok(())
}

fn spell(text: &mut Vec<u8>, values: &Values, index: usize, style: Style) -> io::Result<()> {
    match (values, style) {
        (_, Style::Integer) => write!(text, "{}", values.get(index).re as i64),
        (Values::F32(v), _) => write!(text, "{:?}", v[index]),
        (Values::F64(v), _) => write!(text, "{:?}", v[index]),
        (Values::C32(v), Style::Table) => write!(text, "{:?}{:+?}j", v[index].re, v[index].im),
        (Values::C64(v), Style::Table) => write!(text, "{:?}{:+?}j", v[index].re, v[index].im),
        (Values::C32(v), Style::Market) => write!(text, "{:?} {:?}", v[index].re, v[index].im),
        (Values::C64(v), Style::Market) => write!(text, "{:?} {:?}", v[index].re, v[index].im),
    }
}
