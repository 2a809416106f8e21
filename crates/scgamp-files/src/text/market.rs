//! Matrix Market files, in coordinate and array form.

use super::cell::{has_content, number, show};
use super::lines::Text;
use crate::binary::check_claim;
use crate::error::{Outcome, refuse};
use crate::limits::checked_count;
use crate::{Array, Data, Order, Sparse, Values};

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

struct Header {
    coordinate: bool,
    /// The real numbers in a value: none for a pattern, two if it is complex.
    parts: usize,
    symmetry: Symmetry,
    shape: [usize; 2],
    /// How many entries the file lists.
    count: usize,
    first_line: usize,
}

#[derive(Default)]
struct Entries {
    places: Vec<[usize; 2]>,
    /// Complex values are interleaved.
    numbers: Vec<f64>,
}

/// Whether a banner is among the comments at the top.
pub(super) fn has_banner(text: &Text) -> bool {
    let mut comments = text.head().take_while(|(_, line)| !has_content(line));
    comments.any(|(_, line)| {
        words(line)
            .next()
            .is_some_and(|word| word.to_ascii_lowercase().ends_with(b"%matrixmarket"))
    })
}

pub(super) fn read(text: Text, size: u64) -> Outcome<Data> {
    let header = Header::of(&text)?;
    let Header {
        shape,
        count,
        symmetry,
        ..
    } = header;
    let parts = header.parts.max(1);
    // An entry takes at least a digit and a newline.
    check_claim(&[count], 2, size)?;
    match header.coordinate {
        true => checked_count(&[count], 64 * parts)?,
        false => checked_count(&shape, 8 * parts)?,
    };
    let mut all = Entries::default();
    text.parse(
        header.first_line,
        |entries, line| header.read_entry(line, entries),
        |piece: Entries| {
            all.places.extend(piece.places);
            all.numbers.extend(piece.numbers);
            if all.numbers.len() > count * parts {
                refuse!("the file lists more than the {count} entries that its header gives");
            }
            Ok(())
        },
    )?;
    let found = all.numbers.len() / parts;
    if found < count {
        refuse!("the file is cut short: it lists {found} of {count} entries");
    }
    if symmetry != Symmetry::General {
        all.mirror(&header)?;
    }
    let listed = vec![all.numbers.len() / parts];
    let values = Array::from_row_major_f64(listed, all.numbers, parts == 2).values;
    if header.coordinate || symmetry != Symmetry::General {
        let sparse = to_sparse(shape, &all.places, &values)?;
        return Ok(match header.coordinate {
            true => Data::Sparse(sparse),
            false => Data::Dense(sparse.to_dense()?),
        });
    }
    let (shape, order) = (shape.to_vec(), Order::ColumnMajor);
    Ok(Data::Dense(Array {
        shape,
        order,
        values,
    }))
}

fn to_sparse(shape: [usize; 2], places: &[[usize; 2]], values: &Values) -> Outcome<Sparse> {
    let entries = places
        .iter()
        .zip(0..)
        .map(|(&[row, column], index)| (row, column, index));
    Sparse::from_entries(shape, entries, values)
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

fn integer(word: &[u8]) -> Option<usize> {
    word.iter().try_fold(0, |sum: usize, &digit| {
        sum.checked_mul(10)?
            .checked_add(char::from(digit).to_digit(10)? as usize)
    })
}

impl Header {
    fn of(text: &Text) -> Outcome<Self> {
        let mut lines = text
            .head()
            .filter(|(_, line)| !line.trim_ascii().is_empty());
        let banner = lines.next().unwrap_or_default().1.to_ascii_lowercase();
        let [
            b"%%matrixmarket" | b"%matrixmarket",
            b"matrix",
            form,
            field,
            symmetry,
        ] = words(&banner).collect::<Vec<_>>()[..]
        else {
            refuse!(
                "the first line is not a banner such as \"%%MatrixMarket matrix coordinate real general\""
            );
        };
        let coordinate = match form {
            b"coordinate" => true,
            b"array" => false,
            _ => refuse!("unknown Matrix Market form {}", show(form)),
        };
        let parts = match field {
            b"pattern" if coordinate => 0,
            b"real" | b"double" | b"integer" | b"unsigned-integer" => 1,
            b"complex" => 2,
            _ => refuse!("unknown Matrix Market field {}", show(field)),
        };
        let symmetry = match symmetry {
            b"general" => Symmetry::General,
            b"symmetric" => Symmetry::Symmetric,
            b"skew-symmetric" => Symmetry::Skew,
            b"hermitian" => Symmetry::Hermitian,
            _ => refuse!("unknown Matrix Market symmetry {}", show(symmetry)),
        };
        let Some((number, line)) = lines.find(|(_, line)| has_content(line)) else {
            refuse!("the line that gives the matrix's size is missing");
        };
        let sizes: Option<Vec<usize>> = words(line).map(integer).collect();
        let (shape, count) = match (sizes.as_deref(), coordinate) {
            (Some(&[rows, columns, count]), true) => ([rows, columns], count),
            (Some(&[rows, columns]), false) => {
                let all = rows.saturating_mul(columns);
                let count = match symmetry {
                    Symmetry::General => all,
                    Symmetry::Skew => all.saturating_sub(rows) / 2,
                    _ => all.saturating_add(rows) / 2,
                };
                ([rows, columns], count)
            }
            _ => refuse!("line {number}: {} is not the matrix's size", show(line)),
        };
        if symmetry != Symmetry::General && shape[0] != shape[1] {
            refuse!("line {number}: a matrix with a symmetry must be square");
        }
        Ok(Self {
            coordinate,
            parts,
            symmetry,
            shape,
            count,
            first_line: number + 1,
        })
    }

    /// An error continues the words "line N".
    fn read_entry(&self, line: &[u8], out: &mut Entries) -> Result<(), String> {
        if !has_content(line) {
            return Ok(());
        }
        let wrong_length = || {
            let expected = 2 * usize::from(self.coordinate) + self.parts;
            format!(": {} should hold {expected} number(s)", show(line))
        };
        let mut words = words(line);
        if self.coordinate {
            let mut place = [0; 2];
            for (axis, name) in ["row", "column"].into_iter().enumerate() {
                let (word, side) = (words.next().ok_or_else(wrong_length)?, self.shape[axis]);
                let index = integer(word).filter(|index| (1..=side).contains(index));
                let outside = || format!(": {} is not a {name} from 1 to {side}", show(word));
                place[axis] = index.ok_or_else(outside)? - 1;
            }
            out.places.push(place);
        }
        for _ in 0..self.parts {
            let word = words.next().ok_or_else(wrong_length)?;
            match number(word, false) {
                Some((value, false)) if value.is_finite() => out.numbers.push(value.re),
                _ => return Err(format!(": {} is not a finite number", show(word))),
            }
        }
        if self.parts == 0 {
            out.numbers.push(1.0);
        }
        words.next().map_or(Ok(()), |_| Err(wrong_length()))
    }
}

impl Entries {
    /// Adds the triangle that a symmetry leaves out.
    fn mirror(&mut self, header: &Header) -> Outcome<()> {
        let parts = header.parts.max(1);
        if !header.coordinate {
            let side = header.shape[0];
            checked_count(&header.shape, 64 * parts)?;
            let below = usize::from(header.symmetry == Symmetry::Skew);
            let column = |column| (column + below..side).map(move |row| [row, column]);
            self.places = (0..side).flat_map(column).collect();
        }
        let any = |side| {
            self.places
                .iter()
                .any(|[row, column]| row.cmp(column) == side)
        };
        if any(std::cmp::Ordering::Less) && any(std::cmp::Ordering::Greater) {
            refuse!("the banner gives a symmetry, but both triangles are listed; write general");
        }
        let signs = match header.symmetry {
            Symmetry::Skew => [-1.0, -1.0],
            Symmetry::Hermitian => [1.0, -1.0],
            _ => [1.0, 1.0],
        };
        for index in 0..self.places.len() {
            let [row, column] = self.places[index];
            if row != column {
                self.places.push([column, row]);
                for (part, sign) in (0..parts).zip(signs) {
                    self.numbers.push(sign * self.numbers[index * parts + part]);
                }
            }
        }
        Ok(())
    }
}
