//! A function whose logarithm is quadratic piece by piece, so that a Gaussian weight integrates in closed form.

use rand::{Rng, RngExt};

use crate::channels::Bin;
use crate::error::require;
use crate::special::{exp, log_normal_density};
use crate::{Result, Score};

/// The logarithm of a function at many points; −∞ where it is 0.
pub type LogDensity<'a> = dyn Fn(&[f64]) -> Result<Vec<f64>> + 'a;

/// The table reaches from 2 to the minus this power, up to 2 to this power, on both sides of 0.
const OCTAVES: i32 = 24;
const FAR: f64 = 1e100;
/// The error in the logarithm at the function's top. It may grow further down.
const TOLERANCE: f64 = 2e-6;
/// Anything this far below the top of a sum does not count.
const NEGLIGIBLE: f64 = 36.0;
const MOST_POINTS: usize = 200_000;
/// Gauss and Legendre's rule on [−1, 1]: the nodes above 0, and their weights.
const RULE: [[f64; 2]; 4] = [
    [0.183_434_642_495_649_8, 0.362_683_783_378_362],
    [0.525_532_409_916_329, 0.313_706_645_877_887_3],
    [0.796_666_477_413_626_7, 0.222_381_034_453_374_5],
    [0.960_289_856_497_536_3, 0.101_228_536_290_376_3],
];
/// That rule serves where the exponent varies by less than this.
const GENTLE: f64 = 3.0;

type Point = (f64, f64);

/// exp(`value` + `slope`·u − `bend`·u²/2) between two ends, where u is the distance from `anchor`.
#[derive(Clone, Copy, Debug)]
struct Piece {
    ends: [f64; 2],
    anchor: f64,
    value: f64,
    slope: f64,
    bend: f64,
    /// The greatest logarithm.
    top: f64,
}

impl Piece {
    /// The piece through the first and the last of some points, and the highest or else the middle one.
    fn through(points: &[Point]) -> Self {
        let last = points.len() - 1;
        let highest = (0..=last).fold(0, |best, index| {
            if points[index].1 > points[best].1 {
                index
            } else {
                best
            }
        });
        let is_bell = points[highest].1 - points[0].1.max(points[last].1) > GENTLE;
        let [a, b, c] =
            [0, if is_bell { highest } else { last / 2 }, last].map(|index| points[index]);
        let [first, second] = [(b.1 - a.1) / (b.0 - a.0), (c.1 - b.1) / (c.0 - b.0)];
        let bend = 2.0 * (first - second) / (c.0 - a.0);
        // An anchor near the top keeps the digits where they count.
        let (anchor, slope) = if is_bell {
            (b, first - 0.5 * bend * (b.0 - a.0))
        } else if a.1 > c.1 {
            (a, first + 0.5 * bend * (b.0 - a.0))
        } else {
            (c, second - 0.5 * bend * (c.0 - b.0))
        };
        let top = points[highest].1;
        Self {
            ends: [a.0, c.0],
            anchor: anchor.0,
            value: anchor.1,
            slope,
            bend,
            top,
        }
    }

    fn at(&self, z: f64) -> f64 {
        self.value + (z - self.anchor) * (self.slope - 0.5 * self.bend * (z - self.anchor))
    }

    /// Whether it passes through all the points. A convex one must be short, as no Gaussian bounds it.
    fn fits(&self, points: &[Point], top: f64) -> bool {
        // Far down the error is held to a share of the depth, or a parabola could rise to the top again.
        let allowed = |value: f64| TOLERANCE * (1.0 + 0.1 * (top - value) * (top - value).min(1e4));
        let is_short =
            self.bend * (self.ends[1] - self.ends[0]).powi(2) > -0.05 * (1.0 + top - self.top);
        is_short
            && points
                .iter()
                .all(|&(z, value)| (self.at(z) - value).abs() <= allowed(value))
    }

    /// Its product with N(p, τ): the log-mass, the mean of z − `origin`, the variance, and 1 − variance/τ.
    fn weighed(&self, p: f64, tau: f64, origin: f64) -> [f64; 4] {
        let ([low, high], precision) = (self.ends, tau.recip() + self.bend);
        let (middle, half) = (0.5 * (low + high), 0.5 * (high - low));
        let rise = self.slope - self.bend * (middle - self.anchor) - (middle - p) / tau;
        if 2.0 * (rise * half).abs() + (precision * half * half).abs() < GENTLE || precision <= 0.0
        {
            let mut sums = [0.0; 3];
            for (u, weight) in RULE
                .into_iter()
                .flat_map(|[node, weight]| [(half * node, weight), (-half * node, weight)])
            {
                let mass = weight * exp(u * (rise - 0.5 * precision * u) - (rise * half).abs());
                sums = [sums[0] + mass, sums[1] + mass * u, sums[2] + mass * u * u];
            }
            let (shift, height) = (
                sums[1] / sums[0],
                self.at(middle) + log_normal_density(middle - p, tau),
            );
            let variance = sums[2] / sums[0] - shift * shift;
            return [
                height + (rise * half).abs() + (half * sums[0]).ln(),
                middle - origin + shift,
                variance,
                1.0 - variance / tau,
            ];
        }
        let (pull, deviation) = (
            self.slope - self.bend * (p - self.anchor),
            precision.sqrt().recip(),
        );
        let (shift, bin) = (
            pull / precision,
            Bin::new(low - p, high - p, pull / precision, precision.sqrt()),
        );
        let log_mass =
            self.at(p) + 0.5 * pull * shift - 0.5 * (self.bend * tau).ln_1p() + bin.log_mass();
        [
            log_mass,
            p - origin + shift + bin.side * bin.mean * deviation,
            (1.0 - bin.narrowing) / precision,
            (self.bend * tau + bin.narrowing) / (precision * tau),
        ]
    }
}

/// Points close enough that a parabola through every other one meets the rest, in runs of five.
fn refined(function: &LogDensity<'_>) -> Result<Vec<[Point; 5]>> {
    let octaves =
        Vec::from_iter((-2 * OCTAVES..=2 * OCTAVES).map(|step| (f64::from(step) / 2.0).exp2()));
    let knots = Vec::from_iter(
        octaves
            .iter()
            .rev()
            .map(|knot| -knot)
            .chain([0.0])
            .chain(octaves.iter().copied()),
    );
    let (mut open, mut runs, mut top) = (
        Vec::from_iter(knots.windows(2).map(|pair| [pair[0], pair[1]])),
        Vec::new(),
        f64::MIN,
    );
    while !open.is_empty() {
        let places = Vec::from_iter(open.drain(..).flat_map(|[low, high]| {
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| low + share * (high - low))
        }));
        let values = function(&places)?;
        require(values.iter().all(|value| *value < f64::INFINITY), || {
            "a log-density must be a number or −∞ at every point".into()
        })?;
        require(5 * runs.len() + places.len() < MOST_POINTS, || {
            "the log-density is too rough to tabulate".into()
        })?;
        top = values.iter().fold(top, |top, value| top.max(*value));
        let points = Vec::from_iter(places.into_iter().zip(values));
        for run in points.as_chunks::<5>().0 {
            let (low, high, zeros) = (
                run[0].0,
                run[4].0,
                run.iter()
                    .filter(|point| point.1 == f64::NEG_INFINITY)
                    .count(),
            );
            if zeros == 0 && Piece::through(run).fits(run, top) {
                runs.push(*run);
            } else if zeros < 5 && high - low > 1e-13 * high.abs().max(1e-3) {
                // What is left out in the end is a jump.
                open.extend([[low, run[2].0], [run[2].0, high]]);
            }
        }
    }
    runs.sort_by(|a, b| a[0].0.total_cmp(&b[0].0));
    require(!runs.is_empty(), || "a log-density is −∞ everywhere".into()).map(|()| runs)
}

/// The posterior of z under a function and a Gaussian.
pub(super) struct Weighed {
    pub score: Score,
    pub mean: f64,
    pub variance: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Pieces(Vec<Piece>);

impl Pieces {
    /// The function in as few pieces as will do.
    pub fn of(function: &LogDensity<'_>) -> Result<Self> {
        let runs = refined(function)?;
        let top = runs
            .as_flattened()
            .iter()
            .fold(f64::MIN, |top, point| top.max(point.1));
        let (mut pieces, mut points) = (Vec::new(), runs[0].to_vec());
        for run in &runs[1..] {
            let (kept, joins) = (points.len(), points[points.len() - 1].0 == run[0].0);
            points.extend(&run[1..]);
            if !(joins && Piece::through(&points).fits(&points, top)) {
                pieces.push(Piece::through(&points[..kept]));
                points = run.to_vec();
            }
        }
        pieces.push(Piece::through(&points));
        Ok(Self(pieces))
    }

    /// The same, keeping its last value past each end of the table.
    pub fn without_end(mut self) -> Self {
        for (side, far) in [(0, -FAR), (1, FAR)] {
            let last = self.0[side * (self.0.len() - 1)];
            let (anchor, value) = (last.ends[side], last.at(last.ends[side]));
            if anchor.abs() >= f64::from(OCTAVES).exp2() {
                let ends = [anchor.min(far), anchor.max(far)];
                self.0.insert(
                    side * self.0.len(),
                    Piece {
                        ends,
                        anchor,
                        value,
                        slope: 0.0,
                        bend: 0.0,
                        top: value,
                    },
                );
            }
        }
        self
    }

    /// The same without its far tails, in cells over which it varies little.
    pub fn in_cells(&self) -> Self {
        let top = self
            .0
            .iter()
            .fold(f64::MIN, |top, piece| top.max(piece.top));
        let (mut open, mut cells) = (Vec::from_iter(self.0.iter().rev().copied()), Vec::new());
        while let Some(piece) = open.pop() {
            let [low, high] = piece.ends;
            let peak = if piece.bend > 0.0 {
                (piece.anchor + piece.slope / piece.bend).clamp(low, high)
            } else {
                low
            };
            let values = [low, high, peak].map(|z| piece.at(z));
            let (least, most) = (
                values[0].min(values[1]),
                values[0].max(values[1]).max(values[2]),
            );
            if most - least <= 0.5 * GENTLE {
                cells.extend((most > top - NEGLIGIBLE).then_some(Piece { top: most, ..piece }));
            } else if most > top - NEGLIGIBLE {
                open.extend(
                    [[0.5 * (low + high), high], [low, 0.5 * (low + high)]]
                        .map(|ends| Piece { ends, ..piece }),
                );
            }
        }
        Self(cells)
    }

    /// Where the function is cut off or jumps.
    pub fn jumps(&self) -> Vec<f64> {
        let ends = self.0.iter().enumerate().flat_map(|(index, piece)| {
            [0, 1].map(|side| (piece, side, self.0.get((index + 2 * side).wrapping_sub(1))))
        });
        let is_jump = |(piece, side, next): &(&Piece, usize, Option<&Piece>)| {
            let (end, own) = (piece.ends[*side], piece.at(piece.ends[*side]));
            own > -NEGLIGIBLE
                && end.abs() < f64::from(OCTAVES).exp2()
                && next.is_none_or(|next| {
                    (next.ends[1 - side] - end).abs() > 1e-9 * (1.0 + end.abs())
                        || (next.at(end) - own).abs() > 0.01
                })
        };
        ends.filter(is_jump)
            .map(|(piece, side, _)| piece.ends[side])
            .collect()
    }

    /// Numbers that tell this function from others.
    pub fn fingerprint(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flat_map(|piece| [piece.anchor, piece.value])
    }

    /// The function against N(`p`, `tau`).
    pub fn weighed(&self, p: f64, tau: f64) -> Weighed {
        // Means are taken from within the table, so that a far p costs them no digits.
        let origin = p.clamp(self.0[0].ends[0], self.0[self.0.len() - 1].ends[1]);
        let nearest =
            |piece: &Piece| (p.clamp(piece.ends[0], piece.ends[1]) - p).powi(2) * -0.5 / tau;
        let reached = self
            .0
            .iter()
            .map(|piece| piece.at(p.clamp(piece.ends[0], piece.ends[1])) + nearest(piece))
            .fold(f64::MIN, f64::max);
        let near = self
            .0
            .iter()
            .filter(|piece| piece.top + nearest(piece) >= reached - NEGLIGIBLE);
        let parts = Vec::from_iter(
            near.map(|piece| piece.weighed(p, tau, origin))
                .filter(|part| part.iter().all(|value| value.is_finite())),
        );
        let Some(&[top, centre, ..]) = parts.iter().max_by(|a, b| a[0].total_cmp(&b[0])) else {
            return Weighed {
                score: Score {
                    log_evidence: f64::NEG_INFINITY,
                    s: 0.0,
                    slope: 0.0,
                },
                mean: p,
                variance: tau,
            };
        };
        let mut sums = [0.0; 5];
        for [log_mass, mean, variance, narrowing] in parts {
            let (mass, offset) = (exp(log_mass - top), mean - centre);
            sums.iter_mut()
                .zip([1.0, offset, offset * offset, variance, narrowing])
                .for_each(|(sum, term)| *sum += mass * term);
        }
        let [_, offset, square, variance, narrowing] = sums.map(|sum| sum / sums[0]);
        let between = square - offset * offset;
        let score = Score {
            log_evidence: top + sums[0].ln(),
            s: (origin - p + centre + offset) / tau,
            slope: (narrowing - between / tau) / tau,
        };
        Weighed {
            score,
            mean: origin + centre + offset,
            variance: variance + between,
        }
    }
}

/// A density in cells, from which values are drawn.
#[derive(Clone, Debug)]
pub(super) struct Density {
    pub cells: Pieces,
    /// The area under each cell's top, summed from the first.
    areas: Vec<f64>,
    /// ln ∫ of the function, and its mean and variance.
    pub moments: [f64; 3],
}

impl Density {
    pub fn of(pieces: &Pieces) -> Result<Self> {
        let cells = pieces.in_cells();
        let (first, last) = (cells.0[0].ends[0], cells.0[cells.0.len() - 1].ends[1]);
        require(
            first.abs().max(last.abs()) < f64::from(OCTAVES).exp2(),
            || "a density must fall to nothing within ±10⁷".into(),
        )?;
        let top = cells.0.iter().fold(f64::MIN, |top, cell| top.max(cell.top));
        let areas = cells.0.iter().scan(0.0, |total, cell| {
            *total += exp(cell.top - top) * (cell.ends[1] - cell.ends[0]);
            Some(*total)
        });
        // A Gaussian this wide is flat over the whole density.
        let (areas, tau) = (areas.collect(), 1e18 * (last - first).powi(2));
        let Weighed {
            score,
            mean,
            variance,
        } = cells.weighed(0.0, tau);
        Ok(Self {
            moments: [
                score.log_evidence - log_normal_density(0.0, tau),
                mean,
                variance,
            ],
            areas,
            cells,
        })
    }

    pub fn draw(&self, rng: &mut dyn Rng) -> f64 {
        loop {
            let area = rng.random::<f64>() * self.areas[self.areas.len() - 1];
            let cell = &self.cells.0[self.areas.partition_point(|&own| own < area)];
            let z = cell.ends[0] + rng.random::<f64>() * (cell.ends[1] - cell.ends[0]);
            if rng.random::<f64>() < exp(cell.at(z) - cell.top) {
                return z;
            }
        }
    }
}
