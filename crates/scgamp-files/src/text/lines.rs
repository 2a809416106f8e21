//! Reads text in blocks and parses their lines in parallel, so that a file is never held whole.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use rayon::prelude::*;

use crate::error::{Outcome, refuse};
use crate::limits::checked_count;

const BLOCK_BYTES: u64 = 1 << 23;
const PIECE_BYTES: usize = 1 << 17;
/// The first block has at least this many lines, however long they are.
pub(super) const HEAD_LINES: usize = 16;

pub(super) struct Text<'a> {
    reader: BufReader<DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>>,
    block: Vec<u8>,
}

impl<'a> Text<'a> {
    pub fn open(reader: &'a mut dyn Read) -> Outcome<Self> {
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        let mut text = Self {
            reader: BufReader::new(decoder),
            block: Vec::new(),
        };
        text.reader
            .by_ref()
            .take(1024)
            .read_to_end(&mut text.block)?;
        if text.block.contains(&0) {
            refuse!("this is not a text file; does it have the right extension?");
        }
        text.extend(HEAD_LINES)?;
        Ok(text)
    }

    /// Adds a block's worth of bytes, and then goes on to the end of `lines` lines.
    fn extend(&mut self, lines: usize) -> Outcome<()> {
        self.reader
            .by_ref()
            .take(BLOCK_BYTES)
            .read_to_end(&mut self.block)?;
        for _ in 0..lines {
            // A line may be endless, and a list of its cells takes up to 16 times its bytes.
            while (self.reader.by_ref().take(BLOCK_BYTES)).read_until(b'\n', &mut self.block)? > 0
                && !self.block.ends_with(b"\n")
            {
                checked_count(&[self.block.len()], 16)?;
            }
        }
        Ok(())
    }

    /// The lines at the top of the file, each with its number from 1.
    pub fn head(&self) -> impl Iterator<Item = (usize, &[u8])> {
        (1..).zip(Lines(&self.block))
    }

    /// Parses every line from number `first` on into pieces, and merges these in order.
    pub fn parse<Piece: Default + Send>(
        mut self,
        first: usize,
        parse: impl Fn(&mut Piece, &[u8]) -> Result<(), String> + Sync,
        mut merge: impl FnMut(Piece) -> Outcome<()>,
    ) -> Outcome<()> {
        let mut preamble = Lines(&self.block);
        preamble.by_ref().take(first - 1).for_each(drop);
        let mut start = self.block.len() - preamble.0.len();
        let mut number = first;
        while !self.block.is_empty() {
            let parsed: Vec<_> = (pieces(&self.block[start..]).into_par_iter())
                .map(|bytes| {
                    let (mut piece, mut count) = (Piece::default(), 0);
                    for line in Lines(bytes) {
                        if let Err(message) = parse(&mut piece, line) {
                            return (count, Err(message));
                        }
                        count += 1;
                    }
                    (count, Ok(piece))
                })
                .collect();
            for (count, piece) in parsed {
                number += count;
                match piece {
                    Ok(piece) => merge(piece)?,
                    Err(message) => refuse!("line {number}{message}"),
                }
            }
            start = 0;
            self.block.clear();
            self.extend(1)?;
        }
        Ok(())
    }
}

fn pieces(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let mut rest = Lines(&bytes[PIECE_BYTES.min(bytes.len())..]);
        rest.next();
        pieces.push(&bytes[..bytes.len() - rest.0.len()]);
        bytes = rest.0;
    }
    pieces
}

/// Lines that end in LF, CR LF or CR.
struct Lines<'a>(&'a [u8]);

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        if self.0.is_empty() {
            return None;
        }
        let end = memchr::memchr2(b'\n', b'\r', self.0).unwrap_or(self.0.len());
        let (line, rest) = self.0.split_at(end);
        self.0 = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or(rest);
        Some(line)
    }
}
