//! The posterior of z under y = z² + ε, by the midpoint rule.
//!
//! Take p ≥ 0. The log-posterior is then a quartic with one maximum on z ≥ 0, and its value at −z
//! is lower by 2pz/τ. So one grid around that maximum, with its mirror image, serves for one mode,
//! two modes, and the flat case where they merge. The rule converges exponentially, because the
//! grid either ends where the weight has vanished or joins its mirror image at 0.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use crate::Score;
use crate::bessel::phase;
use crate::fold::Fold;
use crate::special::{exp, larger};

const NODES: usize = 32;
/// The grid ends where the log-posterior has dropped by this much.
const DROP: f64 = 26.0;

/// In units where the noise has variance 1, the log-posterior is hz − (z² − b)²/2, plus a constant.
/// At an offset d from the mode it has dropped by d²·(curvature + 2·mode·d + d²/2).
#[derive(Clone, Copy)]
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
    ((kept - 1.0).abs() < 0.01) & (precision > 100.0)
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

    /// The grid with the sums that a rule has made so far.
    #[inline(always)]
    fn pack(self, [a, b, c, d, e, f]: [f64; 6]) -> State {
        [
            self.p,
            self.y,
            self.precision,
            self.mode,
            self.curvature,
            self.first,
            self.step,
            a,
            b,
            c,
            d,
            e,
            f,
        ]
    }

    #[inline(always)]
    fn unpack(
        [p, y, precision, mode, curvature, first, step, sums @ ..]: State,
    ) -> (Self, [f64; 6]) {
        (
            Self {
                p,
                y,
                precision,
                mode,
                curvature,
                first,
                step,
            },
            sums,
        )
    }

    #[inline(always)]
    fn misfit(&self) -> f64 {
        self.y - self.mode * self.mode
    }
}

type State = [f64; 13];

/// The score of a real z, or of a complex one for p on the real axis.
///
/// A complex z's modulus has the real posterior at τ/2, times a slowly varying factor from the
/// phase. That factor is odd, so the grid cannot join its mirror image, and the rule is
/// Gauss–Legendre.
#[derive(Clone, Copy)]
pub(super) struct Quartic<const COMPLEX: bool> {
    /// The reciprocals of the units of y and z.
    per_y: f64,
    per_z: f64,
}

impl<const COMPLEX: bool> Quartic<COMPLEX> {
    const PARTS: f64 = if COMPLEX { 2.0 } else { 1.0 };

    pub fn new(noise_var: f64) -> Self {
        let per_y = noise_var.sqrt().recip();
        Self {
            per_y,
            per_z: per_y.sqrt(),
        }
    }

    #[inline(always)]
    fn rule() -> &'static [[f64; NODES]; 2] {
        if COMPLEX { &LEGENDRE } else { &MIDPOINTS }
    }

    #[inline(always)]
    fn terms(grid: Grid, node: f64) -> [f64; 6] {
        let d = node.mul_add(grid.step, grid.first);
        if COMPLEX {
            complex_terms(grid, d)
        } else {
            real_terms(grid, d)
        }
    }

    /// The score of one measurement.
    #[inline(always)]
    pub fn score(self, p: f64, y: f64, tau: f64) -> Score {
        let (grid, mut sums) = Grid::unpack(self.start(p, y, tau));
        // With one measurement it is the nodes that share the vector's lanes.
        let mut terms = [[0.0; NODES]; 6];
        let [nodes, weights] = Self::rule();
        for index in 0..NODES {
            let values = Self::terms(grid, nodes[index]);
            (0..6).for_each(|term| terms[term][index] = weights[index] * values[term]);
        }
        for (sum, mut terms) in sums.iter_mut().zip(terms) {
            for half in [16, 8, 4, 2, 1] {
                (0..half).for_each(|index| terms[index] += terms[index + half]);
            }
            *sum = terms[0];
        }
        let state = grid.pack(sums);
        let ((grid, [weight, ..]), (s, slope)) = (Grid::unpack(state), self.finish(state, tau));
        let peak =
            -0.5 * ((grid.mode - grid.p.abs()).powi(2) * grid.precision + grid.misfit().powi(2));
        let prior_density = if COMPLEX {
            grid.precision
        } else {
            (grid.precision / TAU).sqrt()
        };
        Score {
            log_evidence: peak
                + (weight * grid.step * prior_density * self.per_y / TAU.sqrt()).ln(),
            s,
            slope,
        }
    }
}

/// At offset `d` from the mode: the weight, and its products with z − mode and its square, with
/// the likelihood's derivative less that at the mode and its square, and with its curvature.
#[inline(always)]
fn real_terms(grid: Grid, d: f64) -> [f64; 6] {
    let (mode, z, pull) = (grid.mode, grid.mode + d, 2.0 * grid.mode * grid.misfit());
    let near = exp(-grid.drop(d));
    let far = near * exp(-2.0 * grid.p.abs() * grid.precision * z);
    let (mirrored, residual) = (-mode - z, grid.misfit() - d * (mode + z));
    let (here, there) = (2.0 * z * residual - pull, -2.0 * z * residual - pull);
    [
        near + far,
        near * d + far * mirrored,
        near * d * d + far * mirrored * mirrored,
        near * here + far * there,
        near * here * here + far * there * there,
        (near + far) * (4.0 * z * z - 2.0 * residual),
    ]
}

/// The same for a modulus, averaged over the phase.
#[inline(always)]
fn complex_terms(grid: Grid, d: f64) -> [f64; 6] {
    let (size, residual) = (grid.mode + d, grid.misfit() - d * (2.0 * grid.mode + d));
    let phase = phase(grid.precision * grid.p.abs() * size);
    let weight = exp(-grid.drop(d)) * size * phase.mass;
    // E z given the modulus, as an offset from the mode, and the variance about it.
    let (offset, spread) = (
        d - size * phase.shortfall,
        size * size * phase.shortfall * (1.0 + phase.mean),
    );
    let pull = size * phase.mean * residual - grid.mode * grid.misfit();
    [
        weight,
        weight * offset,
        weight * (offset * offset + spread),
        weight * pull,
        weight * (pull * pull + spread * residual * residual),
        weight * (size * size - residual),
    ]
}

impl<const COMPLEX: bool> Fold<13> for Quartic<COMPLEX> {
    /// A node and its weight.
    type Step = (f64, f64);

    #[inline(always)]
    fn steps(self) -> impl Iterator<Item = (f64, f64)> {
        let [nodes, weights] = Self::rule();
        (0..NODES).map(|node| (nodes[node], weights[node]))
    }

    #[inline(always)]
    fn start(self, p: f64, y: f64, tau: f64) -> State {
        let grid = Grid::new(
            p.abs() * self.per_z,
            y * self.per_y,
            Self::PARTS / (tau * self.per_y),
        );
        Grid {
            p: p * self.per_z,
            ..grid
        }
        .pack([0.0; 6])
    }

    #[inline(always)]
    fn advance(self, state: State, (node, weight): (f64, f64), _: f64) -> State {
        let (grid, mut sums) = Grid::unpack(state);
        let terms = Self::terms(grid, node);
        (0..6).for_each(|index| sums[index] = weight.mul_add(terms[index], sums[index]));
        grid.pack(sums)
    }

    #[inline(always)]
    fn finish(self, state: State, _: f64) -> (f64, f64) {
        let (grid, [weight, shift, second, pull, pull_squared, curvature]) = Grid::unpack(state);
        let (inverse, precision) = (weight.recip(), grid.precision / Self::PARTS);
        let (shift, pull) = (shift * inverse, pull * inverse);
        let kept = precision * (second * inverse - shift * shift);
        let (s, slope) = if barely_narrows(kept, precision) {
            let at_mode = 2.0 / Self::PARTS * grid.mode * grid.misfit();
            (
                at_mode + pull,
                curvature * inverse - (pull_squared * inverse - pull * pull),
            )
        } else {
            (
                (grid.mode - grid.p.abs() + shift) * precision,
                (1.0 - kept) * precision,
            )
        };
        (s * self.per_z.copysign(grid.p), slope * self.per_y)
    }
}

/// The midpoints of 0..`NODES`, and their weights.
static MIDPOINTS: [[f64; NODES]; 2] = {
    let (mut nodes, mut index) = ([0.0; NODES], 0);
    while index < NODES {
        nodes[index] = index as f64 + 0.5;
        index += 1;
    }
    [nodes, [1.0; NODES]]
};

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
