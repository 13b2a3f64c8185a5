//! A few members in one allocation, by cell and then by name. A member's number is its offset.
//!
//! ```text
//! member:  cell (7) | name length, plus 128 with a lifetime (1) | name | deadline (8), if any
//! ```

use super::grid::Cell;
use super::members::Id;
use super::record::{NEVER, Placement, Record};
use super::{Found, names};
use crate::structures::batch::Short;
use crate::structures::memory::{Defragmenter, allocation_size};
use arrayvec::ArrayVec;
use std::iter;

/// Every operation reads them all.
pub const MAX_LISTED: usize = 16;
const HEAD_BYTES: usize = 8;
const HAS_LIFETIME: u8 = 128;

#[derive(Clone, Default)]
pub struct List(Box<[u8]>);

/// A member's bytes, in parts.
struct Encoded<'a>([u8; HEAD_BYTES], &'a [u8], Option<[u8; 8]>);

impl<'a> Encoded<'a> {
    fn new(name: &'a [u8], Placement { cell, deadline }: Placement) -> Self {
        let lifetime = (deadline != NEVER).then(|| deadline.to_le_bytes());
        let mut head = cell.0.to_le_bytes();
        head[HEAD_BYTES - 1] = name.len() as u8 | lifetime.map_or(0, |_| HAS_LIFETIME);
        Self(head, name, lifetime)
    }

    fn parts(&self) -> [&[u8]; 3] {
        [&self.0, self.1, self.2.as_slice().as_flattened()]
    }
}

fn fits(name: &[u8]) -> bool {
    name.len() < HAS_LIFETIME.into()
}

impl List {
    /// `None` unless the records suit a list, are in its order, and place different members.
    pub fn of_sorted(records: &[Record]) -> Option<Self> {
        let is_first = |(index, record): (usize, &Record)| {
            records[..index].iter().all(|earlier| earlier.name != record.name)
        };
        let suits = records.len() <= MAX_LISTED
            && records.iter().all(|record| fits(record.name) && record.placement.is_some())
            && records.is_sorted_by_key(Record::order)
            && records.iter().enumerate().all(is_first);
        suits.then(|| {
            let mut bytes = Short::<u8, 1024>::new();
            for member in records
                .iter()
                .filter_map(|record| Some(Encoded::new(record.name, record.placement?)))
            {
                member.parts().into_iter().for_each(|part| bytes.extend_from_slice(part));
            }
            Self(bytes[..].into())
        })
    }

    /// The member at `offset`, and the offset of the next.
    #[inline]
    fn read(&self, offset: usize) -> Option<(&[u8], Placement, usize)> {
        let (head, rest) = self.0[offset..].split_first_chunk::<HEAD_BYTES>()?;
        let tag = head[HEAD_BYTES - 1];
        let (name, rest) = rest.split_at((tag & !HAS_LIFETIME).into());
        let (deadline, rest) = match rest.split_first_chunk() {
            Some((deadline, rest)) if tag >= HAS_LIFETIME => (u64::from_le_bytes(*deadline), rest),
            _ => (NEVER, rest),
        };
        let cell = Cell(u64::from_le_bytes(*head) << 8 >> 8);
        Some((name, Placement { cell, deadline }, self.0.len() - rest.len()))
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], Found)> {
        let mut offset = 0;
        iter::from_fn(move || {
            let (id, name, placement);
            (id, (name, placement, offset)) = (offset as Id, self.read(offset)?);
            Some((name, Found { id, placement }))
        })
    }

    pub(super) fn live(&self, now_ms: u64) -> impl Iterator<Item = Found> {
        self.iter().map(|(_, found)| found).filter(move |found| found.placement.is_live(now_ms))
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<Found> {
        self.iter().find(|(other, _)| *other == name).map(|(_, found)| found)
    }

    pub fn name(&self, id: Id) -> &[u8] {
        self.read(id as usize).expect("a member starts here").0
    }

    pub fn first_to_expire(&self) -> Option<Id> {
        self.iter().min_by_key(|(_, found)| found.placement.deadline).map(|(_, found)| found.id)
    }

    /// The members by hash and then by name, from the first whose hash is at least `first`.
    pub fn by_hash_from(&self, first: u32) -> impl Iterator<Item = (u32, &[u8], Placement)> {
        let hashed = self.iter().map(|(name, found)| (names::hash(name), name, found.placement));
        let mut rest: ArrayVec<_, MAX_LISTED> =
            hashed.filter(|(hash, ..)| *hash >= first).collect();
        rest.sort_unstable_by_key(|&(hash, name, _)| (hash, name));
        rest.into_iter()
    }

    pub fn has_room_for(&self, name: &[u8]) -> bool {
        fits(name) && self.iter().count() < MAX_LISTED
    }

    /// `stored` is the member of this name, if there is one.
    pub(super) fn put(&mut self, stored: Option<Found>, name: &[u8], new: Placement) {
        stored.inspect(|stored| self.delete(stored.id));
        let next =
            self.iter().find(|(other, found)| (found.placement.cell, *other) > (new.cell, name));
        let (before, after) =
            self.0.split_at(next.map_or(self.0.len(), |(_, next)| next.id as usize));
        let member = Encoded::new(name, new);
        let [head, name, lifetime] = member.parts();
        self.0 = [before, head, name, lifetime, after].concat().into();
    }

    pub fn delete(&mut self, id: Id) {
        let (.., end) = self.read(id as usize).expect("a member starts here");
        self.0 = [&self.0[..id as usize], &self.0[end..]].concat().into();
    }

    pub fn heap_bytes(&self) -> usize {
        allocation_size(self.0.len())
    }

    pub fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        defragmenter.relocate_slice(&mut self.0);
    }
}
