use std::fmt;
use std::sync::Arc;

/// Why a prediction could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument outside its range.
    #[error("{0}")]
    Invalid(String),
    /// An integral or a table that missed its tolerance.
    #[error("cannot compute {quantity}: {cause}")]
    Inaccurate {
        /// What was being computed, and where.
        quantity: String,
        /// How it failed.
        cause: String,
    },
    /// A failure inside a model.
    #[error(transparent)]
    Model(#[from] glm_core::Error),
    /// A design that is not valid.
    #[error(transparent)]
    Design(#[from] sc_design::Error),
    /// The caller's interrupt fired.
    #[error("interrupted")]
    Interrupted,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn inaccurate(cause: impl Into<String>) -> Self {
        Self::Inaccurate {
            quantity: String::new(),
            cause: cause.into(),
        }
    }

    /// Names the quantity behind a missed tolerance, unless an inner one has been named.
    pub(crate) fn computing(mut self, name: fmt::Arguments<'_>) -> Self {
        if let Self::Inaccurate { quantity, .. } = &mut self
            && quantity.is_empty()
        {
            *quantity = name.to_string();
        }
        self
    }
}

pub(crate) fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Invalid(cause()))
}

pub(crate) fn require_delta(delta: f64) -> Result<()> {
    require((1e-9..=1e9).contains(&delta), || {
        format!("delta must be between 1e-9 and 1e9, not {delta}")
    })
}

/// A caller's way to end long computations.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(pub Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Interrupt {
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Some(fired) if fired() => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }
}
