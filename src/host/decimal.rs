//! Numbers with a decimal point, as arguments.

/// A number that may be infinite but is not NaN.
#[inline(always)]
pub(super) fn parse(text: &[u8]) -> Option<f64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1.0, text), |digits| (-1.0, digits));
    short_decimal(digits).map(|number| sign * number).or_else(|| any_notation(text))
}

fn any_notation(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok().filter(|number: &f64| !number.is_nan())
}

/// Most arguments are a few digits and a point. Both sides of this division are exact, so it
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_are_parsed_as_any_other() {
        let (mut random, mut short) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let len = random.usize(..18);
            let text: Vec<_> =
                (0..len).map(|_| b"01234567890123456789..-e"[random.usize(..24)]).collect();
            assert_eq!(parse(&text).map(f64::to_bits), any_notation(&text).map(f64::to_bits));
            short += usize::from(short_decimal(&text).is_some());
        }
        assert!(short > 20_000);
    }
}
