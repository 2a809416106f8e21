//! Lists and ranges of numbers, as users type them.

use crate::{Error, Result};

const MAX_VALUES: usize = 100_000;

/// Reads a number, a list such as `0.5,0.6` or `0.5/0.6`, or a range `from:to:step` with both ends.
pub fn parse_deltas(text: &str) -> Result<Vec<f64>> {
    parse_list("delta", text, false)
}

/// [`parse_deltas`] for rates.
pub fn parse_rates(text: &str) -> Result<Vec<f64>> {
    parse_list("rate", text, false)
}

/// [`parse_deltas`] for the errors x at which a potential is wanted, which may be 0.
pub fn parse_errors(text: &str) -> Result<Vec<f64>> {
    parse_list("x", text, true)
}

pub(crate) fn parse_list(name: &str, text: &str, may_be_zero: bool) -> Result<Vec<f64>> {
    let error = |cause: &str| Error::Invalid(format!("bad {name} `{text}`: {cause}"));
    let range = if may_be_zero {
        "from 0 upwards"
    } else {
        "above 0"
    };
    let numbers = text.split([',', '/', ':']).map(|part| {
        let number = part.trim().parse().ok().filter(|&number: &f64| {
            (number > 0.0 || may_be_zero && number == 0.0) && number.is_finite()
        });
        number.ok_or_else(|| error(&format!("`{part}` is not a number {range}")))
    });
    let numbers = numbers.collect::<Result<Vec<f64>>>()?;
    match (text.matches(':').count(), &numbers[..]) {
        (0, _) => Ok(numbers),
        (2, &[from, to, step]) if from <= to && step > 0.0 => {
            let steps = ((to - from) / step + 1e-9).floor();
            if steps >= MAX_VALUES as f64 {
                return Err(error(&format!("a range holds at most {MAX_VALUES} values")));
            }
            // Rounded, so that 0.1:0.5:0.1 gives 0.3 and not 0.30000000000000004.
            let tidy = |value: f64| format!("{value:.12e}").parse().unwrap_or(value);
            Ok((0..=steps as usize)
                .map(|index| tidy(from + index as f64 * step))
                .collect())
        }
        _ => Err(error(
            "a range is from:to:step, with from at most to and a step above 0",
        )),
    }
}
