//! The theory engine against reference values, closed forms and itself.

mod complex;
mod custom;
mod properties;
mod reference;
mod search;

use glm_core::{parse_channel, parse_prior};
use se::Theory;

fn theory(prior: &str, channel: &str) -> Theory {
    Theory::new(parse_prior(prior).unwrap(), parse_channel(channel).unwrap()).unwrap()
}

#[track_caller]
fn assert_close(value: f64, expected: f64, relative: f64, context: impl std::fmt::Debug) {
    assert!(
        (value - expected).abs() <= relative * expected.abs(),
        "{value:e} is not {expected:e}: {context:?}"
    );
}
