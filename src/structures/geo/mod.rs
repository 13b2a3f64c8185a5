//! A geo index: named positions that may expire.
//!
//! ```text
//! by_name      (hash of the name, id)   look-ups and scans
//! by_cell      (cell, id)               searches, and the order in which members are saved
//! by_deadline  (deadline, id)           counting and reclaiming the expired; lifetimes only
//! members      id -> cell, deadline, name
//! ```
//!
//! All three are ordered trees, so nothing is ever rehashed and names that collide cost a
//! logarithm. Ids depend on history, so they decide nothing that is saved or answered.

mod builder;
mod format;
pub mod geohash;
mod grid;
mod ledger;
mod members;
mod polygon;
pub mod record;
mod search;
mod shape;
mod sphere;
#[cfg(test)]
mod tests;
mod tree;

pub use builder::Builder;
pub use grid::Cell;
pub use polygon::{MAX_VERTICES, Polygon};
pub use search::{Hit, Order, Query};
pub use shape::Shape;
pub use sphere::Position;

use super::memory::allocation_size;
use members::{Id, Members};
use record::{NEVER, Placement, Record};
use tree::{Entry, LOOKAHEAD, Tie, Tree, undated};

pub const MAX_MEMBERS: usize = Id::MAX as usize;

/// What a member takes besides its name: at least, and with a lifetime and the most padding.
pub const MIN_MEMBER_BYTES: usize = 28;
const MAX_MEMBER_BYTES: usize = 128;

/// An index of up to this many members is taken to be in the CPU's caches.
const MOST_CACHED: usize = if cfg!(test) { 100 } else { 100_000 };

#[derive(Clone, Default)]
pub struct Index {
    members: Members,
    by_name: Tree<u32>,
    by_cell: Tree<u64>,
    by_deadline: Tree<u64>,
}

/// Which members an addition applies to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Condition {
    Always,
    IfAbsent,
    IfPresent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Unchanged,
    Added,
    Updated,
}

impl Index {
    /// The number of members that have not expired.
    pub fn len(&self, now_ms: u64) -> usize {
        self.members.len() - self.by_deadline.rank(now_ms + 1)
    }

    /// With those that have expired but are not yet reclaimed.
    pub fn stored_len(&self) -> usize {
        self.members.len()
    }

    pub fn cell_of(&self, name: &[u8], now_ms: u64) -> Option<Cell> {
        let placement = self.members.placement(self.find(name)?);
        placement.is_live(now_ms).then_some(placement.cell)
    }

    pub fn has_lifetimes(&self) -> bool {
        self.by_deadline.rank(NEVER) > 0
    }

    /// Passes each record to `change`, having started to load what placing it will touch.
    pub fn for_each_prefetched<'a>(
        &mut self,
        records: &[Record<'a>],
        mut change: impl FnMut(&mut Self, Record<'a>),
    ) {
        for group in records.chunks(LOOKAHEAD) {
            if group.len() > 1 && self.members.len() > MOST_CACHED {
                self.by_name.prefetch(group.iter().map(|record| hash(record.name)));
                self.by_cell
                    .prefetch(group.iter().filter_map(|record| Some(record.placement?.cell.0)));
            }
            group.iter().for_each(|&record| change(self, record));
        }
    }

    /// A member that has expired counts as absent. There must be room below [`MAX_MEMBERS`].
    pub fn add(&mut self, name: &[u8], new: Placement, when: Condition, now_ms: u64) -> Outcome {
        let id = self.find(name);
        let old = id.map(|id| self.members.placement(id)).filter(|old| old.is_live(now_ms));
        let outcome = match (old, when) {
            (None, Condition::IfPresent) | (Some(_), Condition::IfAbsent) => Outcome::Unchanged,
            (Some(old), _) if old == new => Outcome::Unchanged,
            (Some(_), _) => Outcome::Updated,
            (None, _) => Outcome::Added,
        };
        if outcome != Outcome::Unchanged {
            self.put(id, name, new);
        }
        outcome
    }

    /// Returns whether the member was there. One that has expired is left for [`Self::reclaim`].
    pub fn remove(&mut self, name: &[u8], now_ms: u64) -> bool {
        let id = self.find(name).filter(|&id| self.members.placement(id).is_live(now_ms));
        id.map(|id| self.delete(id)).is_some()
    }

    /// Removes up to `most` members that have expired, and gives their names.
    pub fn reclaim(&mut self, most: usize, now_ms: u64) -> Vec<Vec<u8>> {
        let expired = self.members.len() - self.len(now_ms);
        let delete_oldest = |_| {
            let oldest = self.by_deadline.entries_from(0).next()?;
            let name = self.members.name(oldest.id).to_vec();
            self.delete(oldest.id);
            Some(name)
        };
        (0..expired.min(most)).map_while(delete_oldest).collect()
    }

    /// Obeys a record, whatever the time.
    pub fn apply(&mut self, Record { name, placement }: Record) {
        match (self.find(name), placement) {
            (id, Some(placement)) => self.put(id, name, placement),
            (Some(id), None) => self.delete(id),
            (None, None) => (),
        }
    }

    /// Every stored member, by cell and then by name.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut ahead = self.by_cell.entries_from(0).skip(LOOKAHEAD);
        self.by_cell.entries_from(0).map(move |Entry { id, .. }| {
            ahead.next().inspect(|entry| self.members.prefetch(entry.id));
            Record { name: self.members.name(id), placement: Some(self.members.placement(id)) }
        })
    }

    /// Looks at about `count` members from `cursor` on, and gives the next cursor, 0 at the end,
    /// and those that are live. A cursor is the hash of a name, which no change to the index moves.
    pub fn scan(&self, cursor: u32, count: usize, now_ms: u64) -> (u32, Vec<(&[u8], Cell)>) {
        let (mut page, mut previous) = (Vec::new(), cursor);
        for (seen, entry) in self.by_name.entries_from(cursor).enumerate() {
            if seen >= count && entry.key != previous {
                return (entry.key, page);
            }
            previous = entry.key;
            let placement = self.members.placement(entry.id);
            if placement.is_live(now_ms) {
                page.push((self.members.name(entry.id), placement.cell));
            }
        }
        (0, page)
    }

    fn find(&self, name: &[u8]) -> Option<Id> {
        self.by_name.find(hash(name), by_name(&self.members, name))
    }

    /// `id` is the member's, if it is stored.
    fn put(&mut self, id: Option<Id>, name: &[u8], new: Placement) {
        let old = id.map(|id| self.members.placement(id));
        let id = match id {
            Some(id) => {
                self.members.place(id, new);
                id
            }
            None => self.members.push(name, new),
        };
        let tie = by_name(&self.members, name);
        match old {
            Some(old) => self.by_cell.remove(old.cell.0, tie),
            None => self.by_name.insert(hash(name), tie, id, undated),
        }
        self.by_cell.insert(new.cell.0, tie, id, |id| self.members.deadline(id));
        self.forget_deadline(old.map_or(NEVER, |old| old.deadline), id);
        self.note_deadline(new.deadline, id);
    }

    fn delete(&mut self, id: Id) {
        let (name, Placement { cell, deadline }) =
            (self.members.name(id), self.members.placement(id));
        self.by_name.remove(hash(name), by_name(&self.members, name));
        self.by_cell.remove(cell.0, by_name(&self.members, name));
        self.forget_deadline(deadline, id);

        let last = self.members.len() as Id - 1;
        if last != id {
            self.renumber(last, id);
        }
        self.members.swap_remove(id);
    }

    fn renumber(&mut self, from: Id, to: Id) {
        let (name, placement) = (self.members.name(from), self.members.placement(from));
        self.by_name.renumber(hash(name), by_name(&self.members, name), to);
        self.by_cell.renumber(placement.cell.0, by_name(&self.members, name), to);
        self.forget_deadline(placement.deadline, from);
        self.note_deadline(placement.deadline, to);
    }

    fn note_deadline(&mut self, deadline: u64, id: Id) {
        if deadline != NEVER {
            self.by_deadline.insert(deadline, by_id(id), id, undated);
        }
    }

    fn forget_deadline(&mut self, deadline: u64, id: Id) {
        if deadline != NEVER {
            self.by_deadline.remove(deadline, by_id(id));
        }
    }
}

/// The most that a new member of this name takes.
pub fn most_bytes_for(name: &[u8]) -> usize {
    MAX_MEMBER_BYTES + allocation_size(name.len())
}

fn hash(name: &[u8]) -> u32 {
    let hash = xxhash_rust::xxh3::xxh3_64(name) as u32;
    // In tests, collisions are the rule.
    if cfg!(test) { hash % 512 } else { hash }
}

fn by_name(members: &Members, name: &[u8]) -> impl Tie {
    move |other: Id| members.name(other).cmp(name)
}

/// A whole batch shares a deadline, and ids compare without a visit to the members.
fn by_id(id: Id) -> impl Tie {
    move |other: Id| other.cmp(&id)
}
