//! The design for pictures. It acts on their DCT, whose energy lies at the low frequencies.
//!
//! Three tenths of the rows each read one of the lowest frequencies. The others are orthogonal mixtures
//! of the frequencies that come next, up to 3.5 for each row. Every constant and draw here is part of the design format.

use sc_design::Layout;

use super::fast::{Hadamard, Transform};
use crate::error::require;
use crate::kernels::stream::{Purpose, Stream};
use crate::{BasisKind, Design, Operator, Result};

pub(crate) struct Frequencies {
    layout: Layout,
    /// The coefficients that are read alone, and those that are mixed, in a random order.
    read: Vec<usize>,
    mixed: Vec<usize>,
    signs: [Vec<i8>; 2],
    transform: Hadamard<f64>,
    /// The mixtures that are kept.
    kept: Vec<u32>,
    /// Gives the matrix the energy of any other design.
    gain: f64,
}

impl Frequencies {
    /// The picture's shape, unless the design cannot be one for pictures.
    pub fn shape_of(design: &Design) -> Result<[usize; 2]> {
        let (layout, basis) = (
            &design.layout,
            design.basis.filter(|basis| basis.kind == BasisKind::Dct),
        );
        require(
            basis.is_some() && layout.base().is_iid() && layout.m() <= layout.n(),
            || {
                "a design for pictures needs a shape, no coupling, no basis but dct, and a delta of at most 1".into()
            },
        )?;
        Ok(basis.map_or([0; 2], |basis| basis.shape))
    }

    pub fn draw(design: &Design) -> Result<Self> {
        let ([rows, columns], layout) = (Self::shape_of(design)?, design.layout.clone());
        let (m, n) = (layout.m(), layout.n());
        let mut read: Vec<usize> = (0..n).collect();
        read.sort_by_cached_key(|place| {
            ((place / columns * columns) as u128).pow(2) + ((place % columns * rows) as u128).pow(2)
        });
        read.truncate(7 * m / 2);
        let (next, stream) = (
            read.split_off(3 * m / 10),
            &mut Stream::new(design.seed, Purpose::Frequencies, 0),
        );
        let count = next.len();
        let ranks = stream.choose(count, count);
        Ok(Self {
            mixed: ranks.iter().map(|&rank| next[rank as usize]).collect(),
            signs: [stream.signs(count), stream.signs(count)],
            transform: Hadamard::plan(count, design.seed),
            kept: stream.choose(m - read.len(), count),
            gain: (n as f64 / m as f64).sqrt(),
            read,
            layout,
        })
    }
}

fn flip(values: &mut [f64], signs: &[i8]) {
    values
        .iter_mut()
        .zip(signs)
        .for_each(|(value, &sign)| *value *= f64::from(sign));
}

impl Operator for Frequencies {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn forward_block(&self, _: usize, x: &[f64], z: &mut [f64]) -> Result<()> {
        let mut mixtures = Vec::from_iter(self.mixed.iter().map(|&place| x[place]));
        for signs in &self.signs {
            flip(&mut mixtures, signs);
            self.transform.apply(&mut mixtures, &mut []);
        }
        let read = self.read.iter().map(|&place| x[place]);
        let values = read.chain(self.kept.iter().map(|&place| mixtures[place as usize]));
        z.iter_mut()
            .zip(values)
            .for_each(|(z, value)| *z = self.gain * value);
        Ok(())
    }

    fn adjoint_block(&self, _: usize, s: &[f64], r: &mut [f64]) -> Result<()> {
        let ((read, kept), mut mixtures) =
            (s.split_at(self.read.len()), vec![0.0; self.mixed.len()]);
        self.kept
            .iter()
            .zip(kept)
            .for_each(|(&place, &s)| mixtures[place as usize] = s);
        for signs in self.signs.iter().rev() {
            self.transform.invert(&mut mixtures, &mut []);
            flip(&mut mixtures, signs);
        }
        r.fill(0.0);
        for (&place, value) in (self.read.iter().zip(read)).chain(self.mixed.iter().zip(&mixtures))
        {
            r[place] = self.gain * value;
        }
        Ok(())
    }
}
