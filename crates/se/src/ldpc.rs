//! Density evolution of LDPC codes on the erasure channel, the parallel to state evolution.
//!
//! A regular code plays the part of the iid design, and a coupled code that of a coupled one.

use sc_design::BaseMatrix;

use crate::error::{Interrupt, require};
use crate::numeric::scalar::integrate;
use crate::numeric::solve::{least, maximum, root};
use crate::recursion::{Graph, Rule};
use crate::{Limits, Outcome, Result, Stop, Target};

/// The ensemble of codes whose bits and checks each have one degree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    bit_degree: i32,
    check_degree: i32,
}

/// A column holds the erasure rates of its bits and of their messages; a row, that of its checks'.
struct Decoder {
    code: Code,
    erasure_rate: f64,
}

impl Rule<2, 1> for Decoder {
    fn row(&self, [_, from_bits]: [f64; 2], _gain: f64) -> Result<[f64; 1]> {
        Ok([self.code.check_erasure(from_bits)])
    }

    fn column(&self, [from_checks]: [f64; 1]) -> Result<[f64; 2]> {
        let message = self.erasure_rate * from_checks.powi(self.code.bit_degree - 1);
        Ok(if message < 1e-30 {
            [0.0; 2]
        } else {
            [message * from_checks, message]
        })
    }
}

impl Code {
    /// The regular ensemble with these degrees, such as (3, 6).
    pub fn new(bit_degree: u8, check_degree: u8) -> Result<Self> {
        require(3 <= bit_degree && bit_degree < check_degree, || {
            format!(
                "a code needs 3 ≤ bit degree < check degree, not ({bit_degree}, {check_degree})"
            )
        })?;
        Ok(Self {
            bit_degree: bit_degree.into(),
            check_degree: check_degree.into(),
        })
    }

    /// The design rate of the regular code.
    pub fn rate(self) -> f64 {
        1.0 - f64::from(self.bit_degree) / f64::from(self.check_degree)
    }

    fn check_erasure(self, from_bits: f64) -> f64 {
        1.0 - (1.0 - from_bits).powi(self.check_degree - 1)
    }

    /// The channel's erasure rate at which `message` is a fixed point.
    fn fixed_rate(self, message: f64) -> f64 {
        message / self.check_erasure(message).powi(self.bit_degree - 1)
    }

    /// Runs belief propagation on the code coupled by `base`. The outcome's errors are the shares
    /// of bits that stay erased.
    pub fn decode(self, base: &BaseMatrix, erasure_rate: f64, limits: &Limits) -> Result<Outcome> {
        require((0.0..=1.0).contains(&erasure_rate), || {
            format!("the erasure rate must be between 0 and 1, not {erasure_rate}")
        })?;
        // At δ = R/C both sides weigh each other by W itself.
        let delta = base.row_count() as f64 / base.column_count() as f64;
        let decoder = Decoder {
            code: self,
            erasure_rate,
        };
        let graph = Graph::new(&base.clone().into(), delta)?;
        graph.run(
            &decoder,
            [erasure_rate; 2],
            limits,
            &Interrupt::default(),
            None,
        )
    }

    /// The message erasure rate at ε_BP, and ε_BP.
    fn turning_point(self) -> Result<(f64, f64)> {
        let (message, negated) = maximum((0.0, 1.0), |message| Ok(-self.fixed_rate(message)))?;
        Ok((message, -negated))
    }

    /// ε_BP: the erasure rate up to which belief propagation decodes the regular code.
    pub fn bp_threshold(self) -> Result<f64> {
        Ok(self.turning_point()?.1)
    }

    /// ε_ML: the same for optimal decoding, where the potential's two minima tie.
    pub fn ml_threshold(self) -> Result<f64> {
        let potential = |message: f64| {
            let check = |x| self.check_erasure(x);
            let area = integrate(0.0, message, 1e-12, |x| Ok(check(x)))?;
            Ok(message * check(message) * (1.0 - f64::from(self.bit_degree).recip()) - area)
        };
        Ok(self.fixed_rate(root((self.turning_point()?.0, 1.0), 1e-12, potential)?))
    }

    /// The erasure rate up to which belief propagation decodes the code coupled by `base`.
    pub fn coupled_threshold(self, base: &BaseMatrix) -> Result<f64> {
        let limits = Limits::reaching(Target::EveryBlock(1e-12), Limits::default().max_iterations);
        least(1.0, 1e-5, |rate| {
            Ok(self.decode(base, rate, &limits)?.stop != Stop::Reached)
        })
    }
}
