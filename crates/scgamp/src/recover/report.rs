use amp::{Solution, Solutions};
use glm_core::Spec;
use serde_json::{Value, json};

use crate::{Fit, Names};

fn fields(run: &Solution, seconds: f64) -> Value {
    json!({
        "status": run.status.name(),
        "method": run.method.name(),
        "iterations": run.iterations,
        "estimated_mse": run.estimated_mse,
        "intercept": run.intercept,
        "prior": run.prior.as_ref().map(Spec::to_string),
        "channel": run.channel.as_ref().map(Spec::to_string),
        "seconds": seconds,
        "scale_priors": run.scale_priors.iter().map(Spec::to_string).collect::<Value>(),
        "doubt": run.doubt,
    })
}

/// The JSON of a solve that took `seconds`. Several y are summed up by the first that failed, or else
/// the first, with the mean error and the most iterations.
pub fn solve_report(solutions: &Solutions, seconds: f64) -> Value {
    Names::default().report(solutions, seconds)
}

impl Names {
    /// [`solve_report`], which for pooled tests lists the `positives` and the `doubtful` items by these names.
    pub fn report(&self, solutions: &Solutions, seconds: f64) -> Value {
        let is_table = solutions.axis().is_some();
        let mut whole = report(&solutions.runs, is_table, seconds);
        for (index, run) in solutions
            .runs
            .iter()
            .enumerate()
            .filter(|_| solutions.are_pooled)
        {
            let own = if is_table {
                &mut whole["runs"][index]
            } else {
                &mut whole
            };
            let [positives, doubtful] = self.calls(run);
            (own["positives"], own["doubtful"]) = (positives, doubtful);
        }
        whole
    }
}

/// The same for a regression.
pub fn fit_report(fit: &Fit, seconds: f64) -> Value {
    report(&fit.runs, fit.runs.len() > 1, seconds)
}

fn report(runs: &[Solution], is_table: bool, seconds: f64) -> Value {
    let failed = runs.iter().find(|run| run.doubt.is_some());
    let mut report = fields(failed.unwrap_or(&runs[0]), seconds);
    if is_table {
        let errors = runs.iter().map(|run| run.estimated_mse);
        report["estimated_mse"] = json!(errors.sum::<f64>() / runs.len() as f64);
        report["iterations"] = json!(runs.iter().map(|run| run.iterations).max());
        report["runs"] = runs.iter().map(|run| fields(run, seconds)).collect();
    }
    report
}
