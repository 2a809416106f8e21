//! Chooses the method from the matrix and from how each run ends.

use rayon::prelude::*;
use sensing::{Operator, Spectrum, Survey};

use crate::driver::Run;
use crate::vamp::{Inverse, Vamp};
use crate::{Error, Gamp, Model, Observer, Options, Result, Solution, Status};

/// Runs that share each reading of the matrix. More would gain little, and cost memory.
const BATCH: usize = 16;
/// A banded matrix with a shorter side than this is cheap enough to try again with VAMP.
const SMALL: usize = 3000;

/// Runs on each y to its end, with a verdict. The observer sees the first that is still going.
fn run_all<'y, R: Run>(
    ys: &[&'y [f64]],
    batch: usize,
    start: &(dyn Fn(&'y [f64]) -> Result<R> + Sync),
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    let mut solutions = Vec::new();
    for ys in ys.chunks(batch) {
        let mut runs = ys
            .par_iter()
            .map(|y| start(y))
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<Vec<R>>>()?;
        loop {
            let shown = runs.iter().find(|run| !run.is_over()).unwrap_or(&runs[0]);
            if observer(shown).is_break() {
                return Err(Error::Interrupted);
            }
            let mut going: Vec<_> = runs.iter_mut().filter(|run| !run.is_over()).collect();
            if going.is_empty() {
                break;
            }
            R::step_together(&mut going)?;
        }
        let judged = runs.par_iter().map(|run| {
            let (mut solution, (problem, rows)) = (run.solution()?, run.state());
            crate::verdict::judge(problem, rows, &mut solution).map(|()| solution)
        });
        solutions.extend(judged.collect::<Result<Vec<_>>>()?);
    }
    Ok(solutions)
}

/// Tries `again` on each y whose solution `needs` it, and keeps the better of the two.
fn retry<'y>(
    solutions: &mut [Solution],
    ys: &[&'y [f64]],
    needs: impl Fn(&Solution) -> bool,
    again: impl FnOnce(&[&'y [f64]]) -> Result<Vec<Solution>>,
) -> Result<()> {
    let rank = |solution: &Solution| match solution.status {
        Status::Converged => 0,
        Status::ModelMismatch => 1,
        Status::IterationLimit => 2,
        Status::Diverged => 3,
    };
    let (failed, ys): (Vec<_>, Vec<_>) = solutions
        .iter_mut()
        .zip(ys.iter().copied())
        .filter(|(solution, _)| needs(solution))
        .unzip();
    if failed.is_empty() {
        return Ok(());
    }
    for (first, second) in failed.into_iter().zip(again(&ys)?) {
        let iterations = first.iterations + second.iterations;
        if rank(&second) <= rank(first) {
            *first = second;
        }
        first.iterations = iterations;
    }
    Ok(())
}

/// Whether a run failed for a reason other than the user's own limit.
fn has_failed(solution: &Solution, options: &Options) -> bool {
    let is_cut_short = solution.status == Status::IterationLimit
        && (options.max_iterations.is_some() || options.tolerance == 0.0);
    solution.status != Status::Converged && !is_cut_short && !options.plain
}

/// Where noise would push some y out of the channel's range and none is out, tries without noise
/// first. That is far faster, and exact if it fits.
fn noiseless_first<'y>(
    model: &Model,
    ys: &[&'y [f64]],
    options: &Options,
    mut solve: impl FnMut(&Model, &[&'y [f64]]) -> Result<Vec<Solution>>,
) -> Result<Vec<Solution>> {
    if !model.learns_noise {
        return solve(model, ys);
    }
    let (clean, noisy) = (model.with_noise(0.0)?, model.with_noise(1.0)?);
    let channels = clean
        .estimator
        .output
        .channel()
        .zip(noisy.estimator.output.channel());
    let seems_clean = channels.is_some_and(|(clean, noisy)| {
        clean.outputs() != noisy.outputs() && ys.iter().all(|y| clean.check(y).is_ok())
    });
    if !seems_clean {
        return solve(model, ys);
    }
    let mut solutions = solve(&clean, ys)?;
    retry(
        &mut solutions,
        ys,
        |solution| has_failed(solution, options),
        |ys| solve(model, ys),
    )?;
    Ok(solutions)
}

fn batch_size(operator: &dyn Operator) -> usize {
    let layout = operator.layout();
    ((1 << 22) / (layout.m() + layout.n())).clamp(1, BATCH)
}

/// Recovers x from each y by GAMP, learning what the model leaves out.
pub fn recover(
    operator: &dyn Operator,
    model: &Model,
    ys: &[&[f64]],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    noiseless_first(model, ys, options, |model, ys| {
        run_all(
            ys,
            batch_size(operator),
            &|y| Gamp::learning(operator, model, y, options),
            observer,
        )
    })
}

/// The same with a user's matrix: GAMP if its spectrum is like a Gaussian one's, and else VAMP.
/// A y on which one of them fails to settle is given to the other.
pub fn recover_with_matrix(
    survey: &Survey<'_>,
    model: &Model,
    ys: &[&[f64]],
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    let by_vamp = |ys: &[&[f64]], observer: &mut Observer<'_>| {
        // Under a linear channel VAMP is exact for any rows, and scaling them would colour the noise.
        let is_linear = model
            .estimator
            .output
            .channel()
            .is_some_and(|channel| channel.spec().name() == "linear");
        let whole = survey.as_one_block(is_linear);
        // Bad input is refused before the factorisation is paid for.
        crate::problem::Problem::new(&whole, model, ys[0], options)?;
        let inverse = Inverse::new(&whole)?;
        let solve = |ys: &[&[f64]], observer: &mut Observer<'_>| {
            noiseless_first(model, ys, options, |model, ys| {
                run_all(
                    ys,
                    batch_size(&whole),
                    &|y| Vamp::new(&whole, &inverse, model, y, options),
                    observer,
                )
            })
        };
        let mut solutions = solve(ys, observer)?;
        let once = |y: &[f64], observer: &mut Observer<'_>| Ok(solve(&[y], observer)?.remove(0));
        crate::rehearsal::calibrate(
            &mut solutions,
            (&whole, model, options.seed),
            once,
            observer,
        )?;
        Ok(solutions)
    };
    let layout = survey.layout();
    let is_small_band = layout.columns().count() > 1 && layout.m().min(layout.n()) < SMALL;
    let needs = |solution: &Solution| {
        has_failed(solution, options) && (solution.status != Status::ModelMismatch || is_small_band)
    };
    if ys.is_empty() || options.plain || survey.spectrum() == Spectrum::Gaussian {
        let mut solutions = recover(survey, model, ys, options, observer)?;
        retry(&mut solutions, ys, needs, |ys| by_vamp(ys, observer))?;
        return Ok(solutions);
    }
    let mut solutions = by_vamp(ys, observer)?;
    retry(&mut solutions, ys, needs, |ys| {
        recover(survey, model, ys, options, observer)
    })?;
    Ok(solutions)
}
