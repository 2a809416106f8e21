//! `scgamp._native`, which the Python package in `python/scgamp` calls with checked arguments.

#![cfg(feature = "extension")]

mod arrays;
mod call;
mod callbacks;
mod design;
mod errors;
mod matrix;
mod models;
mod regress;
mod solve;
mod sweep;
mod theory;

/// The allocator of the command, so that a call is as fast. Python and NumPy keep their own.
#[global_allocator]
static ALLOCATOR: scgamp_memory::Guarded<mimalloc::MiMalloc> =
    scgamp_memory::Guarded(mimalloc::MiMalloc);

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrays::{read, read_in_colour},
        design::{Operator, Source, optimize},
        regress::{forecast, regress},
        solve::{NativeFile, NativeInstrument, demo, solve},
        sweep::{Sweep, merge, simulation_figure},
        theory::{potential, predict, thresholds},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| scgamp_cli::run(arguments))
    }
}
