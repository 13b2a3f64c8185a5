//! Rate limiters. They store what has been charged; the quota comes with each call.

mod entries;
mod gcra;
#[cfg(test)]
mod tests;
mod window;

pub use gcra::{Bucket, Rate, RateError};
pub use window::{Allowance, Log, MAX_WINDOW_LIMIT, MAX_WINDOW_PERIOD_MS};

/// How long until a call would pass. The longest of several waits is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    None,
    /// Rounded up, so that waiting this long always works.
    Millis(u64),
    /// The cost is above the limit.
    Forever,
}

/// How much of a quota is free.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    pub remaining: u64,
    /// Until all of it is, rounded up.
    pub reset_ms: u64,
}

/// What a limiter would do with a cost. A negative cost is a refund, and always passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub wait: Wait,
    /// With the cost charged, if it passes.
    pub standing: Standing,
    /// Whether the cost passes and charging it changes the limiter.
    pub changes: bool,
}
