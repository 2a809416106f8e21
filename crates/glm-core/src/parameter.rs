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
    /// The weight of one of a prior's [`components`](crate::Prior::components), which must then be
    /// its exact law. This and the next two are learned by EM, from a first guess that suits y.
    Weight(usize),
    /// The mean of that component.
    Mean(usize),
    /// Its variance.
    Variance(usize),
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
