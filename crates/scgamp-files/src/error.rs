use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that could not be read or written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file, as the caller named it.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with a file or an array.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The operating system or a decompressor refused.
    #[error("{0}")]
    Io(io::Error),
    /// The contents, or the name, cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The array is past [`MAX_BYTES`](crate::MAX_BYTES) or the machine's memory.
    #[error("{0}")]
    TooLarge(String),
}

impl Cause {
    /// Names the file that this is about.
    pub fn at(self, path: &Path) -> Error {
        let path = path.to_owned();
        Error { path, cause: self }
    }

    pub(crate) fn cut_short() -> Self {
        Self::Invalid("the file is cut short: it holds less than its header claims".into())
    }

    pub(crate) fn not_numeric(name: &str, class: &str) -> Self {
        Self::Invalid(format!(
            "{name} is a MATLAB {class}, not a numeric array; save the numbers as a variable of their own"
        ))
    }

    pub(crate) fn is_struct(name: &str, fields: &str) -> Self {
        Self::Invalid(format!(
            "{name} is a MATLAB struct; choose one of its fields ({fields}) as :{name}.FIELD"
        ))
    }

    /// Wraps the complaint of a format's library.
    pub(crate) fn unreadable<E: Display>(format: &str) -> impl Fn(E) -> Self {
        move |error| Self::Invalid(format!("not a readable {format} file: {error}"))
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::cut_short(),
            _ => Self::Io(error),
        }
    }
}

/// A result whose error does not yet name the file.
pub(crate) type Outcome<T> = Result<T, Cause>;

/// Returns a formatted [`Cause::Invalid`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Cause::Invalid(format!($($message)*)))
    };
}
pub(crate) use refuse;
