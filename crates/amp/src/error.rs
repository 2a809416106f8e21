/// Why a solver could not run. A run that ends badly is a [`Status`](crate::Status), not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The prior or the channel failed, or y does not suit the channel.
    #[error(transparent)]
    Model(#[from] glm_core::Error),
    /// The operator failed, or y does not suit it.
    #[error(transparent)]
    Operator(#[from] sensing::Error),
    /// An option or an input that makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The observer asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
