//! Axes, their ranges and their ticks.

/// Values are clamped to this size, so that differences cannot overflow.
const HUGE: f64 = 1e300;
/// An automatic log axis spans at most this ratio: smaller values are rounding error.
const LOG_SPAN: f64 = 1e16;

/// An axis or a colour bar. A string converts to a linear axis with that label.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Axis {
    pub(crate) label: String,
    pub(crate) log: bool,
    reversed: bool,
    range: [f64; 2],
}

impl Axis {
    /// A linear axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            log: false,
            reversed: false,
            range: [f64::NAN; 2],
        }
    }

    /// A logarithmic axis. Zero and negative values lie below its low end.
    pub fn log(label: impl Into<String>) -> Self {
        Self {
            log: true,
            ..Self::linear(label)
        }
    }

    /// Fixes the range. An end that is not finite is still chosen from the data.
    pub fn range(mut self, low: f64, high: f64) -> Self {
        self.range = [low, high];
        self
    }

    /// Runs from right to left, or from top to bottom as a matrix's rows do.
    pub fn reversed(mut self) -> Self {
        self.reversed = true;
        self
    }

    /// The scale that shows `values`, with a fraction `margin` to spare at each free end.
    pub(crate) fn fit(&self, values: impl Iterator<Item = f64>, margin: f64) -> Scale {
        let usable = |value: &f64| value.is_finite() && (!self.log || *value > 0.0);
        let (mut low, mut high, mut integers) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for value in values.filter(usable) {
            (low, high) = (low.min(value), high.max(value));
            integers &= value.fract() == 0.0;
        }
        if low > high {
            (low, high) = if self.log { (1.0, 10.0) } else { (0.0, 1.0) };
        }
        if self.log {
            low = low.max(high / LOG_SPAN);
        }
        let mut scale = Scale {
            low,
            high,
            log: self.log,
            reversed: self.reversed,
            integers,
        };
        let fixed = self
            .range
            .map(|end| Some(end).filter(usable).map(|end| scale.warp(end)));
        let (low, high) = (scale.warp(low), scale.warp(high));
        let (low, high) = match fixed {
            [Some(a), Some(b)] => (a.min(b), a.max(b)),
            [Some(low), None] => (low, high.max(low)),
            [None, Some(high)] => (low.min(high), high),
            [None, None] => (low, high),
        };
        let size = low.abs().max(high.abs());
        let flat = high - low <= (1e-12 * size).max(1.0 / HUGE);
        let spare = match flat {
            true if self.log || size < 1e-290 => 1.0,
            true => 0.1 * size,
            false => margin * (high - low),
        };
        let spare = [0, 1].map(|end| match fixed[end] {
            Some(_) if !flat || fixed[1 - end].is_none() => 0.0,
            _ => spare,
        });
        (scale.low, scale.high) = (low - spare[0], high + spare[1]);
        scale.integers &= high - low >= 2.0;
        scale
    }
}

impl From<&str> for Axis {
    fn from(label: &str) -> Self {
        Self::linear(label)
    }
}

impl From<String> for Axis {
    fn from(label: String) -> Self {
        Self::linear(label)
    }
}

/// An axis with its range settled. On a log axis the ends are exponents of ten.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    low: f64,
    high: f64,
    log: bool,
    reversed: bool,
    /// Whether ticks must be whole numbers.
    pub integers: bool,
}

/// A mark at a fraction of the way along an axis. A minor one has no label.
pub(crate) struct Tick {
    pub at: f64,
    pub label: Option<String>,
}

impl Scale {
    fn warp(&self, value: f64) -> f64 {
        match self.log {
            true if value <= 0.0 => -HUGE,
            true => value.log10(),
            false => value.clamp(-HUGE, HUGE),
        }
    }

    /// How far along the axis a value lies: 0 to 1 if it is in range.
    pub fn fraction(&self, value: f64) -> f64 {
        let fraction = ((self.warp(value) - self.low) / (self.high - self.low)).clamp(-1e6, 1e6);
        if self.reversed {
            1.0 - fraction
        } else {
            fraction
        }
    }

    /// Ticks with about `count` labels or fewer.
    pub fn ticks(&self, count: usize) -> Vec<Tick> {
        let count = count.max(2) as f64;
        let marks = match self.log {
            true if self.high - self.low > 0.8 => self.log_marks(count),
            true => linear_marks(10f64.powf(self.low), 10f64.powf(self.high), count, false),
            false => linear_marks(self.low, self.high, count, self.integers),
        };
        let ticks = marks.into_iter().map(|(value, label)| Tick {
            at: self.fraction(value),
            label,
        });
        ticks
            .filter(|tick| (-1e-6..=1.0 + 1e-6).contains(&tick.at))
            .collect()
    }

    fn log_marks(&self, count: f64) -> Vec<(f64, Option<String>)> {
        let span = self.high - self.low;
        let stride = round_step(span / (count + 1.0)).max(1.0) as i32;
        let plain = self.low > -3.0 && self.high < 4.0 && span <= 2.5;
        let labelled: &[i32] = if span <= 2.0 && 3.0 * span <= count + 1.0 {
            &[1, 2, 5]
        } else {
            &[1]
        };
        let last_digit = if stride == 1 { 9 } else { 1 };
        let mut marks = Vec::new();
        for exponent in self.low.floor() as i32..=self.high.ceil() as i32 {
            for digit in 1..=last_digit {
                let value = f64::from(digit) * 10f64.powi(exponent);
                let label =
                    (exponent % stride == 0 && labelled.contains(&digit)).then(|| match plain {
                        true => format!("{value:.*}", (-exponent).max(0) as usize),
                        false => scientific(&digit.to_string(), exponent),
                    });
                if label.is_some() || stride <= 5 {
                    marks.push((value, label));
                }
            }
        }
        marks
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    let digit = [1.0, 2.0, 5.0]
        .into_iter()
        .find(|digit| digit * power >= rough * (1.0 - 1e-9));
    digit.unwrap_or(10.0) * power
}

fn linear_marks(low: f64, high: f64, count: f64, integers: bool) -> Vec<(f64, Option<String>)> {
    let step = round_step((high - low) / count).max(if integers { 1.0 } else { 0.0 });
    let exponent = |value: f64| (value.log10() + 1e-9).floor() as i32;
    let size = exponent(low.abs().max(high.abs()));
    let first = (low / step - 1e-6).ceil();
    let values = (0..=count as usize + 1).map(|index| (first + index as f64) * step + 0.0);
    let label = |value: f64| match size {
        -3..=5 => format!("{value:.*}", (-exponent(step)).max(0) as usize).replace('-', "−"),
        _ if value == 0.0 => "0".to_owned(),
        _ => {
            let own = exponent(value.abs());
            let decimals = (own - exponent(step)).clamp(0, 15) as usize;
            scientific(&format!("{:.decimals$}", value / 10f64.powi(own)), own)
        }
    };
    values.map(|value| (value, Some(label(value)))).collect()
}

fn scientific(digits: &str, exponent: i32) -> String {
    let factor = if digits == "1" {
        String::new()
    } else {
        format!("{digits}×")
    };
    format!("{factor}10^{{{exponent}}}").replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: &[f64]) -> String {
        let ticks = axis.fit(values.iter().copied(), 0.04).ticks(6);
        let labels: Vec<String> = ticks.into_iter().filter_map(|tick| tick.label).collect();
        labels.join(" ")
    }

    #[test]
    fn ticks_are_round_numbers() {
        let (linear, log) = (|| Axis::linear(""), || Axis::log(""));
        assert_eq!(labels(linear(), &[-0.41, 0.6]), "−0.4 −0.2 0.0 0.2 0.4 0.6");
        assert_eq!(labels(linear(), &[0.0, 1.0, 2.0]), "0 1 2");
        assert_eq!(
            labels(linear(), &[0.0, 2e-7]),
            "0 5×10^{−8} 1.0×10^{−7} 1.5×10^{−7} 2.0×10^{−7}"
        );
        assert_eq!(
            labels(linear().range(0.0, f64::NAN), &[30.0, 40.0]),
            "0 10 20 30 40"
        );
        assert_eq!(
            labels(log(), &[0.0, 1e-3, 1.0]),
            "10^{−3} 10^{−2} 10^{−1} 10^{0}"
        );
        assert_eq!(labels(log(), &[1.0, 40.0]), "1 2 5 10 20");
        assert_eq!(
            labels(log(), &[1e-300, 1.0]),
            "10^{−15} 10^{−10} 10^{−5} 10^{0}"
        );
    }
}
