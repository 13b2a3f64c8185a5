//! One limit on one key: its verdict, and the effect of a call that passes.

use crate::structures::limiter::{Allowance, Bucket, Log, MAX_WINDOW_PERIOD_MS, Rate, Verdict};
use arrayvec::ArrayVec;
use base::memory::Budget;
use base::stored::{DecodeError, Reader, require, take};
use host::{Error, Key, KeyMut, Native, Result, Server, TypeOf};
use std::time::Duration;

pub static BUCKET: TypeOf<Bucket> = TypeOf::new(c"sbx-gcra-", "gcra");
pub static LOG: TypeOf<Log> = TypeOf::new(c"sbx-slide", "window");

impl Native for Bucket {
    fn native_type() -> &'static TypeOf<Self> {
        &BUCKET
    }
}

impl Native for Log {
    fn native_type() -> &'static TypeOf<Self> {
        &LOG
    }
}

#[derive(Clone, Copy)]
pub enum Quota {
    Bucket(Rate),
    Window(Allowance),
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub quota: Quota,
    pub cost: i64,
}

/// The key's bucket, also if redis-cell left it.
#[inline]
fn bucket(key: &Key) -> Result<Bucket> {
    match key.string() {
        Some(text) => Bucket::from_redis_cell(text).ok_or(Error::WrongType),
        None => Ok(key.get()?.copied().unwrap_or_default()),
    }
}

impl Rule {
    /// The verdict, and the effect if the call passes and changes something.
    #[inline]
    pub fn assess(self, key: &Key, now: Duration) -> Result<(Verdict, Option<Effect>)> {
        let (verdict, effect) = match self.quota {
            Quota::Bucket(rate) => {
                let (verdict, bucket) = bucket(key)?.assess(rate, self.cost, now);
                (verdict, Effect::Bucket(bucket))
            }
            Quota::Window(allowance) => {
                let verdict =
                    key.get()?.unwrap_or(&Log::default()).assess(allowance, self.cost, now);
                (
                    verdict,
                    Effect::Window {
                        now_us: now.as_micros() as u64,
                        period_ms: allowance.period_ms,
                        cost: self.cost,
                    },
                )
            }
        };
        Ok((verdict, verdict.changes.then_some(effect)))
    }
}

/// A change that needs no clock, and so does the same on a replica.
#[derive(Clone, Copy)]
pub enum Effect {
    Bucket(Bucket),
    Window { now_us: u64, period_ms: u64, cost: i64 },
}

impl Effect {
    /// Does everything that can fail, and changes nothing that shows.
    #[inline]
    pub fn prepare(self, key: &mut KeyMut, server: &Server) -> Result {
        /// Roughly what the server needs for a key with an expiry, besides its name.
        const KEY_BYTES: usize = 128;
        match self {
            _ if !key.exists() => server.admit(0, KEY_BYTES + key.name().bytes().len())?,
            Self::Bucket(_) => _ = bucket(key)?,
            Self::Window { cost, .. } => key
                .get_mut::<Log>()?
                .filter(|_| cost > 0)
                .map_or(Ok(()), |log| log.reserve(server))?,
        }
        Ok(())
    }

    /// Changes the key, which expires or goes when it would no longer limit anything.
    #[inline]
    pub fn apply(self, key: &mut KeyMut) -> Result {
        let expiry_ms = match self {
            Self::Bucket(bucket) => {
                *key.holding_or_set(Bucket::default)? = bucket;
                bucket.expiry_ms()
            }
            Self::Window { now_us, period_ms, cost } => {
                let log = key.holding_or_set(Log::default)?;
                log.charge(period_ms, cost, Duration::from_micros(now_us));
                log.expiry_ms(period_ms)
            }
        };
        match expiry_ms {
            Some(unix_ms) => key.expire_at(unix_ms),
            None => key.delete(),
        }
        Ok(())
    }

    #[inline]
    pub fn to_bytes(self) -> ArrayVec<u8, 25> {
        let mut bytes = ArrayVec::new();
        let mut append =
            |part: &[u8]| bytes.try_extend_from_slice(part).expect("the longest effect fits");
        match self {
            Self::Bucket(bucket) => [b"G", &bucket.to_bytes()[..]].into_iter().for_each(append),
            Self::Window { now_us, period_ms, cost } => {
                append(b"W");
                append([now_us, period_ms, cost as u64].map(u64::to_le_bytes).as_flattened());
            }
        }
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, DecodeError> {
        let effect = match &take(&mut bytes)? {
            b"G" => Self::Bucket(Bucket::from_bytes(take(&mut bytes)?)?),
            b"W" => {
                let (now_us, period_ms, cost) =
                    (bytes.unsigned()?, bytes.unsigned()?, bytes.unsigned()? as i64);
                require(period_ms <= MAX_WINDOW_PERIOD_MS, "the period is too long")?;
                Self::Window { now_us, period_ms, cost }
            }
            _ => return Err(DecodeError::Corrupt("the kind of effect is unknown")),
        };
        require(bytes.is_empty(), "there are bytes after the effect").map(|()| effect)
    }
}
