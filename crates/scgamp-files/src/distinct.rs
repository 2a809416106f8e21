//! No output may replace an input, or another output.

use std::path::Path;

use crate::error::{Cause, Result};
use crate::location::split_location;
use crate::output::target;

/// Refuses an output that is the same file as an input or as another output, however each is
/// spelled or linked. An input may name one array of its file. Several outputs may share a stream.
pub fn check_distinct<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let (inputs, outputs) = (Vec::from_iter(inputs), Vec::from_iter(outputs));
    for (place, &output) in outputs.iter().enumerate() {
        let refuse = |kind: &str, other: &Path| {
            let cause = format!(
                "this output is the same file as the {kind} {}; choose another name",
                other.display()
            );
            Err(Cause::Invalid(cause).at(output))
        };
        if let Some(input) = inputs
            .iter()
            .find(|input| is_one_file(split_location(input).0, output))
        {
            return refuse("input", input);
        }
        let collides = |other: &&&Path| match (target(other), target(output)) {
            (Ok(None), Ok(None)) => false,
            // Neither need exist yet.
            (Ok(a), Ok(b)) if a == b => true,
            _ => is_one_file(other, output),
        };
        if let Some(other) = outputs[..place].iter().find(collides) {
            return refuse("output", other);
        }
    }
    Ok(())
}

/// Only ordinary files are compared, since opening a pipe would wait for its other end.
fn is_one_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}
