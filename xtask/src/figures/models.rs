//! The models and designs that several figures share.

use scgamp::sc_design::BaseMatrix;
use scgamp::{Coupling, Result, Theory, parse_channel, parse_prior};

pub struct Model {
    pub prior: &'static str,
    pub channel: &'static str,
    /// The floor at which the MMSE is drawn.
    pub mse_floor: f64,
    /// The model in words, for captions.
    pub words: &'static str,
}

pub const PHASE_RETRIEVAL: Model = Model {
    prior: "two-point:p=0.6",
    channel: "phase-retrieval",
    mse_floor: 0.005,
    words: "Phase retrieval, y = (Ax)^{2}, with P(X = a) = 0.6, P(X = −a) = 0.4 and Var X = 1",
};

pub const RELU: Model = Model {
    prior: "three-point:p=0.5",
    channel: "relu",
    mse_floor: 0.001,
    words: "ReLU, y = max(Ax, 0), with P(X = 0) = 0.5 and P(X = √2) = P(X = −√2) = 0.25",
};

pub const ONE_BIT: Model = Model {
    prior: "two-point:p=0.5",
    channel: "sign",
    mse_floor: 0.0,
    words: "One-bit measurements, y = sign(Ax), with P(X = 1) = P(X = −1) = 0.5",
};

impl Model {
    pub fn theory(&self) -> Result<Theory> {
        Ok(Theory::new(
            parse_prior(self.prior)?,
            parse_channel(self.channel)?,
        )?)
    }

    /// A sentence with the model and its floor.
    pub fn caption(&self) -> String {
        format!("{}. MSE floor {}.", self.words, self.mse_floor)
    }
}

/// The flat (ω, Λ) band.
pub fn band(omega: usize, lambda: usize) -> Result<Coupling> {
    Ok(BaseMatrix::band(omega, lambda, 1.0)?.into())
}
