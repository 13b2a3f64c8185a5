//! The generic cell rate algorithm (ITU-T I.371): a token bucket whose whole state is the time at
//! which it will be full again.

use super::{Standing, Verdict, Wait};
use base::stored::{DecodeError, Reader, Stored, Writer, require};
use std::time::Duration;

/// Time in 2^-32 nanoseconds, so that an interval such as a 600,000th of a second stays exact.
type Ticks = i128;

const FRACTION_BITS: u32 = 32;
const MILLISECOND: Ticks = 1_000_000 << FRACTION_BITS;

/// Keeps every sum below in range, and an expiry time within the server's signed milliseconds.
const LONGEST_REFILL: Ticks = MILLISECOND << 61;

fn ticks(time: Duration) -> Ticks {
    (time.as_nanos() as Ticks) << FRACTION_BITS
}

fn ceil_ms(time: Ticks) -> u64 {
    let nanos = (time as u128).div_ceil(1 << FRACTION_BITS);
    // Almost always true, and much quicker than a 128-bit division.
    u64::try_from(nanos)
        .map_or_else(|_| nanos.div_ceil(1_000_000) as u64, |nanos| nanos.div_ceil(1_000_000))
}

/// A bucket of `limit` tokens that gains one every `interval`.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    limit: u64,
    interval: Ticks,
    /// The time from empty to full.
    refill: Ticks,
}

#[derive(Debug, PartialEq, Eq)]
pub enum RateError {
    /// No tokens, no time, or more than a token a nanosecond.
    Zero,
    RefillTooLong,
}

impl Rate {
    /// A bucket of `limit` that gains `count` tokens every `period`.
    #[inline]
    pub fn new(limit: u64, count: u64, period: Duration) -> Result<Self, RateError> {
        let interval =
            ((period.as_nanos() << FRACTION_BITS).checked_div(count.into()).unwrap_or(0)) as Ticks;
        if limit == 0 || interval < 1 << FRACTION_BITS {
            return Err(RateError::Zero);
        }
        let refill = interval.checked_mul(limit.into()).filter(|&refill| refill <= LONGEST_REFILL);
        Ok(Self { limit, interval, refill: refill.ok_or(RateError::RefillTooLong)? })
    }
}

/// A missing bucket is a full one, which is the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bucket {
    /// Since the Unix epoch. Bytes, as the server's allocator does not align to 16.
    full_at: [u8; 16],
}

impl Bucket {
    fn new(full_at: Ticks) -> Self {
        Self { full_at: full_at.to_le_bytes() }
    }

    fn full_at(self) -> Ticks {
        Ticks::from_le_bytes(self.full_at)
    }

    /// Reads what redis-cell leaves in a key: the same time, as 19 digits of nanoseconds.
    pub fn from_redis_cell(text: &[u8]) -> Option<Self> {
        let digits =
            Some(text).filter(|text| text.len() == 19 && text.iter().all(u8::is_ascii_digit))?;
        Some(Self::new(ticks(Duration::from_nanos(str::from_utf8(digits).ok()?.parse().ok()?))))
    }

    pub fn to_bytes(self) -> [u8; 16] {
        self.full_at
    }

    pub fn from_bytes(full_at: [u8; 16]) -> Result<Self, DecodeError> {
        let bucket = Self { full_at };
        require((0..=2 * LONGEST_REFILL).contains(&bucket.full_at()), "the time is out of range")
            .map(|()| bucket)
    }

    /// When the bucket is full and so need not be stored, in Unix milliseconds; `None` if it is.
    pub fn expiry_ms(self) -> Option<u64> {
        (self != Self::default()).then(|| ceil_ms(self.full_at()))
    }

    /// The verdict on `cost`, and the bucket to keep if that says it changes.
    #[inline]
    pub fn assess(self, rate: Rate, cost: i64, now: Duration) -> (Verdict, Self) {
        let now = ticks(now);
        let debt = (self.full_at() - now).max(0);
        let charged = debt.saturating_add(rate.interval.saturating_mul(cost.into())).max(0);
        let (wait, owed) = if cost < 0 || charged <= rate.refill {
            (Wait::None, charged)
        } else if cost as u64 > rate.limit {
            (Wait::Forever, debt)
        } else {
            (Wait::Millis(ceil_ms(charged - rate.refill)), debt)
        };
        let remaining = ((rate.refill - owed).max(0) as u128 / rate.interval as u128) as u64;
        let verdict = Verdict {
            wait,
            standing: Standing { remaining, reset_ms: ceil_ms(owed) },
            changes: owed != debt,
        };
        (verdict, Self::new(if owed == 0 { 0 } else { now + owed }))
    }
}

impl Stored for Bucket {
    const VERSION: u16 = 1;

    fn encode(&self, out: &mut impl Writer) {
        out.unsigned(self.full_at() as u64);
        out.unsigned((self.full_at() >> 64) as u64);
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let (low, high) = (u128::from(input.unsigned()?), u128::from(input.unsigned()?));
        Self::from_bytes((high << 64 | low).to_le_bytes())
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}
