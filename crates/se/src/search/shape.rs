//! The designs that are searched.

use rand::{Rng, RngExt};
use sc_design::{BaseMatrix, Coupling};

use super::Family;
use crate::Result;

const MOST_OMEGA: f64 = 32.0;
const MOST_LAMBDA: f64 = 400.0;

/// A band whose decoding wave starts at the first column block.
///
/// Its weights rise down each column, so a row block hears most from the blocks that are decoded
/// first. The first rows, which start the wave, may be larger than the rest, and the last smaller. The
/// columns' power may fall along the chain, so that each is decoded over a fainter rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    omega: f64,
    /// Λ/ω.
    length: f64,
    /// The logarithm of the last weight over the first.
    depth: f64,
    /// How far the middle of the log-profile lies above the line between its ends.
    bend: f64,
    /// The sizes of the row blocks.
    seed: End,
    tail: End,
    /// The logarithm by which the columns' power falls along the chain, and its changes at the two ends.
    fall: f64,
    powers: [End; 2],
}

/// A change in the blocks near one end.
#[derive(Clone, Copy, Debug, PartialEq)]
struct End {
    /// The logarithm of the factor at the very end.
    gain: f64,
    /// The distance over which it fades, as a share of ω.
    reach: f64,
}

impl End {
    const PLAIN: Self = Self {
        gain: 0.0,
        reach: 0.7,
    };

    fn factor(self, distance: f64) -> f64 {
        (self.gain * (-(distance / self.reach).powi(2)).exp()).exp()
    }
}

impl Shape {
    /// The iid design.
    pub const IID: Self = Self::flat(1, 1);

    /// The flat (ω, Λ) band with equal blocks.
    pub const fn flat(omega: usize, lambda: usize) -> Self {
        Self {
            omega: omega as f64,
            length: lambda as f64 / omega as f64,
            depth: 0.0,
            bend: 0.0,
            seed: End::PLAIN,
            tail: End::PLAIN,
            fall: 0.0,
            powers: [End::PLAIN; 2],
        }
    }

    /// The same band with a geometric taper of this depth, and a thin tail.
    pub(super) fn tapered(mut self, depth: f64) -> Self {
        (self.depth, self.tail.gain) = (depth, -1.0);
        self
    }

    /// A band of nearly this depth, with the strong seed that a steep taper usually wants.
    pub(super) fn steep(depth: f64) -> Self {
        Self {
            bend: 0.12 * depth,
            seed: End {
                gain: 0.6,
                reach: 0.8,
            },
            tail: End {
                gain: -1.2,
                reach: 0.3,
            },
            ..Self::flat(13, 60).tapered(0.97 * depth)
        }
    }

    /// The same with the powers that a short chain usually wants.
    pub(super) fn allocated(self) -> Self {
        let end = |gain, reach| End { gain, reach };
        Self {
            bend: 0.5,
            tail: end(-2.0, 0.4),
            fall: 0.4,
            powers: [end(0.5, 0.3), end(-0.9, 0.2)],
            ..self
        }
    }

    fn has_equal_powers(&self) -> bool {
        [self.fall, self.powers[0].gain, self.powers[1].gain] == [0.0; 3]
    }

    /// ω, the height of a column's band.
    pub fn omega(&self) -> usize {
        self.omega.round() as usize
    }

    /// Λ, the number of column blocks.
    pub fn lambda(&self) -> usize {
        (self.length * self.omega).round().min(MOST_LAMBDA) as usize
    }

    /// Whether the weights are equal, and the blocks too.
    pub fn is_flat(&self) -> bool {
        [self.depth, self.bend, self.seed.gain, self.tail.gain] == [0.0; 4]
            && self.has_equal_powers()
    }

    /// `iid`, `flat` or `shaped`.
    pub fn kind(&self) -> &'static str {
        match self.is_flat() {
            true if *self == Self::IID => "iid",
            true => "flat",
            false => "shaped",
        }
    }

    /// The design.
    pub fn coupling(&self) -> Result<Coupling> {
        let (omega, lambda) = (self.omega(), self.lambda());
        let weight = |row: usize| {
            let place = row as f64 / (omega - 1).max(1) as f64;
            (self.depth * place + 4.0 * self.bend * place * (1.0 - place)).exp()
        };
        let base = BaseMatrix::from_profile(&(0..omega).map(weight).collect::<Vec<_>>(), lambda)?;
        let (last, height) = (base.row_count() - 1, omega as f64);
        let size = |row: usize| {
            self.seed.factor(row as f64 / height) * self.tail.factor((last - row) as f64 / height)
        };
        let sizes: Vec<f64> = (0..=last).map(size).collect();
        let power = |column: usize| {
            let ([first, end], place) = (self.powers, column as f64);
            (-self.fall * place / lambda as f64).exp()
                * first.factor(place / height)
                * end.factor((lambda - 1 - column) as f64 / height)
        };
        let base = match self.has_equal_powers() {
            true => base,
            false => base.with_powers(&Vec::from_iter((0..lambda).map(power)))?,
        };
        Ok(Coupling::new(base, &sizes, &vec![1.0; lambda])?)
    }

    /// The shape one step away, with a depth of at most `most_depth`.
    pub(super) fn moved(&self, &Step(step): &Step, most_depth: f64) -> Self {
        let scaled = |value: f64, by: f64| value * (0.5 * by).exp();
        let end = |end: End, gain: f64, reach: f64| End {
            gain: (end.gain + gain).clamp(-4.0, 2.0),
            reach: scaled(end.reach, reach).clamp(0.1, 2.0),
        };
        let depth = self.depth + (1.0 + 0.25 * self.depth) * step[2];
        Self {
            omega: scaled(self.omega, step[0]).clamp(2.0, MOST_OMEGA),
            length: scaled(self.length, step[1]).clamp(0.5, MOST_LAMBDA / 2.0),
            depth: depth.clamp(0.0, most_depth),
            bend: self.bend + (0.5 + 0.08 * self.depth) * step[3],
            seed: end(self.seed, 0.3 * step[4], step[5]),
            tail: end(self.tail, step[6], step[7]),
            fall: (self.fall + (0.5 + 0.2 * self.fall) * step[8]).clamp(0.0, most_depth),
            powers: [
                end(self.powers[0], 0.5 * step[9], step[10]),
                end(self.powers[1], 0.5 * step[11], step[12]),
            ],
        }
    }
}

/// A change in a shape's parameters, each on a scale where 1 is large.
pub(super) struct Step([f64; 13]);

impl Step {
    /// The opposite change.
    pub fn reversed(&self) -> Self {
        Self(self.0.map(|part| -part))
    }

    /// A change in a few parameters at once, since the start, the bulk and the tail of a good
    /// design all limit it together. It may be zero.
    pub fn draw(rng: &mut impl Rng, size: f64, family: Family) -> Self {
        let (free, chance) = match family {
            Family::Flat => (2, 0.7),
            Family::Shaped => (8, 0.3),
            Family::Allocated => (13, 0.25),
        };
        Self(std::array::from_fn(|index| {
            let moves = index < free && rng.random_bool(chance);
            f64::from(moves) * size * rng.random_range(-1.0..1.0)
        }))
    }
}
