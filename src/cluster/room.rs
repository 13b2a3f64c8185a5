//! The bound on memory in flight, and the line that waits for it.
//!
//! Nobody waits for memory while holding any, so there is no deadlock. Work gets an account when its
//! turn comes, and the account grows if it can do so at once. If it cannot, the work drops all that
//! it holds, and waits at its old place in line for as much as it now knows it needs.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// More work at once gets nothing done sooner. So, however high the bound, all accounts but one
/// together stay below this much.
const ORDINARY_BYTES: usize = 16 << 20;

/// New accounts leave half of that, for those that are open to grow into.
const OPENING_BYTES: usize = ORDINARY_BYTES / 2;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RoomError {
    /// No client sees this one: the work is done again when there is room.
    #[error("TRYAGAIN there is no room now for more bytes in flight between nodes")]
    NotNow,
    #[error(
        "ERR at least {wanted} bytes must be in flight for this command, and sluicebox.cluster-memory leaves it {limit}"
    )]
    TooLarge { wanted: usize, limit: usize },
}

/// A part of the node's bound.
struct Share {
    limit: Cell<usize>,
    granted: Cell<usize>,
    /// What is granted to the one account that may exceed [`ORDINARY_BYTES`].
    large: Cell<Option<usize>>,
    is_awaited: Cell<bool>,
    on_release: fn(),
}

/// Hands out the accounts of one share, in order of place.
pub struct Line<T> {
    share: Rc<Share>,
    waiting: BTreeMap<u64, (usize, T)>,
}

impl<T> Line<T> {
    /// `on_release` is called when [`Self::admit`] may have something new to give.
    pub fn new(on_release: fn()) -> Self {
        let (limit, granted, large, is_awaited) = Default::default();
        let share = Share { limit, granted, large, is_awaited, on_release };
        Self { share: Rc::new(share), waiting: BTreeMap::new() }
    }

    pub fn limit(&self) -> usize {
        self.share.limit.get()
    }

    pub fn set_limit(&self, bytes: usize) {
        self.share.limit.set(bytes);
    }

    pub fn granted(&self) -> usize {
        self.share.granted.get()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// An account of `bytes` at once, unless that would pass someone who waits.
    pub fn enter(&self, place: u64, bytes: usize) -> Option<Account> {
        let is_first = self.waiting.first_key_value().is_none_or(|(first, _)| place < *first);
        if is_first { self.open(bytes) } else { None }
    }

    pub fn join(&mut self, place: u64, bytes: usize, waiter: T) {
        self.waiting.insert(place, (bytes, waiter));
        self.share.is_awaited.set(true);
    }

    pub fn leave(&mut self, place: u64) {
        self.waiting.remove(&place);
    }

    /// The first who waits, if there is room for it.
    pub fn admit(&mut self) -> Option<(T, Account)> {
        self.share.is_awaited.set(!self.waiting.is_empty());
        let (_, (bytes, _)) = self.waiting.first_key_value()?;
        let account = self.open(*bytes)?;
        self.waiting.pop_first().map(|(_, (_, waiter))| (waiter, account))
    }

    /// Estimates may be too high, so one beyond the limit gets all there is.
    fn open(&self, bytes: usize) -> Option<Account> {
        let (granted, used, peak, lacking, is_large) = Default::default();
        let balance = Balance { share: self.share.clone(), granted, used, peak, lacking, is_large };
        balance.grow(bytes.min(self.limit()), OPENING_BYTES).then(|| Account(Rc::new(balance)))
    }
}

/// The memory of one job or one call. It goes back to the share with the last clone.
#[derive(Clone)]
pub struct Account(Rc<Balance>);

struct Balance {
    share: Rc<Share>,
    granted: Cell<usize>,
    used: Cell<usize>,
    peak: Cell<usize>,
    lacking: Cell<usize>,
    is_large: Cell<bool>,
}

impl Balance {
    fn grow(&self, more: usize, most_ordinary: usize) -> bool {
        let share = &self.share;
        let total = share.granted.get().saturating_add(more);
        if total > share.limit.get() {
            return false;
        }
        if !self.is_large.get() && total - share.large.get().unwrap_or(0) > most_ordinary {
            if share.large.get().is_some() {
                return false;
            }
            self.is_large.set(true);
        }
        self.set_granted(self.granted.get() + more);
        true
    }

    fn set_granted(&self, bytes: usize) {
        let (share, before) = (&self.share, self.granted.replace(bytes));
        share.granted.set(share.granted.get() - before + bytes);
        if self.is_large.get() {
            share.large.set(Some(bytes));
        }
        if bytes < before && share.is_awaited.get() {
            (share.on_release)();
        }
    }
}

impl Drop for Balance {
    fn drop(&mut self) {
        self.set_granted(0);
        if self.is_large.get() {
            self.share.large.set(None);
        }
    }
}

impl Account {
    /// Grows, if need be and if it can, until `bytes` more could be taken.
    pub fn make_room(&self, bytes: usize) -> Result<(), RoomError> {
        let balance = &self.0;
        let (wanted, limit) = (balance.used.get().saturating_add(bytes), balance.share.limit.get());
        let missing = wanted.saturating_sub(balance.granted.get());
        if missing == 0 || balance.grow(missing, ORDINARY_BYTES) {
            Ok(())
        } else if wanted > limit {
            Err(RoomError::TooLarge { wanted, limit })
        } else {
            Err(RoomError::NotNow)
        }
    }

    /// Notes that the work cannot be finished without `bytes` more.
    pub fn note_lack(&self, bytes: usize) {
        self.0.lacking.set(self.0.lacking.get().saturating_add(bytes.max(1)));
    }

    /// If the work has lacked memory, how much to wait for before doing it again. That at least
    /// doubles, so the work is not done many times over.
    pub fn needs(&self) -> Option<usize> {
        let balance = &self.0;
        let known = balance.peak.get().saturating_add(balance.lacking.get());
        let needed = known.saturating_add(known / 16).max(2 * balance.peak.get());
        (balance.lacking.get() > 0).then_some(needed)
    }

    /// Gives back what is granted but not in use.
    pub fn trim(&self) {
        self.0.set_granted(self.0.used.get());
    }

    /// A charge of nothing yet.
    pub fn charge(&self) -> Charge {
        Charge { account: self.clone(), bytes: 0 }
    }
}

/// Bytes that are in use until this is dropped.
pub struct Charge {
    pub account: Account,
    bytes: usize,
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), RoomError> {
        self.account.make_room(bytes)?;
        let balance = &self.account.0;
        balance.used.set(balance.used.get() + bytes);
        balance.peak.set(balance.peak.get().max(balance.used.get()));
        self.bytes += bytes;
        Ok(())
    }

    /// As [`Self::add`], and notes the lack if waiting would help.
    pub fn require(&mut self, bytes: usize) -> Result<(), RoomError> {
        let outcome = self.add(bytes);
        if outcome == Err(RoomError::NotNow) {
            self.account.note_lack(bytes);
        }
        outcome
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let used = &self.account.0.used;
        used.set(used.get() - self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(limit: usize) -> Line<char> {
        let line = Line::new(|| ());
        line.set_limit(limit);
        line
    }

    #[test]
    fn nobody_passes_someone_who_waits_except_from_an_earlier_place() {
        let mut line = line(100);
        let first = line.enter(5, 60).unwrap();
        assert!(line.enter(6, 60).is_none());
        line.join(6, 60, 'a');
        assert!(line.enter(7, 10).is_none());
        line.join(7, 10, 'b');
        assert!(line.admit().is_none() && line.enter(4, 10).is_some());
        drop(first);
        let admitted: Vec<_> = std::iter::from_fn(|| line.admit()).collect();
        assert_eq!(admitted.iter().map(|(waiter, _)| waiter).collect::<String>(), "ab");
        assert_eq!(line.granted(), 70);
    }

    #[test]
    fn an_account_that_cannot_grow_knows_what_to_wait_for() {
        let line = line(1000);
        let (mine, other) = (line.enter(1, 100).unwrap(), line.enter(2, 700).unwrap());
        let mut charge = mine.charge();
        assert_eq!((charge.require(160), mine.needs()), (Ok(()), None));
        assert_eq!(charge.require(900), Err(RoomError::TooLarge { wanted: 1060, limit: 1000 }));
        assert_eq!(mine.needs(), None);
        assert_eq!((charge.require(480), mine.needs()), (Err(RoomError::NotNow), Some(680)));
        drop((charge, mine, other));
        assert_eq!(line.granted(), 0);
    }

    #[test]
    fn a_high_bound_lets_one_account_be_large() {
        let line = line(1 << 30);
        let large = line.enter(1, 500 << 20).unwrap();
        assert!(line.enter(2, 20 << 20).is_none());
        let small = line.enter(2, 1 << 20).unwrap();
        assert_eq!(small.make_room(ORDINARY_BYTES + 1), Err(RoomError::NotNow));
        drop(large);
        assert_eq!(small.make_room(ORDINARY_BYTES + 1), Ok(()));
    }
}
