//! Denoising by total variation.

use super::Canvas;
use crate::simd::{dispatch, sum};

/// Steps in one call. The next call goes on from them.
const STEPS: usize = 8;
/// Just below the largest stable step.
const RATE: f32 = 0.24;

/// A total-variation denoiser for a series of pictures that change little, by projected steps on its dual.
#[derive(Clone)]
pub struct Variation {
    /// The numbers in a pixel, and in a row.
    depth: usize,
    line: usize,
    /// The flows down and across, each after a row of zeros.
    flows: [Vec<f32>; 2],
}

impl Variation {
    /// The denoiser for pictures on this canvas.
    pub fn new(canvas: Canvas) -> Self {
        let (depth, line) = (canvas.depth(), canvas.depth() * canvas.shape[1]);
        Self {
            depth,
            line,
            flows: [(); 2].map(|()| vec![0.0; canvas.numbers() + line]),
        }
    }

    /// Moves towards the x that minimises ‖x − `noisy`‖²/2 + `weight`·TV(x).
    pub fn clean(&mut self, noisy: &[f64], weight: f64) -> Vec<f64> {
        let (mean, scale) = (sum(noisy) / noisy.len() as f64, weight.recip());
        let given: Vec<f32> = noisy
            .iter()
            .map(|value| ((value - mean) * scale) as f32)
            .collect();
        let mut x = given.clone();
        dispatch(
            #[inline(always)]
            || {
                for _ in 0..STEPS {
                    self.spread(&given, &mut x);
                    self.ascend(&x);
                }
                self.spread(&given, &mut x);
            },
        );
        let changes = x.iter().zip(given).map(|(x, given)| f64::from(x - given));
        noisy
            .iter()
            .zip(changes)
            .map(|(value, change)| value + weight * change)
            .collect()
    }

    /// Sets `x` to `given` plus the divergence of the flows.
    #[inline(always)]
    fn spread(&self, given: &[f32], x: &mut [f32]) {
        let ([down, across], line) = (&self.flows, self.line);
        let vertical = down[line..].iter().zip(down);
        let horizontal = across[line..].iter().zip(&across[line - self.depth..]);
        for ((x, given), ((down, above), (across, before))) in
            x.iter_mut().zip(given).zip(vertical.zip(horizontal))
        {
            *x = given + (down - above) + (across - before);
        }
    }

    #[inline(always)]
    fn ascend(&mut self, x: &[f32]) {
        let ([down, across], line) = (&mut self.flows, self.line);
        let (down, across) = (&mut down[line..], &mut across[line..]);
        let climb = |flows: &mut [f32], x: &[f32], gap: usize| {
            for (flow, (x, next)) in flows.iter_mut().zip(x.iter().zip(&x[gap..])) {
                *flow += RATE * (next - x);
            }
        };
        climb(down, x, line);
        for (across, x) in across.chunks_mut(line).zip(x.chunks(line)) {
            climb(across, x, self.depth);
        }
        for (down, across) in down.iter_mut().zip(across) {
            let shrink = (*down * *down + *across * *across).max(1.0).sqrt().recip();
            (*down, *across) = (*down * shrink, *across * shrink);
        }
    }
}
