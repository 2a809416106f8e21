//! The posterior of z under y = z² + ε, by the midpoint rule.
//!
//! Take p ≥ 0. The log-posterior is then a quartic with one maximum on z ≥ 0, and its value at −z
//! is lower by 2pz/τ. So one grid around that maximum, with its mirror image, serves for one mode,
//! two modes, and the flat case where they merge. The rule converges exponentially, because the
//! grid either ends where the weight has vanished or joins its mirror image at 0.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use crate::bessel::phase;
use crate::simd::dispatch;
use crate::special::{exp, larger};
use crate::{Level, Score};

const NODES: usize = 32;
/// The grid ends where the log-posterior has dropped by this much.
const DROP: f64 = 26.0;
/// Entries worked on side by side, so that the root finding vectorises too.
const LANES: usize = 8;

/// In units where the noise has variance 1, the log-posterior is hz − (z² − b)²/2, plus a constant.
/// At an offset d from the mode it has dropped by d²·(curvature + 2·mode·d + d²/2).
#[derive(Clone, Copy, Default)]
struct Grid {
    p: f64,
    y: f64,
    precision: f64,
    mode: f64,
    curvature: f64,
    first: f64,
    step: f64,
}

#[inline(always)]
fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// A number from ∛x to 1.13·∛x, by dividing the exponent by three.
#[inline(always)]
fn cube_root_above(x: f64) -> f64 {
    let high = f64::from((x.to_bits() >> 32) as i32);
    // Adding 2⁵² leaves the rounded sum in the low bits.
    let third = high.mul_add(1.0 / 3.0, 715_094_163.0 + 4_503_599_627_370_496.0);
    1.07 * f64::from_bits(third.to_bits() << 32)
}

/// Whether the posterior keeps nearly all of the prior's variance. Moments of z then cancel, and
/// those of the likelihood's derivatives do not.
#[inline(always)]
fn barely_narrows(kept: f64, precision: f64) -> bool {
    (kept - 1.0).abs() < 0.01 && precision > 100.0
}

impl Grid {
    #[inline(always)]
    fn new(p: f64, y: f64, precision: f64) -> Self {
        let (b, half_h) = (y - 0.5 * precision, 0.5 * p * precision);
        // z³ − bz = h/2 is convex, so Newton's steps descend on the largest root from any bound.
        let root = larger(b, 0.0).sqrt();
        let linear_bound = half_h / (if b > 0.0 { 2.0 * b } else { -b });
        let mut mode = root + smaller(linear_bound, cube_root_above(half_h));
        for _ in 0..6 {
            let derivative = larger(3.0 * mode * mode - b, f64::MIN_POSITIVE);
            mode -= (mode * (mode * mode - b) - half_h) / derivative;
        }
        let curvature = larger(3.0 * mode * mode - b, f64::MIN_POSITIVE);
        let mut grid = Self {
            p,
            y,
            precision,
            mode,
            curvature,
            first: 0.0,
            step: 0.0,
        };
        // Each term of the drop bounds the reach, and d ← d·∜(DROP/drop) tightens it from outside.
        let mut above = smaller((DROP / curvature).sqrt(), (2.0 * DROP).sqrt().sqrt());
        // Below the mode the drop is at least d²·curvature/4, down to z = 0.
        let mut below = smaller((4.0 * DROP / curvature).sqrt(), mode);
        for _ in 0..3 {
            above *= (DROP / grid.drop(above)).sqrt().sqrt();
            below *= smaller((DROP / grid.drop(-below)).sqrt().sqrt(), 1.0);
        }
        (grid.first, grid.step) = (-below, (above + below) * (1.0 / NODES as f64));
        grid
    }

    #[inline(always)]
    fn drop(&self, d: f64) -> f64 {
        d * d * d.mul_add(d.mul_add(0.5, 2.0 * self.mode), self.curvature)
    }

    /// The total weight, s and the slope.
    #[inline(always)]
    fn integrate(&self) -> (f64, f64, f64) {
        const WIDTH: usize = 4;
        let Self {
            p,
            y,
            precision,
            mode,
            ..
        } = *self;
        let misfit = y - mode * mode;
        let pull = 2.0 * mode * misfit;
        let mut sums = [[0.0; WIDTH]; 6];
        for group in 0..NODES / WIDTH {
            #[expect(clippy::needless_range_loop, reason = "one lane of six arrays")]
            for lane in 0..WIDTH {
                let d = ((group * WIDTH + lane) as f64 + 0.5).mul_add(self.step, self.first);
                let z = mode + d;
                let near = exp(-self.drop(d));
                let far = near * exp(-2.0 * p * precision * z);
                let (mirrored, residual) = (-mode - z, misfit - d * (mode + z));
                // The likelihood's own derivative at z and at −z, less its value at the mode.
                let (here, there) = (2.0 * z * residual - pull, -2.0 * z * residual - pull);
                sums[0][lane] += near + far;
                sums[1][lane] += near * d + far * mirrored;
                sums[2][lane] += near * d * d + far * mirrored * mirrored;
                sums[3][lane] += near * here + far * there;
                sums[4][lane] += near * here * here + far * there * there;
                sums[5][lane] += (near + far) * (4.0 * z * z - 2.0 * residual);
            }
        }
        let total = |k: usize| (sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]);
        let inverse = total(0).recip();
        let (shift, extra_pull) = (total(1) * inverse, total(3) * inverse);
        let kept = precision * (total(2) * inverse - shift * shift);
        let (s, slope) = if barely_narrows(kept, precision) {
            let spread = total(4) * inverse - extra_pull * extra_pull;
            (pull + extra_pull, total(5) * inverse - spread)
        } else {
            ((mode - p + shift) * precision, (1.0 - kept) * precision)
        };
        (total(0), s, slope)
    }
}

/// The score of one measurement.
#[inline(always)]
pub(super) fn score(p: f64, y: f64, tau: f64, noise_var: f64) -> Score {
    let unit = noise_var.sqrt();
    let grid = Grid::new(p.abs() / unit.sqrt(), y / unit, unit / tau);
    let (weight, s, slope) = grid.integrate();
    let (offset, misfit) = (grid.mode - grid.p, grid.y - grid.mode * grid.mode);
    let peak = -0.5 * (offset * offset * grid.precision + misfit * misfit);
    Score {
        log_evidence: peak + (weight * grid.step * grid.precision.sqrt() / (TAU * unit)).ln(),
        s: s / unit.sqrt().copysign(p),
        slope: slope / unit,
    }
}

/// s and the slope of many measurements.
pub(super) fn scores(
    (p, y): (&[f64], &[f64]),
    tau: Level<'_>,
    noise_var: f64,
    (s, slope): (&mut [f64], &mut [f64]),
) {
    let (per_y, per_z) = (noise_var.sqrt().recip(), noise_var.sqrt().sqrt().recip());
    dispatch(
        #[inline(always)]
        || {
            for start in (0..p.len()).step_by(LANES) {
                let mut inputs = [[0.0; LANES]; 3];
                #[expect(clippy::needless_range_loop, reason = "one lane of three arrays")]
                for lane in 0..LANES {
                    let index = (start + lane).min(p.len() - 1);
                    inputs[0][lane] = p[index].abs() * per_z;
                    inputs[1][lane] = y[index] * per_y;
                    inputs[2][lane] = tau.at(index) * per_y;
                }
                let mut grids = [Grid::default(); LANES];
                for (lane, grid) in grids.iter_mut().enumerate() {
                    *grid = Grid::new(inputs[0][lane], inputs[1][lane], inputs[2][lane].recip());
                }
                for (index, grid) in (start..p.len()).zip(&grids) {
                    let (_, scaled_s, scaled_slope) = grid.integrate();
                    s[index] = scaled_s * per_z.copysign(p[index]);
                    slope[index] = scaled_slope * per_y;
                }
            }
        },
    );
}

/// The Gauss–Legendre nodes on 0..`NODES`, and their weights.
static LEGENDRE: LazyLock<[[f64; NODES]; 2]> = LazyLock::new(|| {
    let ([mut nodes, mut weights], order) = ([[0.0; NODES]; 2], NODES as f64);
    for (index, (node, weight)) in nodes.iter_mut().zip(&mut weights).enumerate() {
        let (mut x, mut derivative) = (
            (0.5 * TAU * (index as f64 + 0.75) / (order + 0.5)).cos(),
            0.0,
        );
        for _ in 0..6 {
            let (below, value) = (1..NODES)
                .map(|k| k as f64)
                .fold((1.0, x), |(below, value), k| {
                    (value, ((2.0 * k + 1.0) * x * value - k * below) / (k + 1.0))
                });
            derivative = order * (x * value - below) / (x * x - 1.0);
            x -= value / derivative;
        }
        *node = 0.5 * order * (1.0 - x);
        *weight = order / ((1.0 - x * x) * derivative * derivative);
    }
    [nodes, weights]
});

/// The score of one measurement of a complex z, for p ≥ 0 on the real axis.
///
/// The modulus has the real posterior at τ/2, times a slowly varying factor from the phase. That
/// factor is odd, so the grid cannot join its mirror image, and the rule is Gauss–Legendre.
#[inline(always)]
pub(super) fn radial_score(p: f64, y: f64, tau: f64, noise_var: f64) -> Score {
    let unit = noise_var.sqrt();
    let grid = Grid::new(p / unit.sqrt(), y / unit, 2.0 * unit / tau);
    let Grid { p, y, mode, .. } = grid;
    let (precision, misfit, [nodes, weights]) = (unit / tau, y - mode * mode, &*LEGENDRE);
    let mut terms = [[0.0; NODES]; 6];
    for node in 0..NODES {
        let d = nodes[node].mul_add(grid.step, grid.first);
        let (size, residual) = (mode + d, misfit - d * (2.0 * mode + d));
        let phase = phase(2.0 * precision * p * size);
        let weight = weights[node] * exp(-grid.drop(d)) * size * phase.mass;
        // E z given the modulus, as an offset from the mode, and the variance about it.
        let (offset, spread) = (
            d - size * phase.shortfall,
            size * size * phase.shortfall * (1.0 + phase.mean),
        );
        let pull = size * phase.mean * residual - mode * misfit;
        terms[0][node] = weight;
        terms[1][node] = weight * offset;
        terms[2][node] = weight * (offset * offset + spread);
        terms[3][node] = weight * pull;
        terms[4][node] = weight * (pull * pull + spread * residual * residual);
        terms[5][node] = weight * (size * size - residual);
    }
    let totals = terms.map(|terms| terms.iter().sum::<f64>());
    let [_, shift, second, pull, pull_squared, curvature] = totals.map(|total| total / totals[0]);
    let kept = precision * (second - shift * shift);
    let (s, slope) = if barely_narrows(kept, precision) {
        (
            mode * misfit + pull,
            curvature - (pull_squared - pull * pull),
        )
    } else {
        ((mode - p + shift) * precision, (1.0 - kept) * precision)
    };
    let peak = -precision * (mode - p).powi(2) - 0.5 * misfit * misfit;
    Score {
        log_evidence: peak + (2.0 * precision * totals[0] * grid.step / (TAU.sqrt() * unit)).ln(),
        s: s / unit.sqrt(),
        slope: slope / unit,
    }
}
