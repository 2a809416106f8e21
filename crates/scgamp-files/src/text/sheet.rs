//! Text as cells of words, for files that hold names.

use std::io::Read;

use super::cell::{BLANKS, has_content, split};
use super::lines::Text;
use crate::error::Outcome;

/// A line of a text file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its number, from 1.
    pub number: usize,
    /// Its cells, up to the last that is not empty. A blank line or a comment has none.
    pub cells: Vec<String>,
}

/// Splits every line at the separator that most lines have. A comma may also be a decimal point, so
/// it loses a tie.
pub(crate) fn read(reader: &mut dyn Read) -> Outcome<Vec<Line>> {
    let mut lines = Vec::new();
    let keep = |piece: &mut Vec<Vec<u8>>, line: &[u8]| {
        piece.push(if has_content(line) {
            line.to_vec()
        } else {
            Vec::new()
        });
        Ok(())
    };
    Text::open(reader)?.parse(1, keep, |piece| {
        lines.extend(piece);
        Ok(())
    })?;
    let uses = |separator: &u8| lines.iter().filter(|line| line.contains(separator)).count();
    let filled = lines.iter().filter(|line| !line.is_empty()).count();
    let separator = [b',', b'|', b';', b'\t']
        .into_iter()
        .max_by_key(uses)
        .filter(|own| 2 * uses(own) >= filled);
    let cells = |line: &[u8]| {
        split(line, separator.unwrap_or(BLANKS))
            .into_iter()
            .map(|cell| String::from_utf8_lossy(cell).replace("\"\"", "\""))
            .collect()
    };
    Ok((1..)
        .zip(&lines)
        .map(|(number, line)| Line {
            number,
            cells: cells(line),
        })
        .collect())
}
