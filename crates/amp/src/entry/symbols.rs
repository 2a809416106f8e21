//! When the symbols of a constellation get their own method.

use rayon::prelude::*;
use sensing::Operator;

use super::engines::size;
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::methods::detection::Receiver;
use crate::model::Model;
use crate::{Error, MethodChoice, Observer, Result};

/// Its cost grows as the cube of the symbols, and beyond this many message passing is as good.
const MOST_SYMBOLS: usize = 256;
const MOST_ENTRIES: usize = 1 << 22;
/// The y that are solved between two looks at the observer.
const BATCH: usize = 32;

pub(super) fn by_detection(
    operator: &dyn Operator,
    model: &Model,
    settings: Settings<'_>,
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Option<Vec<Outcome>>> {
    let (symbols, size @ [m, n]) = (
        model.prior().map_or(&[][..], |prior| prior.symbols()),
        size(operator),
    );
    let is_wanted = matches!(
        settings.options.method,
        MethodChoice::Auto | MethodChoice::Sampler
    ) && !settings.options.plain;
    if symbols.is_empty()
        || !(is_wanted && model.is_additive() && n <= MOST_SYMBOLS && m * n <= MOST_ENTRIES)
    {
        return Ok(None);
    }
    let (receiver, mut outcomes) = (Receiver::new(&operator.to_columns()?, size), Vec::new());
    for jobs in jobs.chunks(BATCH) {
        outcomes.extend(
            jobs.par_iter()
                .map(|&job| receiver.solve(model, symbols, job))
                .collect::<Result<Vec<_>>>()?,
        );
        if observer(&outcomes[outcomes.len() - 1]).is_break() {
            return Err(Error::Interrupted);
        }
    }
    Ok(Some(outcomes))
}
