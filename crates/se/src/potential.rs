//! U(x) = −x·S(x) + ∫₀ˣ S + ∫₀^S(x) mmse, where the last term is 2·I(S(x)) for real values.

use ndarray::Array1;

use crate::error::{require, require_delta};
use crate::numeric::scalar::integrate_decades;
use crate::numeric::solve::{maximum, root};
use crate::theory::{HEAD_START, NEGLIGIBLE};
use crate::{Result, Theory};

/// The spacing of the search for stationary points, in ln(x/(Var X − x)).
const STEP: f64 = 0.1;
/// A relative step of state evolution that the tables cannot tell from none.
const STILL: f64 = 5e-9;

/// The potential of a model at one δ.
#[derive(Clone, Copy, Debug)]
pub struct Potential<'a> {
    theory: &'a Theory,
    delta: f64,
}

/// The points of a potential that matter.
#[derive(Clone, Debug, PartialEq)]
pub struct Landscape {
    /// Where U′ = 0, ascending. Var X is left out where it is unstable.
    pub stationary_points: Array1<f64>,
    /// The global minimiser, which is the MMSE.
    pub minimizer: f64,
    /// Where iid GAMP stops: the largest stationary point, or the floor if there is none.
    pub amp_mse: f64,
}

impl Theory {
    /// The potential at the rate `delta`.
    pub fn potential(&self, delta: f64) -> Result<Potential<'_>> {
        require_delta(delta)?;
        Ok(Potential {
            theory: self,
            delta,
        })
    }
}

impl Potential<'_> {
    /// U(x) − U(Var X). At x = 0 it is infinite if the outputs are noiseless and have a density.
    pub fn at(&self, x: f64) -> Result<f64> {
        let variance = self.theory.variance();
        // Var X as typed may be a rounding error above the computed one.
        require((0.0..=variance * (1.0 + 1e-9)).contains(&x), || {
            format!("x must be between 0 and Var X = {variance}, not {x}")
        })?;
        match self.slope_at_zero() {
            Some(slope) if x == 0.0 && slope != 0.0 => Ok(-slope * f64::INFINITY),
            _ if x == 0.0 => self.rise(variance, NEGLIGIBLE * variance),
            _ => self.rise(variance, x.clamp(1e-100 * variance, variance)),
        }
    }

    /// κδ − d, the slope of U against ln x near 0, if the outputs are exact.
    fn slope_at_zero(&self) -> Option<f64> {
        let share = self.theory.channel().exact_share();
        (share > 0.0).then_some(share * self.delta - self.theory.mmse.continuous_weight)
    }

    fn snr(&self, x: f64) -> Result<f64> {
        self.theory.snr(x, self.delta)
    }

    /// U(`to`) − U(`from`).
    fn rise(&self, from: f64, to: f64) -> Result<f64> {
        let (snr_from, snr_to) = (self.snr(from)?, self.snr(to)?);
        let areas = integrate_decades(from, to, |x| self.snr(x))
            .and_then(|channel_area| Ok(channel_area + self.theory.mmse.area(snr_from, snr_to)?));
        let areas = areas
            .map_err(|error| error.computing(format_args!("the potential at x = {to:.3e}")))?;
        Ok(from * snr_from - to * snr_to + areas)
    }

    /// The relative step of state evolution from `x`, which has the sign of −U′.
    fn drift(&self, x: f64) -> Result<f64> {
        let mmse = &self.theory.mmse;
        let gained = (mmse.power - x).max(HEAD_START * mmse.variance);
        Ok((mmse.at(self.snr(x)?)? - x) * mmse.power / (x * gained))
    }

    /// The stationary points from `lowest` upwards, and whether U rises from `lowest`.
    fn stationary_points(&self, lowest: f64) -> Result<(Vec<f64>, bool)> {
        let (variance, top) = (self.theory.variance(), self.theory.start());
        let odds = |x: f64| (x / (variance - x)).ln();
        let (first, last) = (odds(lowest), odds((1.0 - HEAD_START) * variance));
        let inner = (1..)
            .map(|k| first + STEP * f64::from(k))
            .take_while(|&t| t < last - 0.5 * STEP);
        let grid = [lowest]
            .into_iter()
            .chain(inner.map(|t| variance / (1.0 + (-t).exp())));
        let mut samples =
            (grid.chain([top]).map(|x| Ok((x, self.drift(x)?)))).collect::<Result<Vec<_>>>()?;
        // Two roots may hide between samples, around an extremum that is close to 0.
        for index in 1..samples.len() - 1 {
            let [before, (_, drift), after] =
                [samples[index - 1], samples[index], samples[index + 1]];
            let side = -drift.signum();
            let margins = [before.1, after.1].map(|other| side * (drift - other));
            if margins[0].min(margins[1]) >= 0.0 && margins[0] + margins[1] > drift.abs().max(STILL)
            {
                let (x, peak) = maximum((before.0, after.0), |x| Ok(side * self.drift(x)?))?;
                samples.push((x, side * peak));
            }
        }
        samples.retain(|sample| sample.1.abs() > STILL);
        samples.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut points = Vec::new();
        for pair in samples
            .windows(2)
            .filter(|pair| pair[0].1 * pair[1].1 < 0.0)
        {
            points.push(root((pair[0].0, pair[1].0), 1e-13 * pair[1].0, |x| {
                self.drift(x)
            })?);
        }
        if samples.last().is_none_or(|sample| sample.1 > 0.0) {
            points.push(variance);
        }
        Ok((points, samples.first().is_some_and(|sample| sample.1 < 0.0)))
    }

    /// The stationary points and the global minimiser on [`mse_floor`, Var X].
    ///
    /// A floor of 0 gives the true limit.
    pub fn landscape(&self, mse_floor: f64) -> Result<Landscape> {
        let lowest = self.theory.resolution(mse_floor)?;
        let (stationary_points, rises_from_floor) = self.stationary_points(lowest)?;
        let amp_mse = stationary_points.last().copied().unwrap_or(mse_floor);
        let is_bottomless =
            mse_floor == 0.0 && self.slope_at_zero().is_some_and(|slope| slope > 0.0);
        let mut minimizer = if is_bottomless { 0.0 } else { amp_mse };
        // Minima and maxima alternate, and the largest stationary point is a minimum.
        let other_minima = stationary_points.iter().rev().step_by(2).skip(1).copied();
        for x in other_minima.chain(rises_from_floor.then_some(mse_floor)) {
            if x < minimizer && self.rise(minimizer, x.max(lowest))? < 0.0 {
                minimizer = x;
            }
        }
        Ok(Landscape {
            stationary_points: stationary_points.into(),
            minimizer,
            amp_mse,
        })
    }

    /// I(x; y)/n in nats, given the [`minimizer`](Landscape::minimizer).
    ///
    /// It is infinite where exact outputs meet a prior that has a continuous part.
    pub fn mutual_information(&self, minimizer: f64) -> Result<f64> {
        let (mmse, zero) = (&self.theory.mmse, NEGLIGIBLE * self.theory.variance());
        let least_potential = match self.slope_at_zero() {
            Some(_) if mmse.continuous_weight > 0.0 => f64::INFINITY,
            Some(_) => mmse.area(0.0, f64::MAX)?,
            None => mmse.area(0.0, self.snr(zero)?)? + self.rise(zero, minimizer.max(zero))?,
        };
        Ok(self.theory.nats_per_area() * least_potential.max(0.0))
    }
}
