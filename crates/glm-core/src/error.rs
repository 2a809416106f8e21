/// Why a model could not be made or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A spec that cannot be read, or whose values make no model.
    #[error("bad spec `{spec}`: {cause}")]
    Spec {
        /// The spec as given.
        spec: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A parameter outside its range.
    #[error("{0}")]
    Parameter(String),
    /// A measurement that the channel never gives.
    #[error(
        "y[{index}] is {value}, which the channel `{channel}` cannot produce: it gives {outputs}"
    )]
    ImpossibleOutput {
        /// Position in y, from 0.
        index: usize,
        /// The value found there.
        value: f64,
        /// The channel's spec.
        channel: String,
        /// What the channel can give.
        outputs: String,
    },
    /// Complex values, named here, where real ones are needed.
    #[error("{0} is complex, but the model needs real values")]
    Complex(&'static str),
    /// A failure inside a user's own model, such as an exception in a callback.
    #[error(transparent)]
    Callback(#[from] Box<dyn std::error::Error + Send + Sync>),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Parameters stay within this magnitude and its inverse, so that fourth powers remain finite.
const LARGEST: f64 = 1e60;

pub(crate) fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Parameter(cause()))
}

pub(crate) fn require_finite(name: &str, value: f64) -> Result<()> {
    let in_range = value == 0.0 || (LARGEST.recip()..=LARGEST).contains(&value.abs());
    require(in_range, || {
        format!("{name} must be 0 or between 1e-60 and 1e60 in size, not {value:e}")
    })
}

pub(crate) fn require_positive(name: &str, value: f64) -> Result<()> {
    require(value > 0.0, || {
        format!("{name} must be above 0, not {value}")
    })?;
    require_finite(name, value)
}

pub(crate) fn require_non_negative(name: &str, value: f64) -> Result<()> {
    require(value >= 0.0, || {
        format!("{name} must not be negative, but is {value}")
    })?;
    require_finite(name, value)
}

/// The value near `value` that a model accepts, with room to spare.
pub(crate) fn in_range(value: f64) -> f64 {
    let size = value.abs().clamp(10.0 / LARGEST, 0.1 * LARGEST);
    if value == 0.0 {
        0.0
    } else {
        size.copysign(value)
    }
}
