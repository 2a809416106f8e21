/// Red, green and blue.
pub(crate) type Rgb = [u8; 3];

pub(crate) const INK: Rgb = [0x1a; 3];
pub(crate) const MUTED: Rgb = [0x5c; 3];
pub(crate) const GRID: Rgb = [0xeb; 3];
pub(crate) const WHITE: Rgb = [0xff; 3];

/// Okabe and Ito's colours, which stay distinct with colour blindness. Grey replaces their
/// yellow, which is too faint on white.
pub(crate) const PALETTE: [Rgb; 7] = [
    [0x00, 0x72, 0xb2],
    [0xd5, 0x5e, 0x00],
    [0x00, 0x9e, 0x73],
    [0xcc, 0x79, 0xa7],
    [0xe6, 0x9f, 0x00],
    [0x56, 0xb4, 0xe9],
    [0x88, 0x88, 0x88],
];

/// The colours of a heatmap, from its lowest value to its highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Ramp {
    /// Viridis: dark violet through green to yellow.
    Sequential,
    /// White to dark blue, for matrices whose zeros should look empty.
    Blues,
    /// Blue through white to red, centred on zero.
    Diverging,
    /// Black to white.
    Grey,
}

impl Ramp {
    /// The colour at a fraction of the way along; white for NaN.
    pub(crate) fn at(self, fraction: f64) -> Rgb {
        let fraction = fraction.clamp(0.0, 1.0);
        match self {
            _ if fraction.is_nan() => WHITE,
            Self::Sequential => colorous::VIRIDIS.eval_continuous(fraction).into_array(),
            Self::Blues if fraction == 0.0 => WHITE,
            Self::Blues => colorous::BLUES.eval_continuous(fraction).into_array(),
            Self::Diverging if fraction == 0.5 => WHITE,
            Self::Diverging => colorous::RED_BLUE
                .eval_continuous(1.0 - fraction)
                .into_array(),
            Self::Grey => [(255.0 * fraction).round() as u8; 3],
        }
    }
}
