//! The numbers of a model that can be learned.

/// What a parameter means, which sets its range and how it is learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Any number.
    Real,
    /// A number above 0.
    Positive,
    /// A number between 0 and 1.
    Fraction,
    /// The variance of a channel's Gaussian noise. Its first guess comes from y.
    Noise,
    /// The variance of a channel's rare gross errors. Its first guess comes from y too.
    Outliers,
    /// A factor above 0 on the signal. A prior's is first guessed from y. A channel's is held where the
    /// prior's size is learned, since y cannot tell the two apart.
    Scale,
    /// A level of at least 0 that a channel adds to its input. An intercept takes its place.
    Background,
    /// What is added to z before the channel.
    Intercept,
    /// The weight of one of a prior's [`components`](crate::Prior::components), which must then be
    /// its exact law. This and the next two are learned by EM, from a first guess that suits y.
    Weight(usize),
    /// The mean of that component.
    Mean(usize),
    /// Its variance.
    Variance(usize),
}

impl Role {
    /// Whether it is a component's weight, mean or variance.
    pub fn is_of_component(self) -> bool {
        matches!(self, Self::Weight(_) | Self::Mean(_) | Self::Variance(_))
    }
}

/// A number of a model that can be learned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// Its key in the model's spec.
    pub name: &'static str,
    /// Its value in this model.
    pub value: f64,
    /// What it means.
    pub role: Role,
}

impl Parameter {
    /// The parameter of this name, value and role.
    pub const fn new(name: &'static str, value: f64, role: Role) -> Self {
        Self { name, value, role }
    }
}
