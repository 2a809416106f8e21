use std::sync::Arc;

use crate::{Result, Spec};

/// A built-in model, as its own file offers it to the catalogue.
pub(crate) struct Entry<T: ?Sized> {
    /// A spec with every key. Its values stand in for those that are to be learned.
    pub example: &'static str,
    pub make: fn(&Spec) -> Result<Arc<T>>,
}

/// Declares a module for each line, exports its models and lists its `ENTRIES`.
macro_rules! catalogue {
    ($kind:ty; $($module:ident $(:: $model:ident)?,)*) => {
        $(mod $module; $(pub use $module::$model;)?)*

        pub(crate) const ENTRIES: &[&[crate::entry::Entry<$kind>]] = &[$($module::ENTRIES),*];
    };
}
pub(crate) use catalogue;
