//! The one place that reads the time.

use std::time::{Duration, SystemTime};

/// The time since the Unix epoch.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn now_ms() -> u64 {
    now().as_millis() as u64
}
