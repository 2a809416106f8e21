//! Making, storing, applying and searching for designs.

mod export;
pub mod file;
mod limits;
mod make;
mod measure;
mod optimize;
mod options;
pub mod pooling;
mod search;
mod source;

pub use export::{export, write_export};
pub use limits::PoolLimits;
pub use make::{design, in_basis};
pub(crate) use measure::observe;
pub(crate) use measure::observe_each;
pub use measure::{measure, measure_picture};
pub use optimize::{Effort, PlanOptimum};
pub use optimize::{Optimizer, Optimum};
pub use options::DesignOptions;
pub use search::{Search, design_report};
pub use source::DesignSource;
