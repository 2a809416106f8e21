use std::f64::consts::PI;

/// Multiplication by exp(i·angle). A real signal is only ever turned by 0 or π.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Turn(pub f64);

impl Turn {
    pub const NONE: Self = Self(0.0);
    pub const HALF: Self = Self(PI);

    pub fn apply(self, values: &mut [f64]) {
        if self == Self::HALF {
            values.iter_mut().for_each(|value| *value = -*value);
        } else if self != Self::NONE {
            let (sin, cos) = self.0.sin_cos();
            for [re, im] in values.as_chunks_mut().0 {
                (*re, *im) = (cos * *re - sin * *im, sin * *re + cos * *im);
            }
        }
    }

    /// |exp(i·angle) − 1|², as a share of its value at π.
    pub fn reach(self) -> f64 {
        0.5 * (1.0 - self.0.cos())
    }
}
