//! The plan of a pooling design, as a lab needs it.

use std::io::Write;
use std::path::Path;

use sensing::{Design, Pools};

use crate::{Error, Result};

/// The items of each pool in rising order, all counted from 0.
pub fn plan(design: &Design) -> Result<Vec<Vec<usize>>> {
    if !design.ensemble.has_pools() {
        return Err(Error::Invalid(format!(
            "a `{}` design has no pools",
            design.ensemble
        )));
    }
    design.require_memory()?;
    let mut plan = vec![Vec::new(); design.layout.m()];
    for (item, joined) in Pools::draw(design).items() {
        joined.for_each(|pool| plan[pool].push(item));
    }
    plan.iter_mut().for_each(|items| items.sort_unstable());
    Ok(plan)
}

/// Writes the plan as a CSV with a row for each pool. Pools and items are counted from 1.
pub fn write_plan(path: &Path, design: &Design) -> Result<()> {
    let plan = plan(design)?;
    Ok(scgamp_files::write_atomic(path, |out| {
        writeln!(out, "pool,size,items")?;
        for (pool, items) in (1..).zip(&plan) {
            let listed: Vec<_> = items.iter().map(|item| (item + 1).to_string()).collect();
            writeln!(out, "{pool},{},{}", items.len(), listed.join(" "))?;
        }
        Ok(())
    })?)
}
