//! F(τ, ρ) from draws, for a channel that is quick only in batches.
//!
//! It is found on a lattice in ln τ and ln(ρ − τ), as that is asked for. Every point has the same draws, so
//! that F is smooth, and good to about 2%.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::{Mutex, PoisonError};

use glm_core::{Channel, Level};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::error::Interrupt;
use crate::{Error, Result};

const DRAWS: usize = 4096;
/// The lattice's reach from the signal's power, in the logarithm. Its step is 1.
const REACH: f64 = 20.0;

pub(super) struct Sampled {
    power: f64,
    logs: Mutex<HashMap<[i32; 2], f64>>,
}

impl Sampled {
    pub fn new(power: f64) -> Self {
        Self {
            power,
            logs: Mutex::default(),
        }
    }

    fn log_precision(
        &self,
        channel: &dyn Channel,
        place: [i32; 2],
        interrupt: &Interrupt,
    ) -> Result<f64> {
        let logs = || self.logs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&log) = logs().get(&place) {
            return Ok(log);
        }
        interrupt.check()?;
        let [tau, spread] = place.map(|step| self.power * f64::from(step).exp());
        // A sunflower's seeds cover a Gaussian in the plane more evenly than draws do.
        let pair = |draw: usize| {
            let radius = (-2.0 * ((draw as f64 + 0.5) / DRAWS as f64).ln()).sqrt();
            let (sine, cosine) = (TAU * 0.618_033_988_749_895 * draw as f64).sin_cos();
            (
                radius * cosine * spread.sqrt(),
                radius * (cosine * spread.sqrt() + sine * tau.sqrt()),
            )
        };
        let ((p, z), [mut y, mut s, mut slopes]): ((Vec<_>, Vec<_>), _) = (
            (0..DRAWS).map(pair).unzip(),
            [(); 3].map(|()| vec![0.0; DRAWS]),
        );
        channel.sample(&mut Xoshiro256PlusPlus::seed_from_u64(0), &z, &mut y);
        channel.scores(&p, &y, Level::Uniform(tau), &mut s, &mut slopes)?;
        // Both have the mean F. The slopes scatter less, unless they differ in sign, or are lost in rounding.
        let [by_squares, by_slopes] = [glm_core::simd::dot(&s, &s), glm_core::simd::sum(&slopes)];
        let is_close = (by_slopes / by_squares - 1.0).abs() < 0.1 && !channel.is_symmetric();
        let log = ((if is_close { by_slopes } else { by_squares }) / DRAWS as f64
            + 1e-14 / (tau + spread))
            .ln();
        if !log.is_finite() {
            return Err(Error::inaccurate(
                "the channel gave a value that is not finite",
            ));
        }
        logs().insert(place, log);
        Ok(log)
    }

    pub fn at(
        &self,
        channel: &dyn Channel,
        tau: f64,
        spread: f64,
        interrupt: &Interrupt,
    ) -> Result<f64> {
        // Catmull and Rom's cubic, through four points along each axis.
        let [down, across] = [tau, spread].map(|value| {
            let position = (value / self.power).ln().clamp(-REACH, REACH);
            let (first, t) = (position.floor() as i32 - 1, position - position.floor());
            (first..).zip([
                t * (t * (2.0 - t) - 1.0),
                2.0 + t * t * (3.0 * t - 5.0),
                t * (1.0 + t * (4.0 - 3.0 * t)),
                t * t * (t - 1.0),
            ])
        });
        let mut total = 0.0;
        for ((row, weight), (column, other)) in
            down.flat_map(|row| across.clone().map(move |column| (row, column)))
        {
            total +=
                0.25 * weight * other * self.log_precision(channel, [row, column], interrupt)?;
        }
        Ok(total.exp())
    }
}
