//! Version 7.3: each variable is an HDF5 dataset with its dimensions reversed, or a group.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::path::Path;

use hdf5_pure::{AttrValue, DType, Dataset, Datatype, DatatypeByteOrder, File, Group};

use super::not_numeric;
use crate::binary::{Encoding, Part, Scalar, allocate, check_claim, into_indices};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::DEFLATE_RATIO;
use crate::location::choose;
use crate::{Array, Data, Order, Sparse, Values};

/// A dataset is decoded in slabs of about this size, so that it is never held twice.
const SLAB_BYTES: u64 = 1 << 22;

fn damaged(error: hdf5_pure::Error) -> Cause {
    Cause::unreadable("MATLAB v7.3")(error)
}

pub(super) fn read(path: &Path, name: Option<&str>) -> Outcome<Data> {
    let size = path.metadata()?.len();
    let file = File::open_streaming(path).map_err(damaged)?;
    let root = file.root();
    let mut names = root.datasets().map_err(damaged)?;
    let datasets = names.len();
    // The groups #refs# and #subsystem# hold the contents of cells and objects.
    let groups = root.groups().map_err(damaged)?;
    names.extend(groups.into_iter().filter(|name| !name.starts_with('#')));
    let index = choose(&names, name)?;
    let name = &names[index];
    if index >= datasets {
        return sparse(&root.group(name).map_err(damaged)?, name, size).map(Data::Sparse);
    }
    let dataset = root.dataset(name).map_err(damaged)?;
    let attributes = dataset.attrs().map_err(damaged)?;
    let class = class(&attributes).unwrap_or("double");
    let integer = class.trim_start_matches('u').starts_with("int");
    if !integer && !matches!(class, "double" | "single" | "logical") {
        return Err(not_numeric(name, class));
    }
    if attributes.contains_key("MATLAB_empty") {
        refuse!("{name} is empty");
    }
    dense(&dataset, size).map(Data::Dense)
}

fn class(attributes: &HashMap<String, AttrValue>) -> Option<&str> {
    attributes.get("MATLAB_class")?.as_str()
}

fn sparse(group: &Group, name: &str, size: u64) -> Outcome<Sparse> {
    let attributes = group.attrs().map_err(damaged)?;
    let Some(height) = attributes.get("MATLAB_sparse").and_then(AttrValue::as_u64) else {
        return Err(not_numeric(name, class(&attributes).unwrap_or("struct")));
    };
    let members = group.datasets().map_err(damaged)?;
    // A matrix of zeros has no row indices and no values.
    let member = |name: &str| match members.iter().any(|member| member == name) {
        true => Ok(dense(&group.dataset(name).map_err(damaged)?, size)?.values),
        false => Outcome::Ok(Values::F64(Vec::new())),
    };
    let (starts, rows) = (into_indices(member("jc")?)?, into_indices(member("ir")?)?);
    let shape = [height as usize, starts.len().saturating_sub(1)];
    Sparse::from_columns(shape, &starts, &rows, &member("data")?)
}

fn dense(dataset: &Dataset, file_size: u64) -> Outcome<Array> {
    let stored_shape = dataset.shape().map_err(damaged)?;
    let shape: Vec<usize> = stored_shape.iter().rev().map(|&n| n as usize).collect();
    let (encoding, complex) = encoding(dataset)?;
    let width = encoding.scalar.width() << usize::from(complex);
    let chunk = dataset.chunk_shape().map_err(damaged)?;
    let ratio = if chunk.is_some() { DEFLATE_RATIO } else { 1 };
    check_claim(&shape, width, file_size.saturating_mul(ratio))?;
    let mut values = allocate(&shape, encoding.scalar.is_single(), complex)?;

    let rows = stored_shape.first().map_or(1, |&rows| rows.max(1));
    let row_bytes = ((values.len() * width) as u64 / rows).max(1);
    // Whole chunks only, so that none is inflated twice.
    let chunk_rows = chunk.and_then(|chunk| chunk.first().copied()).unwrap_or(1);
    let step = SLAB_BYTES
        .div_ceil(row_bytes)
        .next_multiple_of(chunk_rows.max(1));
    let mut slabs = Slabs {
        dataset,
        step,
        next_row: 0,
        slab: Cursor::default(),
    };
    encoding.fill(&mut slabs, &mut values, Part::All)?;
    let order = Order::ColumnMajor;
    Ok(Array {
        shape,
        order,
        values,
    })
}

/// The encoding of the real numbers, and whether they come in complex pairs.
fn encoding(dataset: &Dataset) -> Outcome<(Encoding, bool)> {
    let whole = dataset.datatype().map_err(damaged)?;
    let (kind, part, complex) = match (dataset.dtype().map_err(damaged)?, &whole) {
        (DType::Compound(fields), Datatype::Compound { members, .. })
            if matches!(&fields[..], [re, im] if re.0.starts_with('r') && re.1 == im.1)
                && members[0].byte_offset == 0
                && whole.type_size() == 2 * members[0].datatype.type_size() =>
        {
            (fields[0].1.clone(), &members[0].datatype, true)
        }
        (kind, _) => (kind, &whole, false),
    };
    let scalar = match kind {
        DType::I8 => Scalar::I8,
        DType::U8 => Scalar::U8,
        DType::I16 => Scalar::I16,
        DType::U16 => Scalar::U16,
        DType::I32 => Scalar::I32,
        DType::U32 => Scalar::U32,
        DType::I64 => Scalar::I64,
        DType::U64 => Scalar::U64,
        DType::F32 => Scalar::F32,
        DType::F64 => Scalar::F64,
        other => refuse!("the variable's type, {other}, is not numeric"),
    };
    let big_endian = match part {
        Datatype::FixedPoint(number) => number.byte_order() == DatatypeByteOrder::BigEndian,
        Datatype::FloatingPoint(number) => number.byte_order() == DatatypeByteOrder::BigEndian,
        _ => false,
    };
    Ok((Encoding { scalar, big_endian }, complex))
}

/// A dataset's bytes as a stream.
struct Slabs<'a> {
    dataset: &'a Dataset,
    step: u64,
    next_row: u64,
    slab: Cursor<Vec<u8>>,
}

impl Read for Slabs<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.slab.position() == self.slab.get_ref().len() as u64 {
            let bytes = self.dataset.read_raw_rows(self.next_row, self.step);
            self.slab = Cursor::new(bytes.map_err(|error| io::Error::other(damaged(error)))?);
            self.next_row += self.step;
        }
        self.slab.read(out)
    }
}
