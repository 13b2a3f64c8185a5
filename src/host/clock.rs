//! The one place that reads the time.

use std::time::{Duration, SystemTime};

/// The time since the Unix epoch. Where the server shares its own reading, that is used: it is
/// free, and it is the time by which the running command sees keys expire.
#[inline]
pub fn now() -> Duration {
    match offered!(RedisModule_CachedMicroseconds) {
        // SAFETY: the call only reads a variable of the server.
        Some(cached) => Duration::from_micros(unsafe { cached() } as u64),
        None => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
    }
}

pub fn now_ms() -> u64 {
    now().as_millis() as u64
}
