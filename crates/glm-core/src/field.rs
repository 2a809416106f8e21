use std::ops::Range;

/// Whether values are real or complex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Field {
    /// One number a value.
    #[default]
    Real,
    /// Two numbers a value: the real part, then the imaginary part.
    Complex,
}

impl Field {
    /// How many numbers make one value.
    pub const fn width(self) -> usize {
        match self {
            Self::Real => 1,
            Self::Complex => 2,
        }
    }

    /// Where the values in `range` lie in a slice of numbers.
    pub const fn span(self, range: Range<usize>) -> Range<usize> {
        range.start * self.width()..range.end * self.width()
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Real => "real",
            Self::Complex => "complex",
        })
    }
}

/// A variance τ or a precision f, for a whole block or for each of its entries.
#[derive(Clone, Copy, Debug)]
pub enum Level<'a> {
    /// The same for every entry.
    Uniform(f64),
    /// One for each entry.
    PerEntry(&'a [f64]),
}

impl Level<'_> {
    /// The level of one entry.
    #[inline(always)]
    pub fn at(self, index: usize) -> f64 {
        match self {
            Self::Uniform(level) => level,
            Self::PerEntry(levels) => levels[index],
        }
    }

    /// The levels of some of the entries.
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Uniform(_) => self,
            Self::PerEntry(levels) => Self::PerEntry(&levels[range]),
        }
    }
}
