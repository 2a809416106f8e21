//! The integer entries of dense designs. Stored designs depend on every number here.

use std::sync::LazyLock;

use crate::kernels::stream::Stream;

/// round(2¹⁵·P(|G| < (k + ½)/32)) for a standard normal G: of the 2¹⁵ equally likely draws, how
/// many give a size of at most k.
#[rustfmt::skip]
const GAUSSIAN_EDGES: [u16; 127] = [
    409, 1225, 2041, 2854, 3665, 4472, 5274, 6072, 6864, 7649, 8427, 9198, 9959, 10711, 11454,
    12186, 12907, 13616, 14314, 14999, 15671, 16329, 16975, 17606, 18222, 18824, 19412, 19984,
    20541, 21083, 21610, 22121, 22616, 23096, 23561, 24010, 24444, 24863, 25266, 25655, 26029,
    26389, 26734, 27065, 27383, 27687, 27978, 28256, 28521, 28774, 29015, 29244, 29463, 29670,
    29867, 30053, 30230, 30397, 30555, 30704, 30845, 30978, 31103, 31221, 31331, 31435, 31533,
    31624, 31709, 31789, 31864, 31934, 31999, 32059, 32116, 32168, 32217, 32262, 32304, 32343,
    32379, 32412, 32442, 32471, 32497, 32521, 32543, 32563, 32582, 32599, 32615, 32629, 32642,
    32654, 32665, 32675, 32684, 32692, 32700, 32707, 32713, 32718, 32723, 32728, 32732, 32736,
    32739, 32742, 32745, 32748, 32750, 32752, 32754, 32755, 32757, 32758, 32759, 32760, 32761,
    32762, 32763, 32763, 32764, 32764, 32765, 32765, 32765,
];

/// The entry for each 16-bit draw, whose top bit is the sign.
static GAUSSIAN: LazyLock<[i8; 1 << 16]> = LazyLock::new(|| {
    let mut table = [0; 1 << 16];
    let ends = GAUSSIAN_EDGES.into_iter().skip(1).chain([1 << 15]);
    for ((start, end), size) in GAUSSIAN_EDGES.into_iter().zip(ends).zip(1..=i8::MAX) {
        let (start, end) = (usize::from(start), usize::from(end));
        table[start..end].fill(size);
        table[1 << 15..][start..end].fill(-size);
    }
    table
});

#[derive(Clone, Copy)]
pub(crate) enum Sampler {
    Gaussian,
    Rademacher,
}

impl Sampler {
    /// The exact variance of the integers.
    pub fn variance(self) -> f64 {
        match self {
            Self::Gaussian => 33_552_476.0 / 32_768.0,
            Self::Rademacher => 1.0,
        }
    }

    pub fn fill(self, mut stream: Stream, entries: &mut [i8]) {
        match self {
            Self::Gaussian => {
                let table = &*GAUSSIAN;
                stream.fill(entries, |word| {
                    [0, 16, 32, 48].map(|shift| table[usize::from((word >> shift) as u16)])
                });
            }
            Self::Rademacher => stream.fill_signs(entries),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_gaussians_moments() {
        let moment = |k| {
            GAUSSIAN
                .iter()
                .map(|&entry| f64::from(entry).powi(k))
                .sum::<f64>()
                / 65_536.0
        };
        assert_eq!(
            (moment(1), moment(2), moment(3)),
            (0.0, Sampler::Gaussian.variance(), 0.0)
        );
        assert!((moment(4) / moment(2).powi(2) - 3.0).abs() < 0.005);
    }
}
