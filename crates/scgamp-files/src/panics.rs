//! Turns a decoder's panic on a damaged file into an error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::{Outcome, refuse};

thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });

/// Runs `decode`. Its panic is not printed; any other goes to the hook that was there before.
pub(crate) fn contain<T>(decode: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                report(info);
            }
        }));
    });
    let outer = DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied()).unwrap_or_default();
        refuse!("the decoder failed, so the file is damaged or of an unusual kind: {text}")
    })
}

#[test]
fn a_panic_becomes_an_error() {
    let outcome = contain(|| -> Outcome<()> { panic!("index {} is past the end", 7) });
    assert!(outcome.is_err_and(|cause| cause.to_string().ends_with("index 7 is past the end")));
}
