//! Base matrices and block layouts.
//!
//! A [`BaseMatrix`] W gives the variance profile of a design. A [`Coupling`] adds the share of the
//! measurements and of the unknowns that each block gets, which is all that state evolution needs.
//! A [`Layout`] fixes the block sizes M_r and N_c for a given m and n. Entries of the sensing
//! matrix in block (r, c) then have variance W_rc/M_r.
//!
//! ```
//! let coupling: sc_design::Coupling = "band:omega=6,lambda=40".parse()?;
//! let layout = coupling.layout(12_000, 20_000)?;
//! assert_eq!((layout.rows().count(), layout.columns().size(0)), (45, 500));
//! # Ok::<(), sc_design::Error>(())
//! ```

mod base;
mod coupling;
mod error;
mod layout;

pub use base::{BaseMatrix, Column};
pub use coupling::Coupling;
pub use error::{Error, Result};
pub use layout::{Blocks, Layout, measurements};
pub use ndarray;
