//! HDF5 files, which include MATLAB's version 7.3.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::path::Path;

use hdf5_pure::{AttrValue, Dataset, Datatype, DatatypeByteOrder, File, Group};

use crate::binary::{Encoding, Part, Scalar, allocate, check_claim, into_indices};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::DEFLATE_RATIO;
use crate::location::{choose, list};
use crate::{Array, Data, Order, Sparse, Values};

/// A dataset is decoded in slabs of about this size, so that it is never held twice.
const SLAB_BYTES: u64 = 1 << 22;
/// Links can join groups in a circle, so a listing ends after this many.
const LISTED_GROUPS: usize = 1000;

fn damaged(error: hdf5_pure::Error) -> Cause {
    Cause::unreadable("HDF5")(error)
}

/// Reads the dataset `group/name`, or `struct.field` in a file with MATLAB's header.
pub(crate) fn read(path: &Path, wanted: Option<&str>, matlab: bool) -> Outcome<Data> {
    let size = path.metadata()?.len();
    let file = File::open_streaming(path).map_err(damaged)?;
    let joint = if matlab { "." } else { "/" };
    let exists = |name: &&str| {
        let inside = name.replace(joint, "/");
        file.dataset(&inside).is_ok() || file.group(&inside).is_ok()
    };
    let name = match wanted.filter(exists) {
        Some(name) => name.to_owned(),
        None => {
            let mut names = arrays(file.root(), joint)?;
            names.swap_remove(choose(&names, wanted)?)
        }
    };
    let inside = name.replace(joint, "/");
    if let Ok(group) = file.group(&inside) {
        let attributes = group.attrs().map_err(damaged)?;
        if let Some(height) = attributes.get("MATLAB_sparse").and_then(AttrValue::as_u64) {
            return sparse(&group, height, size).map(Data::Sparse);
        }
        let members = list(&arrays(group, joint)?);
        match attributes.get("MATLAB_class").and_then(AttrValue::as_str) {
            Some("struct") => return Err(Cause::is_struct(&name, &members)),
            Some(class) => return Err(Cause::not_numeric(&name, class)),
            None => {
                refuse!("{name} is a group; choose one of its arrays ({members}) as :{name}/NAME")
            }
        }
    }
    let dataset = file.dataset(&inside).map_err(damaged)?;
    let attributes = dataset.attrs().map_err(damaged)?;
    let class = attributes.get("MATLAB_class").and_then(AttrValue::as_str);
    let is_numeric = |class: &&str| {
        class.trim_start_matches('u').starts_with("int")
            || matches!(*class, "double" | "single" | "logical")
    };
    if let Some(class) = class.filter(|class| !is_numeric(class)) {
        return Err(Cause::not_numeric(&name, class));
    }
    if attributes.contains_key("MATLAB_empty") {
        refuse!("{name} is empty");
    }
    let mut array = dense(&dataset, size)?;
    // MATLAB and Octave store an array by columns, with its dimensions reversed.
    let parent = inside.rsplit_once('/').map_or("/", |(parent, _)| parent);
    let marks = file.group(parent).and_then(|parent| parent.attrs());
    let octave = marks.is_ok_and(|marks| marks.contains_key("OCTAVE_NEW_FORMAT"));
    if matlab || class.is_some() || octave {
        array.shape.reverse();
        array.order = Order::ColumnMajor;
    }
    Ok(Data::Dense(array))
}

/// The paths of the datasets and sparse matrices under a group.
fn arrays(top: Group, joint: &str) -> Outcome<Vec<String>> {
    let (mut names, mut queue) = (Vec::new(), VecDeque::from([(String::new(), top)]));
    for _ in 0..LISTED_GROUPS {
        let Some((prefix, group)) = queue.pop_front() else {
            break;
        };
        let datasets = group.datasets().map_err(damaged)?;
        names.extend(datasets.iter().map(|name| format!("{prefix}{name}")));
        // The groups #refs# and #subsystem# hold the contents of MATLAB's cells and objects.
        for name in group
            .groups()
            .map_err(damaged)?
            .iter()
            .filter(|name| !name.starts_with('#'))
        {
            let inner = group.group(name).map_err(damaged)?;
            match inner
                .attrs()
                .map_err(damaged)?
                .contains_key("MATLAB_sparse")
            {
                true => names.push(format!("{prefix}{name}")),
                false => queue.push_back((format!("{prefix}{name}{joint}"), inner)),
            }
        }
    }
    Ok(names)
}

fn sparse(group: &Group, height: u64, size: u64) -> Outcome<Sparse> {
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
    let shape: Vec<usize> = stored_shape.iter().map(|&n| n as usize).collect();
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
    let order = Order::RowMajor;
    Ok(Array {
        shape,
        order,
        values,
    })
}

/// The encoding of the real numbers, and whether they come in complex pairs.
fn encoding(dataset: &Dataset) -> Outcome<(Encoding, bool)> {
    let whole = dataset.datatype().map_err(damaged)?;
    let (part, complex) = match &whole {
        Datatype::Compound { members, .. }
            if matches!(&members[..], [re, im] if matches!(&*re.name.to_lowercase(), "r" | "re" | "real")
                && re.byte_offset == 0
                && re.datatype == im.datatype
                && whole.type_size() == 2 * re.datatype.type_size()) =>
        {
            (members[0].datatype.clone(), true)
        }
        Datatype::Complex(pair) => (Datatype::FloatingPoint(pair.component()), true),
        // h5py stores booleans so.
        Datatype::Enumeration {
            base_type, members, ..
        } if members.len() == 2 => ((**base_type).clone(), false),
        _ => (whole, false),
    };
    let (kind, order) = match &part {
        Datatype::FixedPoint(number) if number.layout().signed() => ('i', number.byte_order()),
        Datatype::FixedPoint(number) => ('u', number.byte_order()),
        // A bfloat16 has the size of a half, and the exponent of a single.
        Datatype::FloatingPoint(number)
            if (part.type_size(), number.layout().exponent_size()) != (2, 8) =>
        {
            ('f', number.byte_order())
        }
        _ => ('?', DatatypeByteOrder::LittleEndian),
    };
    let Some(scalar) = Scalar::of(kind, part.type_size() as usize) else {
        let name = dataset.dtype().map_err(damaged)?;
        refuse!("the array's type, {name}, is not numeric");
    };
    let big_endian = order == DatatypeByteOrder::BigEndian;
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
