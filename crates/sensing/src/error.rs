/// Why an operator could not be made or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A job that needs more memory than the machine has.
    #[error("{what} needs {:.1} GB of memory, but only {:.1} GB can be used here{advice}", needed / 1e9, limit / 1e9)]
    TooLarge {
        /// What was to be stored.
        what: String,
        /// Bytes needed.
        needed: f64,
        /// Bytes that may be used on this machine, or in this container.
        limit: f64,
        /// What to do about it, or nothing.
        advice: &'static str,
    },
    /// The system refused an allocation.
    #[error("out of memory: {0}")]
    Allocation(#[source] std::io::Error),
    /// A vector of the wrong length.
    #[error("{what} has {given} values, but the design has {wanted} {unit}")]
    Length {
        /// The vector's name.
        what: &'static str,
        /// Its length.
        given: usize,
        /// The length that the operator needs.
        wanted: usize,
        /// What the operator has that many of.
        unit: &'static str,
    },
    /// A matrix, an ensemble or a basis that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A failure inside a model or a callback.
    #[error(transparent)]
    Model(#[from] glm_core::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Invalid(cause()))
}
