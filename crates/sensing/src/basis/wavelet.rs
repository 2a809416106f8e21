//! One level of the periodic Symlet-4 transform.

/// The least asymmetric orthonormal filter with four vanishing moments.
pub(super) const FILTER: [f64; 8] = [
    0.032223100604051466,
    -0.012603967262031304,
    -0.09921954357663353,
    0.29785779560530606,
    0.8037387518051321,
    0.497618667632775,
    -0.029635527646002493,
    -0.07576571478950221,
];
/// Centres the filter on the pair of samples that it replaces.
const LEAD: usize = 3;

/// The weights of the coarse and of the fine coefficient at each tap.
pub(super) type Taps = [[f64; 2]; FILTER.len()];

pub(super) fn taps() -> Taps {
    std::array::from_fn(|tap| {
        [
            FILTER[tap],
            FILTER[FILTER.len() - 1 - tap] * [1.0, -1.0][tap % 2],
        ]
    })
}

/// The sample under each tap in turn, as the filter goes round `length` samples.
fn wrapped(length: usize) -> impl Iterator<Item = usize> {
    (0..length)
        .cycle()
        .skip((LEAD * length - LEAD) % length)
        .take(length + FILTER.len() - 2)
}

/// Replaces samples by the coarse coefficients and then the fine ones. The last sample of an odd
/// length joins the coarse ones, scaled by nothing, which keeps the transform orthogonal.
pub(super) fn split(values: &mut [f64], scratch: &mut Vec<f64>, taps: &Taps) {
    let (length, half) = (values.len(), values.len() / 2);
    scratch.clear();
    scratch.extend(wrapped(2 * half).map(|index| values[index]));
    values[half] = values[length - 1];
    for (index, window) in scratch.windows(FILTER.len()).step_by(2).enumerate() {
        let filtered = |band: usize| {
            window
                .iter()
                .zip(taps)
                .map(|(value, tap)| value * tap[band])
                .sum()
        };
        (values[index], values[length - half + index]) = (filtered(0), filtered(1));
    }
}

/// The transpose of [`split`].
pub(super) fn merge(values: &mut [f64], scratch: &mut Vec<f64>, taps: &Taps) {
    let (length, half) = (values.len(), values.len() / 2);
    scratch.clear();
    scratch.resize(2 * half + FILTER.len() - 2, 0.0);
    for index in 0..half {
        let (coarse, fine) = (values[index], values[length - half + index]);
        for (value, tap) in scratch[2 * index..].iter_mut().zip(taps) {
            *value += coarse * tap[0] + fine * tap[1];
        }
    }
    values[length - 1] = values[half];
    values[..2 * half].fill(0.0);
    wrapped(2 * half)
        .zip(scratch)
        .for_each(|(index, part)| values[index] += *part);
}
