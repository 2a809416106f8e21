//! Gross errors in the targets, found by each row's prediction from the others.
//!
//! Learning the `outliers` channel would also count the long tail of a skewed target among them, which
//! belongs in its mean. So only rows that lie far beyond all others are taken, and they are weighted down.

use amp::Solution;
use glm_core::Spec;
use ndarray::{Array1, ArrayView1};

/// What it takes to find outliers: their least distance, in deviations of the other rows, and the
/// log-likelihood that they gain over Gaussian noise.
#[derive(Clone, Copy)]
struct Standard(f64, f64);

/// For the errors of a plain fit, which hides them by fitting them; for the targets themselves; and for
/// the errors of a fit without them.
const SUSPECTED: Standard = Standard(3.0, 0.5);
const GLARING: Standard = Standard(8.0, 6.0);
const PROVED: Standard = Standard(4.0, 6.0);
/// Suspects are worth a second fit if their squared errors add up to this many times the others'.
const WORTH_A_FIT: f64 = 0.5;
/// They are no accidents if they are more common than this.
const RARE: f64 = 0.25;
/// Errors whose median square is within this many times the others' variance are just their tail.
/// Those that lie k times as far are taken for it only if k·`SIDING` standard errors show so.
const TAIL: f64 = 25.0;
const SIDING: f64 = 1.5;
/// The median of a squared standard normal value.
const MEDIAN_SQUARE: f64 = 0.455;
/// The weight of an outlier: next to nothing, but enough to predict its row. It falls further once their
/// variance is this many times the others'.
const WEIGHT: f64 = 1e-8;
const HUGE: f64 = 1e4;

/// The targets of one fit, and how many times each counts.
#[derive(Clone, Copy)]
pub(super) struct Targets<'a> {
    pub y: ArrayView1<'a, f64>,
    pub counts: ArrayView1<'a, f64>,
}

pub(super) struct Outliers {
    /// 1 for each of them, and 0 for the other rows.
    marks: Array1<f64>,
    /// Their mean and median squared score, over the other rows' mean.
    ratio: f64,
    median_ratio: f64,
}

fn median(values: &Array1<f64>, counts: ArrayView1<'_, f64>) -> f64 {
    let (mut pairs, mut left) = (
        Vec::from_iter(values.iter().zip(counts)),
        0.5 * counts.sum(),
    );
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(b.0));
    let found = pairs.into_iter().find(|pair| {
        left -= pair.1;
        left < 0.0
    });
    found.map_or(0.0, |pair| *pair.0)
}

fn mean(values: &Array1<f64>, counts: ArrayView1<'_, f64>) -> f64 {
    values.dot(&counts) / counts.sum()
}

impl Targets<'_> {
    fn errors(self, run: &Solution) -> Option<Array1<f64>> {
        Some(&self.y - &run.posterior.as_ref()?.held_out_means)
    }

    /// Each error over the deviation that the fit gives it.
    fn scores(self, run: &Solution) -> Option<Array1<f64>> {
        let noise = run.channel.as_ref()?.number("noise-var").ok()?;
        Some(self.errors(run)? / (&run.posterior.as_ref()?.held_out_variances + noise).sqrt())
    }

    fn find(self, scores: Array1<f64>, Standard(far, least_gain): Standard) -> Option<Outliers> {
        /// The trimmed variance settles within this many rounds.
        const ROUNDS: usize = 8;
        let (counts, far) = (self.counts, far * far);
        let squares = (&scores - median(&scores, counts)).pow2();
        let split = |edge: f64| {
            let marks = squares.map(|&square| f64::from(square > edge));
            let sides = [(1.0 - &marks) * counts, &marks * &counts];
            (sides.map(|counts| mean(&squares, counts.view())), marks)
        };
        let mut edge = far * median(&squares, counts) / MEDIAN_SQUARE;
        for _ in 0..ROUNDS {
            let [usual, gross] = split(edge).0;
            // Halfway to the outliers on a logarithmic scale, where they are far enough for that.
            edge = (far * usual).max((usual * gross).sqrt().min(4.0 * far * usual));
        }
        let ([usual, gross], marks) = split(edge);
        let deviance = |share: f64, variance: f64| share * (variance / (share * share)).ln();
        let rate = mean(&marks, counts);
        let mixed = deviance(1.0 - rate, usual) + deviance(rate, gross);
        let gain = 0.5 * counts.sum() * (deviance(1.0, mean(&squares, counts)) - mixed);
        // Beside copies of rows, which predict each other, even an error that the fit expects stands out.
        (gain > least_gain && rate < RARE && gross > RARE.recip()).then(|| Outliers {
            ratio: gross / usual,
            median_ratio: median(&squares, (&marks * &counts).view()) / usual,
            marks,
        })
    }

    /// The rows that may be outliers, after a `plain` fit.
    pub fn suspects(self, plain: &Solution) -> Option<Outliers> {
        let size = mean(
            &(&self.y - median(&self.y.to_owned(), self.counts)).pow2(),
            self.counts,
        )
        .sqrt();
        let found = [
            self.find(self.scores(plain)?, SUSPECTED),
            self.find(&self.y / size, GLARING),
        ];
        let matter = |found: &Outliers| found.ratio * mean(&found.marks, self.counts) > WORTH_A_FIT;
        found
            .into_iter()
            .flatten()
            .filter(matter)
            .reduce(|a, b| Outliers {
                marks: (a.marks + b.marks).clamp(0.0, 1.0),
                ratio: a.ratio.max(b.ratio),
                ..a
            })
    }

    /// The outliers that a `robust` fit shows, if they are accidents of which the `plain` one has learned
    /// nothing true. Large errors that grow with the target side with it instead. Any others count only
    /// if the fit without them predicts all rows better.
    pub fn outliers(self, [plain, robust]: [&Solution; 2]) -> Option<Outliers> {
        let (found, counts) = (self.find(self.scores(robust)?, PROVED)?, self.counts);
        let centred = |errors: Array1<f64>| &errors - mean(&errors, counts);
        let errors = centred(self.errors(robust)?);
        let gaps = &errors - centred(self.errors(plain)?);
        let [energy, gap, agreement] =
            [errors.pow2(), gaps.pow2(), errors * gaps].map(|own| mean(&own, counts));
        let allowed = SIDING * (found.median_ratio / TAIL).sqrt();
        let is_chance = agreement < (allowed * (energy * gap / counts.sum()).sqrt()).max(0.3 * gap);
        let [own, other] = [robust, plain].map(|run| Some(mean(&self.errors(run)?.pow2(), counts)));
        (found.median_ratio > TAIL && is_chance || own < other).then_some(found)
    }

    /// The channel of a fit that has left these `outliers` out.
    pub fn channel(self, run: &Solution, outliers: &Outliers) -> Option<Spec> {
        let variance = mean(
            &self.errors(run)?.pow2(),
            (&outliers.marks * &self.counts).view(),
        );
        let spec = Spec::named("outliers")
            .with("noise-var", run.channel.as_ref()?.number("noise-var").ok()?);
        Some((spec.with("rate", mean(&outliers.marks, self.counts))).with("outlier-var", variance))
    }
}

impl Outliers {
    /// Whether they are much the same as those that were found `before`.
    pub fn confirm(&self, before: &Self) -> bool {
        self.marks == before.marks && self.ratio < HUGE * before.ratio
    }

    /// The factor on each row's weight.
    pub fn weights(&self) -> Array1<f64> {
        let weight = WEIGHT / (self.ratio / HUGE).clamp(1.0, 1e60);
        self.marks
            .map(|&mark| if mark > 0.0 { weight } else { 1.0 })
    }
}
