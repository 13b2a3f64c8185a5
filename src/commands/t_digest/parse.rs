//! Numbers in arguments.

use super::error::TDigestError;
use crate::host::{Arg, Args, Result};

/// Parses every argument, and only then passes them to `then`.
#[inline(always)]
pub fn all<T>(
    mut args: Args,
    parse: impl Fn(Arg) -> Result<T, TDigestError>,
    then: impl FnOnce(&[T]) -> Result,
) -> Result {
    if args.len() == 1 {
        return then(&[parse(args.required()?)?]);
    }
    let mut parsed = Vec::with_capacity(args.len());
    for arg in args {
        parsed.push(parse(arg)?);
    }
    then(&parsed)
}

/// A number, which is infinite only if it is spelled so.
#[inline(always)]
pub fn number(arg: Arg, name: &'static str) -> Result<f64, TDigestError> {
    let text = arg.bytes();
    let is_exact = |number: &f64| number.is_finite() || !text.iter().any(u8::is_ascii_digit);
    short_decimal(text)
        .or_else(|| arg.double().filter(is_exact))
        .ok_or(TDigestError::Unparsable(name))
}

/// Most observations are a few digits and a point. Both sides of this division are exact, so it
/// rounds as the general parser does.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    if text.len() > POWERS_OF_TEN.len() || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut decimals) = (0, None);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
            b'.' if decimals.is_none() => decimals = Some(text.len() - 1 - index),
            _ => return None,
        }
    }
    Some(digits as f64 / POWERS_OF_TEN[decimals.unwrap_or(0)])
}

pub fn positive(arg: Arg, name: &'static str) -> Result<u64, TDigestError> {
    let number = arg.int().ok_or(TDigestError::Unparsable(name))?;
    u64::try_from(number).ok().filter(|&number| number > 0).ok_or(TDigestError::NotPositive(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_are_parsed_as_any_other() {
        let (mut random, mut parsed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let len = random.usize(..18);
            let text: Vec<_> =
                (0..len).map(|_| b"01234567890123456789..-e"[random.usize(..24)]).collect();
            if let Some(number) = short_decimal(&text) {
                assert_eq!(str::from_utf8(&text).unwrap().parse(), Ok(number));
                parsed += 1;
            }
        }
        assert!(parsed > 20_000);
    }
}
