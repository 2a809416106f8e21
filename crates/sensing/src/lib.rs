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
mod designs;
mod error;
mod instruments;
mod kernels;
mod matrices;
mod memory;
mod operator;
mod repeated;

pub use basis::{Basis, BasisKind, BasisPlan, InBasis};
pub use designs::{CentredPools, Design, DesignMap, Ensemble, Pools};
pub use error::{Error, Result};
pub use instruments::{Instrument, InstrumentKind};
pub use kernels::real::Precision;
pub use kernels::stream::derive_seed;
pub use kernels::tile::{Pass, Tile, Update};
pub use matrices::{
    Entry, Matrix, Products, ReducedGram, Resolvent, Scaled, Spectrum, Storage, Survey, diagonalise,
};
pub use memory::require_memory;
pub use operator::{Gains, Operator};
pub use repeated::Repeated;
