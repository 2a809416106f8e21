//! NumPy's .npy format.

use std::io::{self, Read, Write};

use crate::array::{Array, Order};
use crate::binary::{Encoding, Part, Scalar, allocate, check_claim};
use crate::error::{Cause, Outcome, refuse};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads an array from a stream of at most `available` bytes.
pub(crate) fn read(reader: &mut dyn Read, available: u64) -> Outcome<Array> {
    let header = read_header(reader)?;
    let (encoding, complex) = parse_type(&header)?;
    let (shape, order) = parse_layout(&header).ok_or_else(|| {
        Cause::Invalid(format!("the .npy header is damaged: {:.99}", header.trim()))
    })?;
    check_claim(
        &shape,
        encoding.scalar.width() << usize::from(complex),
        available,
    )?;
    let mut values = allocate(&shape, encoding.scalar.is_single(), complex)?;
    encoding.fill(reader, &mut values, Part::All)?;
    Ok(Array {
        shape,
        order,
        values,
    })
}

/// Reads the Python dictionary that precedes the values.
pub(crate) fn read_header(reader: &mut dyn Read) -> Outcome<String> {
    let mut start = Vec::new();
    reader.take(8).read_to_end(&mut start)?;
    let mut length = [0; 4];
    match start.strip_prefix(MAGIC) {
        Some([1, _]) => reader.read_exact(&mut length[..2])?,
        Some([2 | 3, _]) => reader.read_exact(&mut length)?,
        _ => refuse!("not a NumPy .npy file; write it with numpy.save"),
    }
    let mut header = vec![0; u32::from_le_bytes(length).min(1 << 20) as usize];
    reader.read_exact(&mut header)?;
    Ok(String::from_utf8_lossy(&header).replace('"', "'"))
}

/// The text that follows a key of the header.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = header.split_once(&format!("'{key}'"))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

fn parse_layout(header: &str) -> Option<(Vec<usize>, Order)> {
    let (sides, _) = field(header, "shape")?.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote long integers as 3L.
    let sides = sides.split([',', ' ', 'L']).filter(|side| !side.is_empty());
    let shape = sides.map(|side| side.parse().ok()).collect::<Option<_>>()?;
    match field(header, "fortran_order")?
        .split([',', ' ', '}'])
        .next()?
    {
        "True" => Some((shape, Order::ColumnMajor)),
        "False" => Some((shape, Order::RowMajor)),
        _ => None,
    }
}

/// The encoding of the real numbers, and whether they come in complex pairs.
fn parse_type(header: &str) -> Outcome<(Encoding, bool)> {
    let Some(quoted) = field(header, "descr").and_then(|rest| rest.strip_prefix('\'')) else {
        refuse!("the array has no plain dtype; save a record array's fields on their own");
    };
    let name = quoted.split('\'').next().unwrap_or_default();
    let code = name.trim_start_matches(['<', '>', '|', '=']);
    let scalar = match code {
        "i1" => Scalar::I8,
        "u1" | "b1" => Scalar::U8,
        "i2" => Scalar::I16,
        "u2" => Scalar::U16,
        "i4" => Scalar::I32,
        "u4" => Scalar::U32,
        "i8" => Scalar::I64,
        "u8" => Scalar::U64,
        "f2" => Scalar::F16,
        "f4" | "c8" => Scalar::F32,
        "f8" | "c16" => Scalar::F64,
        "f12" | "f16" | "c24" | "c32" => refuse!(
            "the layout of long doubles depends on the machine that wrote them; \
             save the array as float64 or complex128"
        ),
        "O" => refuse!(
            "the array holds pickled Python objects; save numbers with numpy.save, \
             or a sparse matrix with scipy.sparse.save_npz"
        ),
        _ => refuse!("the array's dtype {name:.20} is not numeric"),
    };
    let big_endian = name.starts_with('>');
    Ok((Encoding { scalar, big_endian }, code.starts_with('c')))
}

pub(crate) fn write(out: &mut dyn Write, array: &Array) -> io::Result<()> {
    let values = &array.values;
    let endian = if cfg!(target_endian = "big") {
        '>'
    } else {
        '<'
    };
    let kind = if values.is_complex() { 'c' } else { 'f' };
    let fortran = match array.order {
        Order::RowMajor => "False",
        Order::ColumnMajor => "True",
    };
    let shape: String = array.shape.iter().map(|side| format!("{side},")).collect();
    let header = format!(
        "{{'descr': '{endian}{kind}{}', 'fortran_order': {fortran}, 'shape': ({shape}), }}",
        values.width()
    );
    // The values start on a 64-byte boundary, after ten bytes, the header and a newline.
    let padded = (header.len() + 11).next_multiple_of(64) - 11;
    out.write_all(MAGIC)?;
    out.write_all(&[1, 0])?;
    out.write_all(&(padded as u16 + 1).to_le_bytes())?;
    writeln!(out, "{header:padded$}")?;
    out.write_all(values.bytes())
}
