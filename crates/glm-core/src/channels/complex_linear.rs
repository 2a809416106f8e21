use rand::Rng;

use super::{Linear, Noise};
use crate::simd::dispatch;
use crate::{Channel, Field, Level, Result, Score, Spec};

/// y = z + ε for complex z and circular ε.
///
/// Its scalar [`score`](Channel::score) is the real channel's, which has the same s, slope and
/// precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct ComplexLinear {
    pub real: Linear,
    pub noise: Noise,
}

impl Channel for ComplexLinear {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        self.real.score(p, y, tau)
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        let inputs = p.as_chunks::<2>().0.iter().zip(y.as_chunks::<2>().0);
        let outputs = s.as_chunks_mut::<2>().0.iter_mut().zip(slope);
        dispatch(
            #[inline(always)]
            || {
                for (index, ((p, y), (s, slope))) in inputs.zip(outputs).enumerate() {
                    *slope = (tau.at(index) + self.noise.variance).recip();
                    *s = [(y[0] - p[0]) * *slope, (y[1] - p[1]) * *slope];
                }
            },
        );
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.noise.halved().apply(rng, z, y, |z, noise| z + noise);
    }

    fn spec(&self) -> Spec {
        self.real.spec()
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn output_field(&self) -> Field {
        Field::Complex
    }

    fn exact_share(&self) -> f64 {
        self.real.exact_share()
    }

    fn scale_free_noise(&self) -> Option<f64> {
        self.real.scale_free_noise()
    }
}
