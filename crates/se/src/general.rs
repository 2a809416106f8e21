//! State evolution of plain GAMP with any g_in and g_out.
//!
//! Λ is carried as the moments of η and of its error X − η, so that a small error keeps its digits.

use std::ops::ControlFlow;

use glm_core::{Estimator, Field, Level, Score};
use ndarray::{Array1, ArrayView1};
use sc_design::Coupling;

use crate::error::{require, require_delta};
use crate::numeric::integral::{Tolerance, edges_from, integrate};
use crate::recursion::{Graph, Rule, show};
use crate::{Limits, Outcome, Result, Theory};

const TOLERANCE: f64 = 1e-6;
/// Errors and variances are held above this share of Var X, where the integrals still resolve them.
const FLOOR: f64 = 1e-11;

/// A column block holds E(X − η)², E η(X − η), E η² and E ∂η/∂r. A row block holds the terms of
/// μ, σ² and f.
struct General<'a> {
    theory: &'a Theory,
    estimator: &'a Estimator,
}

impl General<'_> {
    fn floor(&self) -> f64 {
        FLOOR * self.theory.variance()
    }

    /// 1 and a row's terms given P = `p`, when Z ~ N(`centre`, `unknown`).
    fn given_p(
        &self,
        p: f64,
        tau: f64,
        (centre, unknown): (f64, f64),
        tolerance: Tolerance<4>,
    ) -> Result<[f64; 4]> {
        let channel = self.theory.channel();
        let (width, output_width) = (channel.field().width(), channel.output_field().width());
        let terms = |y: f64, truth: Score| {
            // Complex values lie on the real axis.
            let (mut s, mut slope) = ([0.0; 2], [0.0]);
            let (p, y) = (&[p, 0.0][..width], &[y, 0.0][..output_width]);
            self.estimator
                .output
                .scores(p, y, Level::Uniform(tau), &mut s[..width], &mut slope)?;
            // The true score is (E[Z | P, Y] − E[Z | P])/Var(Z | P).
            Ok([1.0, truth.s * s[0], s[0] * s[0], slope[0]])
        };
        self.theory
            .precision
            .law()
            .expect((centre, unknown), None, tolerance, terms)
    }

    fn row_terms(&self, [error, cross, spread, tau]: [f64; 4], gain: f64) -> Result<[f64; 4]> {
        let floor = gain * self.floor();
        let mut tolerance = Tolerance {
            relative: TOLERANCE,
            absolute: [1e-13 / (gain * self.theory.mmse.power + tau); 4],
        };
        tolerance.absolute[0] = 0.0;
        if spread < 1e-6 * floor {
            return self.given_p(0.0, tau, (0.0, error), tolerance);
        }
        let (slope, unknown) = (
            1.0 + cross / spread,
            (error - cross * cross / spread).max(floor),
        );
        let deviation = spread.sqrt();
        let (law, reach) = (self.theory.precision.law(), 7.0 * deviation);
        // The estimator meets a corner at P, and the channel at E[Z | P].
        let stretch = slope.abs().max(1e-9);
        let true_edges = law
            .edges_in_p(-reach * stretch, reach * stretch, unknown)
            .into_iter();
        let mut landmarks: Vec<_> = true_edges.map(|z| z / stretch.copysign(slope)).collect();
        landmarks.extend(law.edges_in_p(-reach, reach, tau));
        landmarks.push(0.0);
        let finest = unknown.min(tau).sqrt().min(deviation);
        let edges = edges_from(landmarks.into_iter().map(|p| (p, finest)).collect());
        let density = law.density_of_p(spread);
        integrate(&edges, tolerance, |p| {
            let density = density(p * p);
            let terms = self.given_p(p, tau, (slope * p, unknown), tolerance)?;
            Ok(terms.map(|term| density * term))
        })
    }
}

impl Rule<4, 3> for General<'_> {
    fn row(&self, sums: [f64; 4], gain: f64) -> Result<[f64; 3]> {
        self.theory.interrupt.check()?;
        let [mass, mu, noise, slope] = self.row_terms(sums, gain).map_err(|error| {
            error.computing(format_args!("the moments of g_out at τ = {:.3e}", sums[3]))
        })?;
        Ok([mu / mass, noise / mass, slope / mass])
    }

    fn column(&self, [mu, noise, f]: [f64; 3]) -> Result<[f64; 4]> {
        let (input, mmse) = (&self.estimator.input, &self.theory.mmse);
        let (f, width) = (
            f.max(input.least_precision()),
            self.theory.prior().field().width(),
        );
        // r = μ·U with U = X + N(0, 1/snr). Where r holds no signal, a trace of it stands in.
        let least_snr = 1e-24 / mmse.power;
        let mu = mu.abs().max((least_snr * noise).sqrt()).copysign(mu);
        let snr = (mu * mu / noise).max(least_snr).min(10.0 / self.floor());
        let corners: Vec<f64> = input.corners(f).iter().map(|corner| corner / mu).collect();
        let mut tolerance = Tolerance {
            relative: 0.01 * TOLERANCE + 1e-15 * snr * mmse.variance,
            absolute: [1e-3 * self.floor(); 5],
        };
        tolerance.absolute[0] = 0.0;
        let totals = mmse
            .observation
            .expect(snr, &corners, tolerance, |u, posterior| {
                let (r, mut estimate, mut derivative) = ([mu * u, 0.0], [0.0; 2], [0.0]);
                input.denoise(
                    &r[..width],
                    Level::Uniform(f),
                    &mut estimate[..width],
                    &mut derivative,
                )?;
                let (estimate, bias) = (estimate[0], posterior.mean - estimate[0]);
                let error = posterior.variance + bias * bias;
                Ok([
                    1.0,
                    error,
                    estimate * bias,
                    estimate * estimate,
                    derivative[0],
                ])
            });
        let totals = totals
            .map_err(|error| error.computing(format_args!("the moments of g_in at f = {f:.3e}")))?;
        let [_, error, cross, spread, variance] = totals.map(|total| total / totals[0]);
        if error.max(variance) < self.floor() {
            return Ok([0.0, 0.0, mmse.power, self.floor()]);
        }
        Ok([error, cross, spread, variance.max(self.floor())])
    }

    fn column_scale(&self, [error, _, spread, variance]: [f64; 4]) -> [f64; 4] {
        let error = error.max(1e6 * self.floor());
        [
            error,
            (error * spread).sqrt(),
            spread,
            variance.max(1e6 * self.floor()),
        ]
    }

    fn ceiling(&self) -> f64 {
        1e9 * self.theory.mmse.power
    }
}

impl Theory {
    /// [`trace`](Self::trace) for plain GAMP with any estimator, on data from this theory's model.
    ///
    /// Every step is an integral, so a block costs about a millisecond an iteration, and changes
    /// below 1e-7 are always ignored.
    pub fn trace_estimator(
        &self,
        estimator: &Estimator,
        coupling: &Coupling,
        delta: f64,
        limits: &Limits,
        mut observer: impl FnMut(ArrayView1<'_, f64>) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        require_delta(delta)?;
        let field = self.prior().field();
        let input_field = estimator
            .input
            .prior()
            .map_or(Field::Real, |prior| prior.field());
        let fields = |channel: &dyn glm_core::Channel| (channel.field(), channel.output_field());
        let output_fits = estimator
            .output
            .channel()
            .is_none_or(|own| fields(own) == fields(&**self.channel()));
        require(input_field == field && output_fits, || {
            format!(
                "the assumed model does not take this model's {field} signal and {} measurements",
                self.channel().output_field()
            )
        })?;
        let (estimate, variance) = estimator.input.start();
        let bias = self.prior().mean() - estimate;
        let start = [
            self.variance() + bias * bias,
            estimate * bias,
            estimate * estimate,
            variance,
        ];
        show(
            &mut observer,
            Array1::from_elem(coupling.base().column_count(), start[0]),
        )?;
        let limits = Limits {
            tolerance: limits.tolerance.max(1e-7),
            ..*limits
        };
        let rule = General {
            theory: self,
            estimator,
        };
        Graph::new(coupling, delta)?.run(
            &rule,
            start,
            &limits,
            &self.interrupt,
            Some(&mut observer),
        )
    }
}
