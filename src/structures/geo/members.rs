//! The members, numbered without gaps, in pages so that growth never moves them all.

use super::ledger::Ledger;
use super::record::{Packed, Placement};
use crate::structures::memory::{Defragmenter, allocation_size};
use crate::structures::simd::prefetch;
use std::mem;
use std::ops::{Index, IndexMut};

pub type Id = u32;

const PAGE: usize = 512;
const INLINE_BYTES: usize = 17;

#[derive(Clone)]
pub enum Member {
    Inline { placement: Packed, len: u8, name: [u8; INLINE_BYTES] },
    Boxed { placement: Packed, name: Box<[u8]> },
}

const _: () = assert!(size_of::<Member>() == 32);

impl Member {
    pub fn new(name: &[u8], placement: Placement) -> Self {
        let (placement, mut inline) = (placement.pack(), [0; INLINE_BYTES]);
        match inline.get_mut(..name.len()) {
            Some(start) => start.copy_from_slice(name),
            None => return Self::Boxed { placement, name: name.into() },
        }
        Self::Inline { placement, len: name.len() as u8, name: inline }
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        match self {
            Self::Inline { len, name, .. } => &name[..*len as usize],
            Self::Boxed { name, .. } => name,
        }
    }

    #[inline]
    pub fn placement(&self) -> Placement {
        let (Self::Inline { placement, .. } | Self::Boxed { placement, .. }) = self;
        Placement::unpack(placement)
    }

    pub fn place(&mut self, new: Placement) {
        let (Self::Inline { placement, .. } | Self::Boxed { placement, .. }) = self;
        *placement = new.pack();
    }
}

/// The memory that a name takes outside its member.
pub fn name_bytes(name: &[u8]) -> usize {
    if name.len() > INLINE_BYTES { allocation_size(name.len()) } else { 0 }
}

#[derive(Default)]
pub struct Members {
    /// None is empty, and all but the last are full.
    pages: Vec<Vec<Member>>,
    ledger: Ledger,
}

impl Members {
    pub fn len(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    pub fn heap_bytes(&self) -> usize {
        self.ledger.bytes
    }

    pub fn push(&mut self, member: Member) -> Id {
        let id = self.len();
        if id.is_multiple_of(PAGE) {
            self.ledger.insert(&mut self.pages, id / PAGE, Vec::new());
        }
        self.ledger.bytes += name_bytes(member.name());
        self.ledger.insert(&mut self.pages[id / PAGE], id % PAGE, member);
        id as Id
    }

    /// Removes a member, and gives its number to the last one.
    pub fn swap_remove(&mut self, id: Id) -> Member {
        let last = self.len() - 1;
        let mut member = self.ledger.remove(&mut self.pages[last / PAGE], last % PAGE);
        if last.is_multiple_of(PAGE) {
            self.ledger.remove(&mut self.pages, last / PAGE);
        }
        if id as usize != last {
            mem::swap(&mut member, &mut self[id]);
        }
        self.ledger.bytes -= name_bytes(member.name());
        member
    }

    #[inline]
    pub fn prefetch(&self, id: Id) {
        prefetch(&self.pages[id as usize / PAGE], id as usize % PAGE);
    }

    pub fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        defragmenter.relocate(&mut self.pages);
        self.pages.iter_mut().for_each(|page| defragmenter.relocate(page));
        for member in self.pages.iter_mut().flatten() {
            if let Member::Boxed { name, .. } = member {
                let mut bytes = mem::take(name).into_vec();
                defragmenter.relocate(&mut bytes);
                *name = bytes.into();
            }
        }
    }
}

impl Clone for Members {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        self.pages.iter().flatten().for_each(|member| _ = copy.push(member.clone()));
        copy
    }
}

impl Index<Id> for Members {
    type Output = Member;

    #[inline]
    fn index(&self, id: Id) -> &Member {
        &self.pages[id as usize / PAGE][id as usize % PAGE]
    }
}

impl IndexMut<Id> for Members {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Member {
        &mut self.pages[id as usize / PAGE][id as usize % PAGE]
    }
}
