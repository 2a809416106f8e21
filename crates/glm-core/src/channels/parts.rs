//! A real channel on each part of a complex z.

use std::f64::consts::SQRT_2;
use std::ops::Range;
use std::sync::Arc;

use rand::Rng;

use crate::channel::with_noise;
use crate::{Channel, Field, Level, Outputs, Parameter, Result, Score, Spec};

/// y is complex, and the noise is circular.
#[derive(Debug)]
pub(super) struct OnParts {
    /// The channel as it was stated, and with the half of the noise that each part has.
    stated: Arc<dyn Channel>,
    part: Arc<dyn Channel>,
}

impl OnParts {
    pub fn of(stated: Arc<dyn Channel>) -> Option<Arc<dyn Channel>> {
        let part = with_noise(&*stated, 0.5 * stated.blur()).ok()?;
        Some(Arc::new(Self { stated, part }))
    }
}

impl Channel for OnParts {
    /// That of one part, in units where it has the variance of the whole. Its precision is then the whole's.
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let own = self.part.score(p / SQRT_2, y, 0.5 * tau);
        Score {
            s: own.s / SQRT_2,
            slope: 0.5 * own.slope,
            ..own
        }
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        let (halves, mut both) = (
            Vec::from_iter((0..p.len()).map(|part| 0.5 * tau.at(part / 2))),
            vec![0.0; p.len()],
        );
        self.part
            .scores(p, y, Level::PerEntry(&halves), s, &mut both)?;
        s.iter_mut().for_each(|s| *s *= 0.5);
        slope
            .iter_mut()
            .zip(both.chunks(2))
            .for_each(|(slope, both)| *slope = 0.25 * (both[0] + both[1]));
        Ok(())
    }

    fn log_evidences(&self, p: &[f64], y: &[f64], tau: &[f64]) -> Result<Vec<f64>> {
        let halves = Vec::from_iter(tau.iter().flat_map(|tau| [0.5 * tau; 2]));
        Ok(self
            .part
            .log_evidences(p, y, &halves)?
            .chunks(2)
            .map(|both| both[0] + both[1])
            .collect())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.part.sample(rng, z, y);
    }

    fn spec(&self) -> Spec {
        self.stated.spec()
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.stated.parameters()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        self.stated
            .with_parameters(values)?
            .converted(Field::Complex)
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn output_field(&self) -> Field {
        Field::Complex
    }

    fn likely_atoms(&self, p: f64, tau: f64) -> Range<usize> {
        self.part.likely_atoms(p / SQRT_2, 0.5 * tau)
    }

    fn outputs(&self) -> Outputs {
        self.stated.outputs()
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.stated.scale_free_noise()
    }
}
