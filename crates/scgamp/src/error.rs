use std::path::PathBuf;

/// Why a job could not be done. The message names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad prior or channel.
    #[error(transparent)]
    Model(#[from] glm_core::Error),
    /// A bad base matrix or size.
    #[error(transparent)]
    Design(#[from] sc_design::Error),
    /// A matrix that cannot be made or applied.
    #[error(transparent)]
    Operator(#[from] sensing::Error),
    /// Input that the solver refuses.
    #[error(transparent)]
    Solver(amp::Error),
    /// A prediction that cannot be made.
    #[error(transparent)]
    Theory(se::Error),
    /// A file that cannot be read or written.
    #[error(transparent)]
    File(#[from] scgamp_files::Error),
    /// A design file that cannot be used.
    #[error("design file {}: {cause}", path.display())]
    DesignFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// Any other input that makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// An observer or a [`Progress`](crate::Progress) asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<amp::Error> for Error {
    fn from(error: amp::Error) -> Self {
        match error {
            amp::Error::Interrupted => Self::Interrupted,
            other => Self::Solver(other),
        }
    }
}

impl From<se::Error> for Error {
    fn from(error: se::Error) -> Self {
        match error {
            se::Error::Interrupted => Self::Interrupted,
            other => Self::Theory(other),
        }
    }
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
