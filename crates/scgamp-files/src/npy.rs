//! NumPy's .npy format. npyz reads and writes the header; the values go straight to their buffer.

use std::io::{self, Cursor, Read, Write};

use npyz::{DType, Endianness, NpyHeader, WriteOptions, WriterBuilder};

use crate::array::{Array, Order};
use crate::binary::{Encoding, Part, Scalar, allocate, check_claim};
use crate::error::{Cause, Outcome, refuse};

/// NumPy itself loads no header past 10,000 bytes.
const HEADER_BYTES: u64 = 1 << 14;
const NOT_PLAIN: &str = "the array has no plain dtype; save a record array's fields on their own";

/// The header, and the stream of the values.
pub(crate) fn open(mut reader: impl Read) -> Outcome<(NpyHeader, impl Read)> {
    let mut start = Vec::new();
    (&mut reader).take(HEADER_BYTES).read_to_end(&mut start)?;
    // npyz allocates whatever length a header claims, and versions 2 and 3 can claim 4 GiB.
    let (skip, length) = match start.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, ..]) => (10, u16::from_le_bytes([low, high])),
        Some(&[2 | 3, _, low, high, 0, 0, ..]) => (12, u16::from_le_bytes([low, high])),
        _ => refuse!("not a NumPy .npy file; write it with numpy.save"),
    };
    let mut brackets = 0;
    for byte in start[skip..].iter_mut().take(length.into()) {
        match byte {
            b'{' | b'[' | b'(' => brackets += 1,
            // Python 2 wrote long integers as 3L.
            b'L' => *byte = b' ',
            _ => {}
        }
    }
    // A plain header has two, and each further level doubles the time that npyz takes.
    if brackets > 2 {
        refuse!("{NOT_PLAIN}");
    }
    let mut start = Cursor::new(start);
    let header = NpyHeader::from_reader(&mut start).map_err(Cause::unreadable(".npy"))?;
    Ok((header, start.chain(reader)))
}

/// Reads an array from a stream of at most `available` bytes.
pub(crate) fn read(reader: impl Read, available: u64) -> Outcome<Array> {
    let (header, mut reader) = open(reader)?;
    let DType::Plain(dtype) = header.dtype() else {
        refuse!("{NOT_PLAIN}");
    };
    let width = dtype.size_field() as usize;
    let (scalar, complex) = match (dtype.type_char().to_str().as_bytes()[0], width) {
        (b'f', 9..) | (b'c', 17..) => refuse!(
            "the layout of long doubles depends on the machine that wrote them; \
             save the array as float64 or complex128"
        ),
        (b'O', _) => refuse!(
            "the array holds pickled Python objects; save numbers with numpy.save, \
             or a sparse matrix with scipy.sparse.save_npz"
        ),
        (b'b', _) => (Scalar::of('u', width), false),
        (b'c', _) => (Scalar::of('f', width / 2), true),
        (kind, _) => (Scalar::of(kind.into(), width), false),
    };
    let Some(scalar) = scalar else {
        refuse!("the array's dtype {dtype} is not numeric");
    };
    let shape: Vec<usize> = header.shape().iter().map(|&side| side as usize).collect();
    check_claim(&shape, width, available)?;
    let mut values = allocate(&shape, scalar.is_single(), complex)?;
    let big_endian = dtype.endianness() == Endianness::Big;
    Encoding { scalar, big_endian }.fill(&mut reader, &mut values, Part::All)?;
    let order = match header.order() {
        npyz::Order::C => Order::RowMajor,
        npyz::Order::Fortran => Order::ColumnMajor,
    };
    Ok(Array {
        shape,
        order,
        values,
    })
}

pub(crate) fn write(out: &mut dyn Write, array: &Array) -> io::Result<()> {
    let values = &array.values;
    let kind = if values.is_complex() { 'c' } else { 'f' };
    let dtype = format!("{}{kind}{}", Endianness::of_machine(), values.width());
    let shape: Vec<u64> = array.shape.iter().map(|&side| side as u64).collect();
    let order = match array.order {
        Order::RowMajor => npyz::Order::C,
        Order::ColumnMajor => npyz::Order::Fortran,
    };
    WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse().map_err(io::Error::other)?))
        .shape(&shape)
        .order(order)
        .writer(out)
        .write_header_only()?
        .write_all(values.bytes())
}
