//! Making, storing, applying and searching for designs.

mod export;
pub mod file;
mod make;
mod map;
mod optimize;
mod options;
mod source;

pub use export::{export, write_export};
pub use make::{design, in_basis};
pub use map::DesignMap;
pub use optimize::{Optimizer, Optimum};
pub use options::DesignOptions;
pub use source::DesignSource;
