//! Text formats: tables of numbers, and Matrix Market.

mod cell;
mod columns;
mod layout;
mod lines;
mod market;
mod rows;
mod separator;
pub(crate) mod sheet;
mod table;
pub(crate) mod write;

use std::io::Read;

use crate::Data;
use crate::error::{Outcome, refuse};
use crate::location::Format;

/// Reads at most `size` bytes of text. A Matrix Market banner counts for more than the extension.
pub(crate) fn read(
    reader: &mut dyn Read,
    size: u64,
    format: Format,
    columns: Option<&str>,
) -> Outcome<Data> {
    let text = lines::Text::open(reader)?;
    if format != Format::MatrixMarket && !market::has_banner(&text) {
        return table::read(text, columns).map(Data::Dense);
    }
    if columns.is_some() {
        refuse!("columns cannot be picked from a Matrix Market file");
    }
    market::read(text, size)
}
