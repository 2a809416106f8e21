//! Each method on an operator.

use std::cell::OnceCell;

use sensing::{Operator, Survey};

use crate::control::attempts::{Engine, best_of};
use crate::control::driver::drive;
use crate::control::learner::Learner;
use crate::control::outcome::Outcome;
use crate::control::rehearsal::calibrate;
use crate::methods::gamp::Gamp;
use crate::methods::vamp::{Inverse, Vamp};
use crate::model::Model;
use crate::problem::Problem;
use crate::{Observer, Options, Result};

/// A banded matrix with a shorter side than this is cheap enough to try again with VAMP.
const SMALL_BAND: usize = 3000;

pub(super) struct ByGamp<'a> {
    pub operator: &'a dyn Operator,
    pub options: &'a Options,
}

impl Engine for ByGamp<'_> {
    fn solve(
        &self,
        model: &Model,
        ys: &[&[f64]],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        drive(
            (self.operator, model, self.options),
            ys,
            Gamp::new,
            observer,
        )
    }
}

struct ByVamp<'a> {
    /// The matrix as one block.
    whole: &'a Survey<'a>,
    inverse: OnceCell<Inverse<'a>>,
    is_small_band: bool,
    options: &'a Options,
}

impl Engine for ByVamp<'_> {
    fn solve(
        &self,
        model: &Model,
        ys: &[&[f64]],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let (whole, options) = (self.whole, self.options);
        let inverse = match self.inverse.get() {
            Some(inverse) => inverse,
            None => {
                // Bad input is refused before the factorisation is paid for.
                Learner::start(&mut Problem::new(whole, model, ys[0], options)?)?;
                let inverse = Inverse::new(whole)?;
                self.inverse.get_or_init(|| inverse)
            }
        };
        let solve = |ys: &[&[f64]], observer: &mut Observer<'_>| {
            drive(
                (whole, model, options),
                ys,
                |problem| Vamp::new(problem, inverse),
                observer,
            )
        };
        let mut outcomes = solve(ys, observer)?;
        calibrate(&mut outcomes, (whole, options.seed), solve, observer)?;
        Ok(outcomes)
    }

    fn follows_mismatch(&self) -> bool {
        self.is_small_band
    }
}

/// Solves with a user's matrix: by GAMP first if its spectrum is like a Gaussian one's, and else by
/// VAMP first.
pub(super) fn with_matrix(
    survey: &Survey<'_>,
    (model, options): (&Model, &Options),
    ys: &[&[f64]],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    // With additive noise VAMP is exact for any rows, and scaling them would colour the noise.
    let (whole, layout) = (survey.as_one_block(model.is_additive()), survey.layout());
    let vamp = ByVamp {
        whole: &whole,
        inverse: OnceCell::new(),
        is_small_band: layout.columns().count() > 1 && layout.m().min(layout.n()) < SMALL_BAND,
        options,
    };
    let mut engines: [&dyn Engine; 2] = [
        &ByGamp {
            operator: survey,
            options,
        },
        &vamp,
    ];
    if !options.plain && survey.spectrum() != sensing::Spectrum::Gaussian {
        engines.reverse();
    }
    best_of(&engines, (model, options), ys, observer)
}
