//! NumPy's .npz archives, and the sparse matrices that SciPy keeps in them.

use std::fs::File;
use std::io::{self, BufReader, Read};

use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::binary::{into_indices, verify_rest};
use crate::error::{Cause, Outcome, refuse};
use crate::limits::DEFLATE_RATIO;
use crate::location::choose;
use crate::sparse::expand;
use crate::{Array, Data, Order, Sparse, Writer, npy};

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    size: u64,
}

pub(crate) fn read(file: File, name: Option<&str>) -> Outcome<Data> {
    let size = file.metadata()?.len();
    let zip = ZipArchive::new(BufReader::new(file)).map_err(Cause::unreadable(".npz"))?;
    let names: Vec<String> = (zip.file_names().flatten())
        .filter_map(|member| Some(member.strip_suffix(".npy")?.to_owned()))
        .collect();
    let mut archive = Archive { zip, size };
    let holds = |wanted: &str| names.iter().any(|name| name == wanted);
    if name.is_none() && ["format", "shape", "data"].into_iter().all(holds) {
        return archive.sparse(holds("coords")).map(Data::Sparse);
    }
    archive
        .array(&names[choose(&names, name)?])
        .map(Data::Dense)
}

impl Archive {
    /// A member's bytes, and the most that there can be.
    fn open(&mut self, name: &str) -> Outcome<(impl Read, u64)> {
        let member = self.zip.by_name(&format!("{name}.npy"));
        let member = member.map_err(Cause::unreadable(".npz"))?;
        let available = member.size().min(match member.compression() {
            CompressionMethod::Stored => self.size,
            _ => self.size.saturating_mul(DEFLATE_RATIO),
        });
        Ok((member, available))
    }

    fn array(&mut self, name: &str) -> Outcome<Array> {
        let (mut member, available) = self.open(name)?;
        let array = npy::read(&mut member, available)?;
        verify_rest(&mut member)?;
        Ok(array)
    }

    fn indices(&mut self, name: &str) -> Outcome<Vec<usize>> {
        let array = self.array(name)?;
        into_indices(crate::Values::F64(array.into_row_major_f64().0))
    }

    /// The name of SciPy's storage scheme, which is stored as bytes or as UTF-32.
    fn scheme(&mut self) -> Outcome<String> {
        let (_, member) = npy::open(self.open("format")?.0)?;
        let mut bytes = Vec::new();
        member.take(64).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
    }

    fn sparse(&mut self, has_coords: bool) -> Outcome<Sparse> {
        let Ok(shape) = <[usize; 2]>::try_from(self.indices("shape")?) else {
            refuse!("a sparse array must have two dimensions");
        };
        let data = self.array("data")?;
        let values = &data.values_in(Order::RowMajor);
        match (self.scheme()?.as_str(), &data.shape[..]) {
            ("csc", [_]) => {
                let (starts, rows) = (self.indices("indptr")?, self.indices("indices")?);
                Sparse::from_columns(shape, &starts, &rows, values)
            }
            ("csr", [_]) => {
                let (starts, columns) = (self.indices("indptr")?, self.indices("indices")?);
                Sparse::from_entries(shape, expand(&starts, &columns)?, values)
            }
            ("bsr", &[_, height, width]) => {
                let (starts, columns) = (self.indices("indptr")?, self.indices("indices")?);
                let area = height * width;
                let entries = expand(&starts, &columns)?.flat_map(|(row, column, block)| {
                    (0..area).map(move |k| {
                        let column = column.saturating_mul(width).saturating_add(k % width);
                        (row * height + k / width, column, block * area + k)
                    })
                });
                Sparse::from_entries(shape, entries, values)
            }
            ("coo", &[count]) => {
                let places = match has_coords {
                    true => self.indices("coords")?,
                    false => [self.indices("row")?, self.indices("col")?].concat(),
                };
                if places.len() != 2 * count {
                    refuse!("the sparse matrix's index is damaged");
                }
                let entries = (0..count).map(|k| (places[k], places[count + k], k));
                Sparse::from_entries(shape, entries, values)
            }
            ("dia", &[_, length]) => {
                let (offsets, _) = self.array("offsets")?.into_row_major_f64();
                let entries = offsets.iter().enumerate().flat_map(|(diagonal, &offset)| {
                    (0..length.min(shape[1])).filter_map(move |column| {
                        let row = column.checked_sub_signed(offset as isize)?;
                        (row < shape[0]).then_some((row, column, diagonal * length + column))
                    })
                });
                Sparse::from_entries(shape, entries, values)
            }
            (scheme, _) => refuse!("cannot read this sparse matrix in {scheme:?} form"),
        }
    }
}

pub(crate) fn write(out: &mut Writer, name: &str, array: &Array) -> io::Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(array.values.bytes().len() > i32::MAX as usize);
    let mut zip = ZipWriter::new(out);
    zip.start_file(format!("{name}.npy"), options)?;
    npy::write(&mut zip, array)?;
    zip.finish()?;
    Ok(())
}
