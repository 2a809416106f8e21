//! The library's errors as ordinary exceptions.

use std::io;

use pyo3::exceptions::{PyArithmeticError, PyFileNotFoundError, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use scgamp::files::Cause;
use scgamp::{Error, amp, glm_core, se, sensing};

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> Raise<T> for Result<T, E> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|error| exception(error.into()))
    }
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Solver(amp::Error::Operator(inner)) => exception(inner.into()),
        Error::Solver(amp::Error::Model(inner))
        | Error::Operator(sensing::Error::Model(inner))
        | Error::Theory(se::Error::Model(inner)) => exception(inner.into()),
        Error::Model(glm_core::Error::Callback(inner)) => inner
            .downcast()
            .map_or_else(|_| PyValueError::new_err(message), |raised| *raised),
        Error::Operator(sensing::Error::TooLarge { .. } | sensing::Error::Allocation(_)) => {
            PyMemoryError::new_err(message)
        }
        Error::Theory(se::Error::Inaccurate { .. }) => PyArithmeticError::new_err(message),
        Error::DesignFile { path, .. } if !path.exists() && !scgamp::files::is_array(&path) => {
            PyFileNotFoundError::new_err(message)
        }
        Error::File(error) => match error.cause {
            Cause::Io(cause) => io::Error::new(cause.kind(), message).into(),
            Cause::TooLarge(_) => PyMemoryError::new_err(message),
            Cause::Invalid(_) => PyValueError::new_err(message),
        },
        _ => PyValueError::new_err(message),
    }
}
