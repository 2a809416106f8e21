//! Design files: small, versioned JSON that defines one matrix for ever.
//!
//! `docs/designs.md` describes the format. Golden tests pin the matrix of each ensemble.

use std::io::{Read, Write};
use std::path::Path;

use sc_design::{BaseMatrix, Blocks, Column, Layout};
use sensing::{Basis, Design};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const FORMAT: &str = "scgamp-design";
/// Version 2 adds sections and unequal powers, and is written only for a design that has them.
const VERSION: u64 = 2;
const GENERATOR: &str = "splitmix64";
/// Above the size of the largest base matrix, written out in full.
const MAX_BYTES: u64 = 512 << 20;

type Cause = Box<dyn std::error::Error>;

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: String,
    version: u64,
    ensemble: String,
    generator: String,
    seed: u64,
    n: usize,
    m: usize,
    base_matrix: Vec<Run>,
    row_sizes: Vec<usize>,
    column_sizes: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    basis: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shape: Option<[usize; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    section_size: Option<usize>,
    checksum: String,
}

/// Columns that hold the same weights, each one row lower than the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    columns: usize,
    first_row: usize,
    weights: Vec<f64>,
}

impl Run {
    pub fn of(base: &BaseMatrix) -> Vec<Self> {
        let mut runs = Vec::<Self>::new();
        for Column { first_row, weights } in base.columns().iter().cloned() {
            match runs.last_mut() {
                Some(run) if run.first_row + run.columns == first_row && run.weights == weights => {
                    run.columns += 1
                }
                _ => runs.push(Run {
                    columns: 1,
                    first_row,
                    weights,
                }),
            }
        }
        runs
    }

    pub fn join(runs: &[Self]) -> sc_design::Result<BaseMatrix> {
        let sizes = runs
            .iter()
            .map(|run| run.columns.saturating_mul(run.weights.len().max(1)));
        BaseMatrix::require_size(sizes.fold(0, usize::saturating_add))?;
        let columns = runs.iter().flat_map(|run| {
            (0..run.columns).map(|shift| Column {
                first_row: run.first_row.saturating_add(shift),
                weights: run.weights.clone(),
            })
        });
        BaseMatrix::of_any_power(columns.collect())
    }
}

fn version_of(layout: &Layout) -> u64 {
    if layout.section() == 1 && layout.base().has_equal_powers() {
        1
    } else {
        VERSION
    }
}

impl Stored {
    fn new(design: &Design) -> Self {
        let layout = &design.layout;
        let mut stored = Self {
            format: FORMAT.into(),
            version: version_of(layout),
            section_size: Some(layout.section()).filter(|&size| size > 1),
            ensemble: design.ensemble.to_string(),
            generator: GENERATOR.into(),
            seed: design.seed,
            n: layout.n(),
            m: layout.m(),
            base_matrix: Run::of(layout.base()),
            row_sizes: layout.rows().sizes().collect(),
            column_sizes: layout.columns().sizes().collect(),
            basis: design.basis.map(|basis| basis.kind.to_string()),
            shape: design.basis.map(|basis| basis.shape),
            checksum: String::new(),
        };
        stored.checksum = stored.checksum();
        stored
    }

    /// FNV-1a over the values, not the text, so that reformatting the JSON does no harm.
    fn checksum(&self) -> String {
        let runs = self.base_matrix.iter().flat_map(|run| {
            let sizes = [run.columns, run.first_row, run.weights.len()].map(|size| size as u64);
            sizes
                .into_iter()
                .chain(run.weights.iter().map(|weight| weight.to_bits()))
        });
        let sizes = [&self.n, &self.m]
            .into_iter()
            .chain(&self.row_sizes)
            .chain(&self.column_sizes)
            .chain(self.shape.iter().flatten())
            .chain(&self.section_size);
        let words = [self.seed]
            .into_iter()
            .chain(sizes.map(|&size| size as u64))
            .chain(runs);
        let bytes = self
            .ensemble
            .bytes()
            .chain(self.basis.iter().flat_map(|name| name.bytes()))
            .chain(words.flat_map(u64::to_le_bytes));
        let hash = bytes.fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        format!("{hash:016x}")
    }

    fn design(&self) -> Result<Design, Cause> {
        if self.generator != GENERATOR {
            return Err(format!("unknown generator `{}`", self.generator).into());
        }
        let ensemble = self.ensemble.parse()?;
        let base = Run::join(&self.base_matrix)?;
        let layout = Layout::new(
            base,
            Blocks::new(&self.row_sizes)?,
            Blocks::new(&self.column_sizes)?,
        )?
        .in_sections(self.section_size.unwrap_or(1))?;
        if self.version < version_of(&layout) {
            return Err(
                "it is damaged: version 1 has no sections, and its columns sum to 1".into(),
            );
        }
        if (layout.m(), layout.n()) != (self.m, self.n) {
            return Err("it is damaged: the block sizes do not add up to m and n".into());
        }
        if self.checksum != self.checksum() {
            return Err("it is damaged or was edited: its checksum does not match, so it would give another matrix".into());
        }
        let basis = self
            .basis
            .as_ref()
            .map(|name| Basis::new(name.parse()?, self.shape, self.n));
        Ok(Design {
            layout,
            ensemble,
            seed: self.seed,
            basis: basis.transpose()?,
        })
    }
}

/// The text of a design's file, with one line for each field.
pub fn to_json(design: &Design) -> String {
    let fields = serde_json::json!(Stored::new(design));
    let fields = fields.as_object().into_iter().flatten();
    let lines: Vec<_> = fields
        .map(|(key, value)| format!("  \"{key}\": {value}"))
        .collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

fn parse(text: &str) -> Result<Design, Cause> {
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |error| format!("it is damaged, or is no design file: {error}");
    let header: Header = serde_json::from_str(text).map_err(damaged)?;
    if header.format.as_deref() != Some(FORMAT) {
        return Err(format!("it is no design file: its `format` is not \"{FORMAT}\"").into());
    }
    if let Some(version) = header
        .version
        .filter(|&version| !(1..=VERSION).contains(&version))
    {
        return Err(format!(
            "it has format version {version}, and this release of scgamp reads versions 1 to {VERSION}"
        )
        .into());
    }
    serde_json::from_str::<Stored>(text)
        .map_err(damaged)?
        .design()
}

/// The design in a file's text.
pub fn from_json(text: &str) -> Result<Design> {
    parse(text).map_err(|cause| Error::Invalid(format!("bad design: {cause}")))
}

/// Reads a design file.
pub fn read(path: &Path) -> Result<Design> {
    let read = || {
        let file = std::fs::File::open(path)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(format!(
                "it is larger than {} MiB, so it is no design file",
                MAX_BYTES >> 20
            )
            .into());
        }
        parse(&std::io::read_to_string(file.take(MAX_BYTES))?)
    };
    read().map_err(|cause| Error::DesignFile {
        path: path.to_owned(),
        cause: cause.to_string(),
    })
}

/// Checks that a design file can be written at `path`, so that a search fails before it starts.
pub fn check_output(path: &Path) -> Result<()> {
    if scgamp_files::is_array(path) {
        let cause = "its extension is an array format's, but a design file is JSON; `export` writes the matrix".into();
        return Err(Error::DesignFile {
            path: path.to_owned(),
            cause,
        });
    }
    Ok(scgamp_files::check_output(path)?)
}

/// Writes a design file, whole or not at all.
pub fn write(path: &Path, design: &Design) -> Result<()> {
    check_output(path)?;
    Ok(scgamp_files::write_atomic(path, |out| {
        out.write_all(to_json(design).as_bytes())
    })?)
}
