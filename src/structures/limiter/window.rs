//! An exact sliding window: a log of the charges that still count, oldest first.
//!
//! With running totals, a read can skip what has expired, and find when enough will have, by
//! searching instead of adding up.

use super::entries::{Entries, Entry, MAX_TIME};
use super::{Standing, Verdict, Wait};
use base::batch::Short;
use base::memory::{Budget, Defragmenter, OutOfMemory, allocation_size, roomy_capacity};
use base::stored::{DecodeError, Reader, Stored, Writer, require};
use std::collections::VecDeque;
use std::time::Duration;

/// Below 2^40, so that differences of running totals are exact.
pub const MAX_WINDOW_LIMIT: u64 = 1_000_000_000_000;
pub const MAX_WINDOW_PERIOD_MS: u64 = 100 * 366 * 86_400_000;

/// A log up to this size grows even when the server is full, so that its limit keeps working.
const ALWAYS_ADMITTED_BYTES: usize = 64 << 10;

/// At most `limit` in any span of `period_ms`. Both must be within the constants above.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub limit: u64,
    pub period_ms: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Log {
    entries: Entries,
}

/// The time of a new entry. It keeps the log in order if the clock has stepped back.
fn stamp(newest: Option<Entry>, now: u64) -> u64 {
    newest.map_or(0, Entry::time).max(now.min(MAX_TIME))
}

impl Log {
    pub fn assess(&self, allowance: Allowance, cost: i64, now: Duration) -> Verdict {
        let (now, period) = (now.as_micros() as u64, allowance.period_ms * 1000);
        let (first, base) = self.live_from(now, period);
        let used = self.entries.newest().map_or(0, |newest| newest.since(base));
        // When the oldest `amount` will all have expired.
        let free_in_ms = |amount: u64| {
            let last = if amount == used {
                self.entries.len() - 1
            } else {
                self.search(first, |entry| entry.since(base) < amount)
            };
            (self.entries.at(last).time() + period - now).div_ceil(1000)
        };

        let charged = used.saturating_add_signed(cost);
        let (wait, kept) = if cost < 0 || charged <= allowance.limit {
            (Wait::None, charged)
        } else if cost as u64 > allowance.limit {
            (Wait::Forever, used)
        } else {
            (Wait::Millis(free_in_ms(charged - allowance.limit)), used)
        };
        let reset_ms = match kept {
            0 => 0,
            _ if kept > used => (stamp(self.entries.newest(), now) + period - now).div_ceil(1000),
            _ => free_in_ms(kept),
        };
        Verdict {
            wait,
            standing: Standing { remaining: allowance.limit.saturating_sub(kept), reset_ms },
            changes: kept != used,
        }
    }

    /// Makes room for one more entry, so that [`Self::charge`] allocates next to nothing.
    pub fn reserve(&mut self, budget: &dyn Budget) -> Result<(), OutOfMemory> {
        let (len, held) = (self.entries.len(), self.heap_bytes());
        if let Entries::Many { ring, .. } = &mut self.entries
            && len == ring.capacity()
        {
            let capacity = roomy_capacity::<Entry>(len + 1);
            let bytes = capacity * size_of::<Entry>();
            if bytes > ALWAYS_ADMITTED_BYTES {
                budget.admit(held, bytes - len * size_of::<Entry>())?;
            }
            ring.try_reserve_exact(capacity - len).or(Err(OutOfMemory { bytes }))?;
        }
        Ok(())
    }

    /// Drops what has expired, then charges a cost that passed, or refunds the newest charges.
    pub fn charge(&mut self, period_ms: u64, cost: i64, now: Duration) {
        let now = now.as_micros() as u64;
        let (expired, base) = self.live_from(now, period_ms * 1000);
        let mut ring = self.entries.take();
        ring.drain(..expired);

        let used = ring.back().map_or(0, |newest| newest.since(base));
        let kept = used.saturating_add_signed(cost).min(MAX_WINDOW_LIMIT);
        if kept > used {
            let time = stamp(ring.back().copied(), now);
            ring.pop_back_if(|newest| newest.time() == time);
            ring.push_back(Entry::new(time, base + kept));
        } else if kept > 0 {
            let last = ring.partition_point(|entry| entry.since(base) < kept);
            ring.truncate(last + 1);
            ring[last] = Entry::new(ring[last].time(), base + kept);
        } else {
            ring.clear();
        }
        if ring.len() + 4 < ring.capacity() / 2 {
            ring.shrink_to(roomy_capacity::<Entry>(ring.len() + 1));
        }
        self.entries = Entries::new(ring, base);
    }

    /// When the newest charge expires, in Unix milliseconds; `None` if there is none.
    pub fn expiry_ms(&self, period_ms: u64) -> Option<u64> {
        self.entries.newest().map(|newest| newest.time().div_ceil(1000) + period_ms)
    }

    /// The first entry that still counts, and the running total before it.
    fn live_from(&self, now: u64, period: u64) -> (usize, u64) {
        let first = self.search(0, |entry| entry.time() + period <= now);
        (
            first,
            first
                .checked_sub(1)
                .map_or(self.entries.base(), |expired| self.entries.at(expired).total()),
        )
    }

    /// The first entry from `start` on that `is_before` rejects. The answer is usually near
    /// `start`, so the search gallops from there.
    fn search(&self, start: usize, is_before: impl Fn(Entry) -> bool) -> usize {
        let is_before = |index: usize| self.entries.get(index).is_some_and(&is_before);
        let (mut found, mut step) = (start, 1);
        while is_before(found + step - 1) {
            (found, step) = (found + step, 2 * step);
        }
        while step > 1 {
            step /= 2;
            if is_before(found + step - 1) {
                found += step;
            }
        }
        found
    }
}

impl Stored for Log {
    const VERSION: u16 = 1;

    /// Totals start afresh from 0, so that equal charges give equal bytes.
    fn encode(&self, out: &mut impl Writer) {
        let rebase = |index| self.entries.at(index).rebased(self.entries.base()).0;
        let rebased: Short<_> = (0..self.entries.len()).map(rebase).collect();
        out.unsigned(rebased.len() as u64);
        out.array(rebased.as_flattened());
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let len = input.narrow::<usize>()?.saturating_mul(size_of::<Entry>());
        let entries: VecDeque<_> =
            input.array(len)?.as_chunks().0.iter().copied().map(Entry).collect();
        let ascending = entries
            .iter()
            .is_sorted_by(|left, right| left.time() < right.time() && left.total() < right.total());
        let in_range = entries.iter().all(|entry| (1..=MAX_WINDOW_LIMIT).contains(&entry.total()));
        require(ascending && in_range, "the charges are out of order")?;
        Ok(Self { entries: Entries::new(entries, 0) })
    }

    fn heap_bytes(&self) -> usize {
        match &self.entries {
            Entries::Few { .. } => 0,
            Entries::Many { ring, .. } => allocation_size(ring.capacity() * size_of::<Entry>()),
        }
    }

    /// Large logs have pages of their own, and straightening the ring would cost time.
    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        if self.heap_bytes() <= ALWAYS_ADMITTED_BYTES
            && let Entries::Many { ring, .. } = &mut self.entries
        {
            let mut entries = Vec::from(std::mem::take(ring));
            defragmenter.relocate(&mut entries);
            *ring = entries.into();
        }
    }
}
