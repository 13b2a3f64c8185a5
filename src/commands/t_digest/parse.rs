//! Numbers in arguments.

use super::error::TDigestError;
use host::{Arg, Result};

/// A number, which is infinite only if it is spelled so.
#[inline(always)]
pub fn number(arg: Arg, name: &'static str) -> Result<f64, TDigestError> {
    let is_exact = |number: &f64| number.is_finite() || !arg.bytes().iter().any(u8::is_ascii_digit);
    arg.double().filter(is_exact).ok_or(TDigestError::Unparsable(name))
}

pub fn positive(arg: Arg, name: &'static str) -> Result<u64, TDigestError> {
    let number = arg.int().ok_or(TDigestError::Unparsable(name))?;
    u64::try_from(number).ok().filter(|&number| number > 0).ok_or(TDigestError::NotPositive(name))
}
