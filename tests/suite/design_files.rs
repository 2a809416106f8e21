//! Released design files must give the same matrix for ever. Never regenerate the files in
//! `golden/`: a failure here means that users' stored measurements have lost their matrix.

use std::path::{Path, PathBuf};

use scgamp::sensing::Precision;
use scgamp::{Design, Ensemble, design_file};

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("golden")
        .join(name)
}

/// A few sums over the whole matrix, with weights that tell every position apart.
fn fingerprint(design: &Design) -> Vec<f64> {
    let operator = design.operator(Precision::Double).unwrap();
    let weights = |count: usize, step: usize| {
        (0..count).map(move |index| ((index * index + step * index) % 1009) as f64 / 504.0 - 1.0)
    };
    let x: Vec<f64> = weights(design.layout.n() * operator.field().width(), 7).collect();
    let z = operator.forward(&x).unwrap();
    (1..=4)
        .map(|step| {
            z.iter()
                .zip(weights(z.len(), step))
                .map(|(z, weight)| z * weight)
                .sum()
        })
        .collect()
}

#[test]
fn stored_designs_give_their_matrices() {
    let expected = std::fs::read_to_string(golden("fingerprints.json")).unwrap();
    let expected: std::collections::BTreeMap<String, Vec<f64>> =
        serde_json::from_str(&expected).unwrap();
    let mut pinned = Vec::new();
    for (name, expected) in expected {
        let design = design_file::read(&golden(&name)).unwrap();
        let found = fingerprint(&design);
        assert_eq!(found.len(), expected.len(), "{name}: {found:?}");
        for (a, b) in found.iter().zip(expected) {
            assert!((a - b).abs() < 1e-10, "{name}: {found:?}");
        }
        pinned.push(design.ensemble);
    }
    assert!(
        Ensemble::ALL
            .iter()
            .all(|ensemble| pinned.contains(ensemble))
    );
}

fn tapered() -> Design {
    let coupling = "band:omega=6,lambda=40,taper=0.3".parse().unwrap();
    scgamp::design(&coupling, Ensemble::Dct, 20_011, 0.3, u64::MAX).unwrap()
}

#[test]
fn a_file_is_small_and_survives_reformatting() {
    let text = design_file::to_json(&tapered());
    assert!(text.len() < 1000);
    let value: serde_json::Value = serde_json::from_str(&text).unwrap();
    for text in [
        value.to_string(),
        format!("\u{feff}{value:#}").replace('\n', "\r\n"),
        text,
    ] {
        assert_eq!(design_file::from_json(&text).unwrap(), tapered());
    }
}

#[test]
fn no_changed_character_gives_another_design() {
    let text = design_file::to_json(&tapered());
    for index in 0..text.len() {
        for replacement in ["", "1", "9", "-", "99999999999"] {
            let damaged = format!("{}{replacement}{}", &text[..index], &text[index + 1..]);
            if let Ok(design) = design_file::from_json(&damaged) {
                assert_eq!(design, tapered(), "{damaged}");
            }
        }
    }
    let newer = design_file::from_json(&text.replace("\"version\": 1", "\"version\": 3"));
    assert!(newer.unwrap_err().to_string().contains("format version 3"));
}
