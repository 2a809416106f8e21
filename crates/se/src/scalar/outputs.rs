use std::f64::consts::TAU;
use std::sync::Arc;

use glm_core::special::{exp, log_normal_cdf};
use glm_core::{Channel, Cost, Field, Outputs, Score};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::numeric::integral::{Support, Tolerance, edges_from, expect};
use crate::numeric::trapezoid::Focus;
use crate::{Error, Result};

/// Draws of y that show where its mass lies. They only place the edges of an integral.
const DRAWS: usize = 24;
/// Deviations past which a Gaussian has no mass that matters.
const REACH: f64 = 8.4;
/// Past these, what a corner does to the density of y is within the tolerance.
const CORNER_REACH: f64 = 7.0;

/// Counts are summed one by one at first, and fade over these into an integral. What is left is so
/// smooth that its sum and its integral agree to rounding.
const FADING: f64 = 2.0;
const LAST_SUMMED: u32 = 40;

/// The share of a count that is left to the integral.
fn integrated_share(count: f64) -> f64 {
    log_normal_cdf((count - f64::from(LAST_SUMMED)) / FADING + REACH).exp()
}

fn mean_and_deviation(draws: [f64; DRAWS]) -> (f64, f64) {
    let mean = draws[0] + draws.iter().map(|draw| draw - draws[0]).sum::<f64>() / DRAWS as f64;
    let squares: f64 = draws.iter().map(|draw| (draw - mean).powi(2)).sum();
    (mean, (squares / (DRAWS - 1) as f64).sqrt())
}

/// The law of Y when Z ~ N(p, τ).
pub struct OutputLaw {
    pub channel: Arc<dyn Channel>,
    outputs: Outputs,
    /// The relative error of the channel's scores, beyond rounding.
    pub roughness: f64,
    /// The z at which the law of y may change abruptly: 0, and the edges of any bins.
    corners: Vec<f64>,
    noise_scales: Vec<f64>,
}

impl OutputLaw {
    /// The law of a channel whose z is about `scale` in size.
    pub fn new(channel: Arc<dyn Channel>, scale: f64) -> Self {
        let mut law = Self {
            outputs: channel.outputs(),
            roughness: if channel.cost() == Cost::Exact {
                0.0
            } else {
                2e-5
            },
            corners: [vec![0.0], channel.corners()].concat(),
            noise_scales: channel.noise_scales(),
            channel,
        };
        if law.channel.scale_free_noise().is_none() {
            for side in [-scale, scale] {
                for octave in -30..30 {
                    law.find_bin_edges(side * 2f64.powi(octave), side * 2f64.powi(octave + 1));
                }
            }
        }
        law
    }

    /// The values that y may take with a probability above 0, when z ~ N(p, τ).
    fn atoms(&self, p: f64, tau: f64) -> impl Iterator<Item = f64> {
        let places = self.channel.likely_atoms(p, tau);
        self.outputs
            .atoms
            .iter()
            .skip(places.start)
            .take(places.len())
            .copied()
    }

    /// Bisects wherever the atom that y most probably takes differs between two values of z.
    fn find_bin_edges(&mut self, a: f64, b: f64) {
        let likeliest = |z: f64| {
            let chance = |y: f64| self.channel.score(z, y, 1e-24 * z * z).log_evidence;
            let chances = self.atoms(z, 1e-24 * z * z).map(|y| (y, chance(y)));
            let likely = chances.filter(|&(_, log_chance)| log_chance > -5.0);
            likely
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(atom, _)| atom)
        };
        let middle = 0.5 * (a + b);
        if likeliest(a) == likeliest(b) {
            return;
        }
        if (a - b).abs() < 1e-11 * middle.abs() {
            self.corners.push(middle);
        } else {
            self.find_bin_edges(a, middle);
            self.find_bin_edges(middle, b);
        }
    }

    /// Whether z is complex and y sees only its modulus, so that p stands for |p|.
    pub fn is_radial(&self) -> bool {
        self.channel.field() == Field::Complex && self.channel.output_field() == Field::Real
    }

    /// The density of P, whose variance is `spread`, as a function of p². If the law is radial,
    /// that of |P| is shared between p and −p.
    pub fn density_of_p(&self, spread: f64) -> impl Fn(f64) -> f64 + Copy {
        let is_radial = self.is_radial();
        let (height, decay) = match is_radial {
            true => (spread.recip(), -1.0 / spread),
            false => ((TAU * spread).sqrt().recip(), -0.5 / spread),
        };
        #[inline(always)]
        move |square| {
            let radius = if is_radial { square.sqrt() } else { 1.0 };
            radius * height * exp(decay * square)
        }
    }

    pub fn corners(&self) -> &[f64] {
        &self.corners
    }

    /// Ascending edges for an integral over p from `low` to `high`, closing in on each corner.
    pub fn edges_in_p(&self, low: f64, high: f64, tau: f64) -> Vec<f64> {
        let mut landmarks = vec![(low, 0.0)];
        for &corner in &self.corners {
            let offsets =
                std::iter::successors(Some(3.0 * tau.sqrt()), |offset| Some(8.0 * offset));
            for offset in offsets.take_while(|&offset| offset < (high - low) / 6.0) {
                let sides = [corner - offset, corner + offset].into_iter();
                landmarks.extend(
                    sides
                        .filter(|&p| low < p && p < high)
                        .map(|p| (p, 0.5 * offset)),
                );
            }
        }
        landmarks.push((high, 0.0));
        edges_from(landmarks)
    }

    /// E f(Y, its score), where the first value of `f` is 1. An `f` that is as smooth as the score may come
    /// with the law's [`focus`](Self::focus), which is quicker.
    pub fn expect<const N: usize>(
        &self,
        (p, tau): (f64, f64),
        focus: Option<Focus>,
        mut tolerance: Tolerance<N>,
        mut f: impl FnMut(f64, Score) -> Result<[f64; N]>,
    ) -> Result<[f64; N]> {
        tolerance.relative += self.roughness;
        let mut weighted = |y: f64, stretch: f64| {
            let score = self.channel.score(p, y, tau);
            let weight = stretch * score.log_evidence.exp();
            if weight < 1e-200 {
                return Ok([0.0; N]);
            }
            Ok(f(y, score)?.map(|value| weight * value))
        };
        let mut totals = [0.0; N];
        let gives_counts = self.channel.gives_counts();
        if let Some((centre, stride)) = gives_counts.then(|| self.bell_of_counts(p, tau)).flatten()
        {
            for step in -30..=30 {
                let values = weighted((centre + stride * f64::from(step)).max(0.0), stride)?;
                totals = std::array::from_fn(|k| totals[k] + values[k]);
            }
            if (totals[0] - 1.0).abs() < tolerance.relative {
                return Ok(totals);
            }
            totals = [0.0; N];
        }
        let counts = (0..=LAST_SUMMED)
            .take_while(|_| gives_counts)
            .map(f64::from);
        let atoms = self.atoms(p, tau).map(|atom| (atom, 1.0));
        for (atom, share) in atoms.chain(counts.map(|count| (count, 1.0 - integrated_share(count))))
        {
            let values = weighted(atom, share)?;
            totals = std::array::from_fn(|k| totals[k] + values[k]);
        }
        let mass = 1.0 - totals[0];
        let Some(from) = self.outputs.density_from.filter(|_| mass.abs() > 1e-14) else {
            let cause = || format!("the model's probabilities sum to {}, not 1", totals[0]);
            return (mass.abs() < 1e-7 + 10.0 * self.roughness)
                .then_some(totals)
                .ok_or_else(|| Error::inaccurate(cause()));
        };
        // On a half-line y = from + t², which takes away a pole at its end.
        let is_bounded = from.is_finite();
        let lowest = if is_bounded { 0.0 } else { from };
        let to_t = |y: f64| if is_bounded { (y - from).sqrt() } else { y };
        let mut integrand = |t: f64| match is_bounded {
            true if gives_counts => weighted(1.0 + t * t, 2.0 * t * integrated_share(1.0 + t * t)),
            true => weighted(from + t * t, 2.0 * t),
            false => weighted(t, 1.0),
        };
        let relative = tolerance.relative;
        let mut attempt = |mut landmarks: Vec<(f64, f64)>| {
            landmarks
                .iter_mut()
                .for_each(|mark| mark.0 = mark.0.max(lowest));
            let edges = edges_from(landmarks);
            let (first, last) = (edges[0], edges[edges.len() - 1]);
            // A narrow peak far from 0 is blurred by the rounding of y itself.
            let rounding = 1e-14 * first.abs().max(last.abs()) / (last - first);
            tolerance.relative = relative + rounding.min(1e-4);
            for (absolute, total) in tolerance.absolute.iter_mut().zip(totals) {
                *absolute = absolute.max(relative * total.abs());
            }
            let support = Support {
                edges,
                lowest,
                mass,
                focus,
            };
            expect(support, tolerance, &mut integrand)
        };
        let rest = match attempt(self.landmarks(p, tau, to_t)) {
            // Noise that is far from Gaussian: put an edge at every draw.
            Err(error @ Error::Inaccurate { .. }) => {
                let grid = (-8..=8).map(|k| p + f64::from(k) * tau.sqrt());
                let draws = grid.flat_map(|z| self.draw(z));
                attempt(draws.map(|y| (to_t(y), 0.0)).collect()).or(Err(error))
            }
            other => other,
        }?;
        Ok(std::array::from_fn(|k| totals[k] + rest[k]))
    }

    /// Where counts lie in a bell far from 0: its centre, and a stride at which the trapezoid rule is exact.
    fn bell_of_counts(&self, p: f64, tau: f64) -> Option<(f64, f64)> {
        let [centre, moved] =
            [p, p + tau.sqrt()].map(|z| self.draw(z).iter().sum::<f64>() / DRAWS as f64);
        let width = (centre + (moved - centre).powi(2)).sqrt();
        (centre > 6.0 * width).then_some((centre, 0.4 * width))
    }

    /// Outputs at `z`, with the same noise at every call.
    fn draw(&self, z: f64) -> [f64; DRAWS] {
        let mut y = [0.0; DRAWS];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        match self.is_radial() {
            true => self
                .channel
                .sample(&mut rng, [[z, 0.0]; DRAWS].as_flattened(), &mut y),
            false => self.channel.sample(&mut rng, &[z; DRAWS], &mut y),
        }
        y
    }

    /// Where the density of y is sharpest, if noise spreads it smoothly over the whole line.
    pub fn focus(&self, p: f64, tau: f64) -> Option<Focus> {
        if self.outputs != Outputs::ANY || self.roughness > 0.0 || !self.noise_scales.is_empty() {
            return None;
        }
        let is_reached = |corner: &&f64| (*corner - p).abs() < CORNER_REACH * tau.sqrt();
        let (centre, width) = match self.corners.iter().find(is_reached) {
            Some(&corner) => mean_and_deviation(self.draw(corner)),
            None => {
                let [(centre, noise), (moved, _)] =
                    [p, p + tau.sqrt()].map(|z| mean_and_deviation(self.draw(z)));
                (centre, noise.hypot(moved - centre))
            }
        };
        Some(Focus { centre, width })
    }

    fn landmarks(&self, p: f64, tau: f64, to_t: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
        let centre_and_noise = |z: f64| mean_and_deviation(self.draw(z).map(&to_t));
        let steps = [-REACH, -0.5 * REACH, 0.5 * REACH, REACH];
        let (centre, noise) = centre_and_noise(p);
        if !self.noise_scales.is_empty() {
            let widths = self.noise_scales.iter().map(|noise| (noise + tau).sqrt());
            let marks = widths.flat_map(|width| steps.map(|k| (p + k * width, 2.0 * width)));
            return marks.chain([(p, 0.0)]).collect();
        }
        let mut landmarks = vec![(centre, 2.0 * noise)];
        if self.channel.gives_counts() {
            let last = f64::from(LAST_SUMMED);
            landmarks.extend([0.2, 0.6, 1.0].map(|share| (to_t(share * last), 0.0)));
        }
        for k in steps {
            let (moved, noise) = centre_and_noise(p + k * tau.sqrt());
            let side = if moved == centre { k } else { moved - centre };
            landmarks.push((
                centre + (moved - centre).hypot(k * noise).copysign(side),
                2.0 * noise,
            ));
        }
        for &corner in self
            .corners
            .iter()
            .filter(|&corner| (corner - p).abs() < REACH * tau.sqrt())
        {
            let (centre, noise) = centre_and_noise(corner);
            landmarks.extend(steps.map(|k| (centre + k * noise, 2.0 * noise)));
        }
        landmarks
    }
}
