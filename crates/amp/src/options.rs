use std::fmt;
use std::str::FromStr;

use sc_design::Layout;

use crate::{Error, Result};

/// The method that a user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MethodChoice {
    /// Whichever suits the matrix, and the sampler where it is needed and affordable.
    #[default]
    Auto,
    /// GAMP alone.
    Gamp,
    /// VAMP alone.
    Vamp,
    /// The posterior sampler, from what message passing finds.
    Sampler,
}

impl MethodChoice {
    const NAMES: [&str; 4] = ["auto", "gamp", "vamp", "sampler"];
    const ALL: [Self; 4] = [Self::Auto, Self::Gamp, Self::Vamp, Self::Sampler];
}

impl fmt::Display for MethodChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for MethodChoice {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|choice| choice.to_string().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "unknown method `{name}`; choose from {}",
                    Self::NAMES.join(", ")
                ))
            })
    }
}

/// How a solver runs. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The method.
    pub method: MethodChoice,
    /// The most iterations. The default, 1000 plus 50 for each column block, lets a slow wave cross.
    pub max_iterations: Option<usize>,
    /// A block has settled when its input moves, in mean square, by less than this share of its
    /// own uncertainty. With 0, every iteration is run on every block.
    pub tolerance: f64,
    /// Run the textbook iteration and nothing more, as state evolution describes it: no widening,
    /// damping, skipping, sign repair or random start.
    pub plain: bool,
    /// The seed of the sampler, and of the random start that a symmetric problem needs.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: MethodChoice::Auto,
            max_iterations: None,
            tolerance: 1e-6,
            plain: false,
            seed: 0,
        }
    }
}

impl Options {
    /// Refuses values that make no sense.
    pub fn check(&self) -> Result<()> {
        if !(0.0..1.0).contains(&self.tolerance) {
            let tolerance = self.tolerance;
            return Err(Error::Invalid(format!(
                "the tolerance must be at least 0 and below 1, not {tolerance}"
            )));
        }
        if self.plain && matches!(self.method, MethodChoice::Vamp | MethodChoice::Sampler) {
            let method = self.method;
            return Err(Error::Invalid(format!(
                "`plain` means textbook GAMP, so the method cannot be {method}"
            )));
        }
        if self.max_iterations == Some(0) {
            return Err(Error::Invalid(
                "the iteration limit must be at least 1".into(),
            ));
        }
        Ok(())
    }

    /// The iteration limit for a design.
    pub fn iteration_limit(&self, layout: &Layout) -> usize {
        self.max_iterations
            .unwrap_or(1000 + 50 * layout.columns().count())
    }
}
