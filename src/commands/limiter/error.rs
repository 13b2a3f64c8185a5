//! The refusals of the `CL.*` commands. Those that redis-cell has keep its wording.

use super::MAX_RULES;
use host::{Printable, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum ClError {
    #[error(
        "Cell error: Store error: Usage: cl.throttle <key> <max_burst> <count per period> <period> [<quantity>]"
    )]
    ThrottleUsage,
    #[error("Cell error: Store error: Couldn't parse as integer: {0}")]
    NotAnInteger(Printable),
    #[error("Cell error: Store error: Zero rates are not supported")]
    ZeroRate,
    #[error("ERR {0} must not be negative")]
    Negative(&'static str),
    #[error(
        "ERR max_burst is too large: it must be below 2^63 - 1, and the bucket must refill within 2^61 ms"
    )]
    RefillTooLong,
    #[error("ERR a GCRA limit must be at most 1000000 for each millisecond of its period")]
    TooFast,
    #[error("ERR the algorithm must be GCRA or WINDOW, not '{0}'")]
    UnknownAlgorithm(Printable),
    #[error("ERR a call takes at most {MAX_RULES} rules")]
    TooManyRules,
}

impl Refusal for ClError {}
