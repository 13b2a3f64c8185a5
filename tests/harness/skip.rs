//! Says which tests cannot run on the present server, as the test runner counts them as passed.

use super::Server;
use std::io::{Write, stderr};
use std::thread;

/// Reports that the calling test is about to return without having tested anything.
pub fn skip(reason: &str) {
    let line = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    // The runner captures `eprintln!`, but not this.
    stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether the server is older than `version`, which brought `feature`. If so, reports a skip.
#[must_use]
pub fn skipped_before(version: (u32, u32), feature: &str) -> bool {
    let is_older = Server::version() < version;
    if is_older {
        let (major, minor) = version;
        let name = if major >= 9 { "Valkey" } else { "Redis" };
        skip(&format!("needs {name} {major}.{minor} or later, for {feature}"));
    }
    is_older
}
