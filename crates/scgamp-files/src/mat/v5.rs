//! Streams one variable out of a version 5 file, and seeks past the others.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use super::{COMPLEX_FLAG, COMPRESSED, HEADER_BYTES, MATRIX, SINGLE_CLASS, SPARSE_CLASS};
use crate::binary::{Encoding, Part, Scalar, allocate, check_claim, into_indices, verify_rest};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::DEFLATE_RATIO;
use crate::location::{choose, list};
use crate::{Array, Data, Order, Sparse, Values};

const STRUCT_CLASS: u32 = 2;
/// Strings, tables and other objects, which have a name but no dimensions.
const OPAQUE_CLASS: u32 = 17;

pub(super) fn read(file: File, big_endian: bool, name: Option<&str>) -> Outcome<Data> {
    let size = file.metadata()?.len();
    let (mut names, mut offsets) = (Vec::new(), Vec::new());
    let mut offset = HEADER_BYTES;
    while offset < size {
        let (mut stream, next) = Stream::open(&file, offset, big_endian)?;
        // MATLAB keeps the contents of objects in a variable with no name.
        let header = stream.header()?;
        if !header.name.is_empty() {
            names.push(header.name);
            offsets.push(offset);
        }
        offset = next;
    }
    let mut path = name.into_iter().flat_map(|name| name.split('.'));
    let offset = offsets[choose(&names, path.next())?];
    let (mut stream, _) = Stream::open(&file, offset, big_endian)?;
    let mut header = stream.header()?;
    for field in path {
        header = stream.enter(&header, field)?;
    }
    let data = stream.variable(header)?;
    verify_rest(&mut stream.reader)?;
    Ok(data)
}

struct Header {
    flags: u32,
    shape: Vec<usize>,
    name: String,
}

/// The elements of one variable.
struct Stream<'a> {
    reader: Box<dyn Read + 'a>,
    big_endian: bool,
    /// An upper bound on the variable's bytes.
    available: u64,
    /// The bytes between the last element and the next.
    padding: usize,
}

/// The type and length of an element, with its bytes if they fit in the tag.
struct Tag {
    kind: u32,
    bytes: usize,
    inline: Option<[u8; 4]>,
}

impl<'a> Stream<'a> {
    /// Opens the variable at `offset`, and gives the offset of the next.
    fn open(mut file: &'a File, offset: u64, big_endian: bool) -> Outcome<(Self, u64)> {
        file.seek(SeekFrom::Start(offset))?;
        let reader = Box::new(file);
        let mut stream = Self {
            reader,
            big_endian,
            available: 0,
            padding: 0,
        };
        let tag = stream.tag()?;
        let bytes = tag.bytes as u64;
        let next = offset + 8 + bytes;
        if next > file.metadata()?.len() {
            return Err(Cause::cut_short());
        }
        let stored = BufReader::with_capacity(1 << 16, file.take(bytes));
        stream.padding = 0;
        let kind = if tag.kind == COMPRESSED {
            stream.reader = Box::new(ZlibDecoder::new(stored));
            stream.available = bytes * DEFLATE_RATIO;
            stream.tag()?.kind
        } else {
            stream.reader = Box::new(stored);
            stream.available = bytes;
            tag.kind
        };
        if kind != MATRIX {
            refuse!("the file is damaged: there is no variable at byte {offset}");
        }
        stream.padding = 0;
        Ok((stream, next))
    }

    fn tag(&mut self) -> Outcome<Tag> {
        self.reader.read_exact(&mut [0; 8][..self.padding])?;
        let mut words = [[0; 4]; 2];
        self.reader.read_exact(words.as_flattened_mut())?;
        let [first, second] = words.map(match self.big_endian {
            true => u32::from_be_bytes,
            false => u32::from_le_bytes,
        });
        let (bytes, inline) = match first >> 16 {
            0 => (second as usize, None),
            bytes => (bytes as usize, Some(words[1])),
        };
        self.padding = if inline.is_some() {
            0
        } else {
            bytes.wrapping_neg() % 8
        };
        Ok(Tag {
            kind: first & 0xffff,
            bytes,
            inline,
        })
    }

    /// The next element, which holds numbers: its tag, their encoding and their count.
    fn numbers(&mut self) -> Outcome<(Tag, Encoding, usize)> {
        let tag = self.tag()?;
        let scalar = match tag.kind {
            1 => Scalar::I8,
            2 | 16 => Scalar::U8,
            3 => Scalar::I16,
            4 => Scalar::U16,
            5 => Scalar::I32,
            6 => Scalar::U32,
            7 => Scalar::F32,
            9 => Scalar::F64,
            12 => Scalar::I64,
            13 => Scalar::U64,
            kind => refuse!("the file is damaged: it has an element of unknown type {kind}"),
        };
        check_claim(&[tag.bytes], 1, self.available)?;
        let (count, big_endian) = (tag.bytes / scalar.width(), self.big_endian);
        Ok((tag, Encoding { scalar, big_endian }, count))
    }

    fn fill(&mut self, tag: &Tag, encoding: Encoding, out: &mut Values, part: Part) -> Outcome<()> {
        if out.len() * encoding.scalar.width() != tag.bytes {
            refuse!("the file is damaged: a variable's size does not match its values");
        }
        match tag.inline {
            Some(bytes) => encoding.fill(&mut Cursor::new(bytes), out, part),
            None => encoding.fill(&mut self.reader, out, part),
        }
    }

    /// Reads one element, or two for complex values.
    fn values(&mut self, single: bool, complex: bool) -> Outcome<Values> {
        let (tag, encoding, count) = self.numbers()?;
        let mut values = allocate(&[count], single, complex)?;
        if complex {
            self.fill(&tag, encoding, &mut values, Part::Real)?;
            let (tag, encoding, _) = self.numbers()?;
            self.fill(&tag, encoding, &mut values, Part::Imaginary)?;
        } else {
            self.fill(&tag, encoding, &mut values, Part::All)?;
        }
        Ok(values)
    }

    fn indices(&mut self) -> Outcome<Vec<usize>> {
        into_indices(self.values(false, false)?)
    }

    fn header(&mut self) -> Outcome<Header> {
        let flags = self.indices()?.first().map_or(0, |&flags| flags as u32);
        let shape = match flags & 0xff {
            OPAQUE_CLASS => Vec::new(),
            _ => self.indices()?,
        };
        let name = to_name(&self.indices()?);
        Ok(Header { flags, shape, name })
    }

    /// The names of a struct's fields, which follow its header.
    fn fields(&mut self, Header { flags, shape, name }: &Header) -> Outcome<Vec<String>> {
        if flags & 0xff != STRUCT_CLASS {
            refuse!("{name} is not a struct, so it has no fields");
        }
        if shape.iter().any(|&side| side != 1) {
            return Err(Cause::not_numeric(name, "struct array"));
        }
        let length = self.indices()?.first().map_or(1, |&length| length.max(1));
        Ok(self.indices()?.chunks(length).map(to_name).collect())
    }

    /// Moves on to the header of a struct's field.
    fn enter(&mut self, parent: &Header, field: &str) -> Outcome<Header> {
        let (fields, name) = (self.fields(parent)?, &parent.name);
        let Some(index) = fields.iter().position(|known| known == field) else {
            refuse!("{name} has no field {field}; it has {}", list(&fields));
        };
        for _ in 0..index {
            let bytes = self.tag()?.bytes as u64;
            io::copy(&mut (&mut self.reader).take(bytes), &mut io::sink())?;
        }
        let name = format!("{name}.{field}");
        if self.tag()?.bytes == 0 {
            refuse!("{name} is empty");
        }
        self.padding = 0;
        Ok(Header {
            name,
            ..self.header()?
        })
    }

    /// MATLAB stores a logical sparse matrix's values as bytes under a tag that says double.
    fn logical_values(&mut self, count: usize) -> Outcome<Values> {
        let (mut tag, mut encoding, claimed) = self.numbers()?;
        if claimed < count {
            encoding.scalar = Scalar::U8;
        }
        tag.bytes = tag.bytes.min(count * encoding.scalar.width());
        let mut values = allocate(&[count], false, false)?;
        self.fill(&tag, encoding, &mut values, Part::All)?;
        Ok(values)
    }

    fn variable(&mut self, header: Header) -> Outcome<Data> {
        const LOGICAL_FLAG: u32 = 0x200;
        if header.flags & 0xff == STRUCT_CLASS {
            return Err(Cause::is_struct(
                &header.name,
                &list(&self.fields(&header)?),
            ));
        }
        let Header { flags, shape, name } = header;
        let complex = flags & COMPLEX_FLAG != 0;
        match (flags & 0xff, &shape[..]) {
            (SPARSE_CLASS, &[height, width]) => {
                let (rows, starts) = (self.indices()?, self.indices()?);
                let values = match flags & LOGICAL_FLAG {
                    0 => self.values(false, complex)?,
                    _ => self.logical_values(rows.len().min(*starts.last().unwrap_or(&0)))?,
                };
                Sparse::from_columns([height, width], &starts, &rows, &values).map(Data::Sparse)
            }
            (class @ 6..=15, _) => {
                let values = self.values(class == SINGLE_CLASS, complex)?;
                if shape
                    .iter()
                    .try_fold(1, |n: usize, &side| n.checked_mul(side))
                    != Some(values.len())
                {
                    refuse!("the file is damaged: the size of {name} does not match its values");
                }
                let order = Order::ColumnMajor;
                Ok(Data::Dense(Array {
                    shape,
                    order,
                    values,
                }))
            }
            (1, _) => Err(Cause::not_numeric(&name, "cell")),
            (4, _) => Err(Cause::not_numeric(&name, "char")),
            _ => Err(Cause::not_numeric(&name, "object")),
        }
    }
}

/// A name that may be padded with zeros.
fn to_name(codes: &[usize]) -> String {
    let codes = codes.iter().take_while(|&&code| code != 0);
    codes.map(|&code| char::from(code as u8)).collect()
}
