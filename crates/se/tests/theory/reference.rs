//! Values from a separate implementation, good to about 1e-8.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ndarray::ArrayView1;
use sc_design::{BaseMatrix, Coupling};
use se::ldpc::Code;
use se::{Limits, Theory};

use crate::{assert_close, theory};

#[derive(Debug)]
struct Row(HashMap<String, String>);

impl Row {
    fn number(&self, key: &str) -> f64 {
        self.0[key].parse().unwrap()
    }

    fn design(&self) -> Coupling {
        self.0
            .get("design")
            .map_or(Coupling::iid(), |design| design.parse().unwrap())
    }

    fn block_trace(&self, theory: &Theory) -> Vec<Vec<f64>> {
        let mut trace = Vec::new();
        let record = |blocks: ArrayView1<'_, f64>| {
            trace.push(blocks.to_vec());
            ControlFlow::Continue(())
        };
        theory
            .trace(
                &self.design(),
                self.number("delta"),
                &Limits::default(),
                record,
            )
            .unwrap();
        trace
    }
}

fn for_each_row(text: &str, check: impl Fn(&Theory, &Row)) {
    let mut theories = HashMap::new();
    for row in csv::Reader::from_reader(text.as_bytes()).deserialize() {
        let row = Row(row.unwrap());
        let spec = |key: &str, default: &str| row.0.get(key).cloned().unwrap_or(default.into());
        let model = (spec("prior", "gaussian"), spec("channel", "linear"));
        check(
            theories
                .entry(model)
                .or_insert_with_key(|model| theory(&model.0, &model.1)),
            &row,
        );
    }
    assert!(!theories.is_empty());
}

#[test]
fn priors() {
    for_each_row(include_str!("reference/priors.csv"), |theory, row| {
        let snr = row.number("snr");
        assert_close(theory.mmse(snr).unwrap(), row.number("mmse"), 2e-8, row);
        assert_close(
            theory.information(snr).unwrap(),
            row.number("information"),
            2e-8,
            row,
        );
    });
}

#[test]
fn channels() {
    for_each_row(include_str!("reference/channels.csv"), |theory, row| {
        let precision = theory
            .precision(row.number("tau"), row.number("rho"))
            .unwrap();
        assert_close(precision, row.number("precision"), 2e-8, row);
    });
}

#[test]
fn fixed_points() {
    for_each_row(include_str!("reference/fixed_points.csv"), |theory, row| {
        let (trace, end) = (row.block_trace(theory), row.number("mse_at_fixed_point"));
        assert_close(trace[1][0], row.number("mse_after_1"), 2e-8, row);
        assert_close(trace[5][0], row.number("mse_after_5"), 2e-8, row);
        assert_close(trace[trace.len() - 1][0], end, 2e-8, row);
        let landscape = theory
            .potential(row.number("delta"))
            .unwrap()
            .landscape(0.0)
            .unwrap();
        assert_close(landscape.amp_mse, end, 2e-8, row);
    });
}

#[test]
fn potential() {
    for_each_row(include_str!("reference/potential.csv"), |theory, row| {
        let u = theory
            .potential(row.number("delta"))
            .unwrap()
            .at(row.number("x"))
            .unwrap();
        assert!(
            (u - row.number("u_minus_u_at_var")).abs() < 1e-7,
            "{u}: {row:?}"
        );
    });
}

#[test]
fn thresholds() {
    for_each_row(include_str!("reference/thresholds.csv"), |theory, row| {
        let floor = row.0["mse_floor"].parse().unwrap_or(0.0);
        let found = theory.thresholds(&row.design(), floor).unwrap();
        let delta = match row.0["threshold"].as_str() {
            "delta_amp" => found.delta_amp,
            "delta_mmse" => found.delta_mmse,
            _ => found.delta_design,
        };
        let agrees = match delta {
            Some(delta) => (delta - row.number("delta")).abs() <= row.number("tolerance"),
            None => row.0["delta"] == "null",
        };
        assert!(agrees, "{delta:?}: {row:?}");
    });
}

#[test]
fn wave() {
    for_each_row(include_str!("reference/wave.csv"), |theory, row| {
        let mse =
            row.block_trace(theory)[row.number("iteration") as usize][row.number("block") as usize];
        match row.number("mse") {
            0.0 => assert!(mse < 1e-12, "{mse}: {row:?}"),
            expected => assert_close(mse, expected, 2e-8, row),
        }
    });
}

#[test]
fn the_3_6_code_saturates() {
    let code = Code::new(3, 6).unwrap();
    let coupled = |base: BaseMatrix| code.coupled_threshold(&base).unwrap();
    assert!((code.bp_threshold().unwrap() - 0.4294).abs() < 1e-4);
    assert!((code.ml_threshold().unwrap() - 0.4881).abs() < 1e-4);
    assert!((coupled(BaseMatrix::iid()) - 0.4294).abs() < 1e-4);
    assert!((coupled(BaseMatrix::band(3, 32, 1.0).unwrap()) - 0.4881).abs() < 2e-4);
}
