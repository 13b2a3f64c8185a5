//! Keeps panics from reaching the server.

use super::{Counter, log};
use std::panic::{self, AssertUnwindSafe};

pub(super) static PANICS: Counter = Counter::new("panics");

pub(super) fn install_hook() {
    panic::set_hook(Box::new(|panic| {
        PANICS.add(1);
        log::warning(&panic.to_string().replace('\n', " "));
    }));
}

/// Runs the body of a callback from the server. `None` means that it panicked.
#[inline(always)]
pub(super) fn guard<T>(body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).ok()
}
