//! F = E[G(P, τ)], where G(p, τ) = E[s² | p] is the Fisher information that y holds about p.
//!
//! G is the costly part, and does not depend on the variance of P. So the p axis is cut into rings
//! at the powers of 4, and each ring's weighted values of G are kept for every later variance.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use glm_core::simd::{sum, sum_of};
use glm_core::{Cost, Score};

use super::OutputLaw;
use crate::Result;
use crate::error::Interrupt;
use crate::numeric::integral::{Tolerance, refine};

/// The |p| from 4^(`outer` − 1), or from 0 for a disc, to 4^`outer`, in units of √τ.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Ring {
    tau_bits: u64,
    outer: i32,
    is_disc: bool,
}

/// Each node's p², and G there times its weight.
type Terms = Arc<(Vec<f64>, Vec<f64>)>;

pub struct Fisher {
    pub law: OutputLaw,
    pub interrupt: Interrupt,
    rings: Mutex<HashMap<Ring, Terms>>,
}

impl Fisher {
    pub fn new(law: OutputLaw) -> Self {
        Self {
            law,
            interrupt: Interrupt::default(),
            rings: Mutex::default(),
        }
    }

    /// G(p, τ), to a relative error of about 1e-7 or an absolute one of `negligible`.
    pub fn at(&self, p: f64, tau: f64, negligible: f64) -> Result<f64> {
        let tolerance = Tolerance {
            // s is blurred by the rounding of p, where τ is tiny beside it.
            relative: 1e-7 + (1e-15 * p.abs() / tau.sqrt()).min(1e-4),
            absolute: [0.0, negligible + 1e-28 / tau],
        };
        let (focus, terms) = (self.law.focus(p, tau), |_, score: Score| {
            Ok([1.0, score.s * score.s])
        });
        let totals = self.law.expect((p, tau), focus, tolerance, terms);
        let [mass, information] = totals.map_err(|error| {
            let channel = self.law.channel.spec();
            error.computing(format_args!(
                "E s² of the channel `{channel}` at p = {p:.3e}, τ = {tau:.3e}"
            ))
        })?;
        Ok(information / mass)
    }

    /// E[G(P, τ)] for P ~ N(0, `spread`).
    pub fn mean(&self, tau: f64, spread: f64) -> Result<f64> {
        if self.law.channel.cost() == Cost::TabulatedNoise {
            // G is the same at every p, so any one ring holds it.
            let ring = Ring {
                tau_bits: tau.to_bits(),
                outer: 0,
                is_disc: true,
            };
            let only = || Ok((vec![0.0], vec![self.at(0.0, tau, 0.0)?]).into());
            return Ok(self.kept(ring, only)?.1[0]);
        }
        let ring_of = |deviations: f64| (deviations * (spread / tau).sqrt()).log2() / 2.0;
        let (first, last) = (
            (ring_of(4.0).floor() as i32).min(1),
            ring_of(9.0).ceil() as i32,
        );
        let (mut total, density) = (0.0, self.law.density_of_p(spread));
        for outer in first..=last {
            let terms = self.terms(Ring {
                tau_bits: tau.to_bits(),
                outer,
                is_disc: outer == first,
            })?;
            total += sum_of(
                &terms.0,
                &terms.1,
                #[inline(always)]
                |square, term| term * density(square),
            );
        }
        Ok(total)
    }

    fn terms(&self, ring: Ring) -> Result<Terms> {
        self.kept(ring, || self.integrate(ring))
    }

    fn kept(&self, ring: Ring, find: impl FnOnce() -> Result<Terms>) -> Result<Terms> {
        let rings = || self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(terms) = rings().get(&ring) {
            return Ok(terms.clone());
        }
        self.interrupt.check()?;
        let terms = find()?;
        rings().insert(ring, terms.clone());
        Ok(terms)
    }

    fn integrate(&self, ring: Ring) -> Result<Terms> {
        let tau = f64::from_bits(ring.tau_bits);
        let high = tau.sqrt() * 4f64.powi(ring.outer);
        let low = if ring.is_disc { 0.0 } else { high / 4.0 };
        // An outer ring need not resolve what is nothing beside the disc within it.
        let core = match ring.outer {
            ..=1 => 0.0,
            _ => {
                let disc = Ring {
                    outer: 1,
                    is_disc: true,
                    ..ring
                };
                sum(&self.terms(disc)?.1)
            }
        };
        let tolerance = Tolerance {
            relative: 1e-6 + self.law.roughness + 1e-15 * high / tau.sqrt(),
            absolute: [1e-9 * core + 1e-26 * high / tau],
        };
        let sides = match self.law.channel.is_symmetric() {
            true => vec![(low, high, 2.0)],
            false => vec![(low, high, 1.0), (-high, -low, 1.0)],
        };
        let mut terms = (Vec::new(), Vec::new());
        for (from, to, copies) in sides {
            let information = |p| {
                self.interrupt.check()?;
                Ok([copies * self.at(p, tau, 1e-10 * core / high)?])
            };
            let panels = refine(&self.law.edges_in_p(from, to, tau), tolerance, information)?;
            let nodes = panels.iter().flat_map(|panel| panel.terms);
            terms.extend(nodes.map(|(p, [term])| (p * p, term)));
        }
        Ok(terms.into())
    }
}
