//! Sensing operators and their kernels.
//!
//! A [`Design`] is a layout, an ensemble and a seed. It defines one matrix, the same on every
//! processor and in every release, and a [`DesignMap`] multiplies by it. A user's own is a
//! [`Matrix`]. Sums run over fixed chunks in a fixed order, so the thread count never changes a result.
//!
//! ```
//! use sensing::{Design, DesignMap, Ensemble, Precision};
//! let layout = "band:omega=3,lambda=8".parse::<sc_design::Coupling>()?.layout(500, 1000)?;
//! let design = Design { layout, ensemble: Ensemble::Hadamard, seed: 0, basis: None };
//! let z = DesignMap::new(design, Precision::Double)?.forward(ndarray::Array1::<f64>::ones(1000))?;
//! assert_eq!(z.shape(), [500]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod basis;
mod dense;
mod design;
mod design_map;
mod error;
mod fast;
mod lines;
mod matrix;
mod memory;
mod operator;
mod pools;
mod real;
mod stream;
mod tile;

pub use basis::{Basis, BasisKind, BasisPlan, InBasis};
pub use design::{Design, Ensemble};
pub use design_map::DesignMap;
pub use error::{Error, Result};
pub use matrix::{Entry, Matrix, Products, Scaled, Spectrum, Storage, Survey, diagonalise};
pub use memory::require_memory;
pub use operator::{Gains, Operator};
pub use pools::{CentredPools, Pools};
pub use real::Precision;
pub use stream::derive_seed;
pub use tile::{Pass, Tile, Update};
