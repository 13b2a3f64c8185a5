//! The stored set. A few ids are a plain list, as a Roaring bitmap starts at some 200 bytes for each
//! shard. Both forms are encoded alike, so which one a set has never shows.

use super::{Operand, Piece, convert, id_in, read_sparse, require_next_shard, shard_of};
use crate::structures::batch::Short;
use crate::structures::memory::{
    self, Budget, Defragmenter, OutOfMemory, footprint, roomy_capacity,
};
use crate::structures::stored::{DecodeError, Reader, Stored, Writer};
use roaring::RoaringBitmap;
use std::collections::BTreeMap;

/// Whether a list may take `more` ids: 128 cost about what one shard does, and 512 are the most.
#[inline]
fn has_room(list: &[u64], more: usize) -> bool {
    let further_shards =
        list.first().zip(list.last()).map_or(0, |(&first, &last)| shard_of(last) - shard_of(first));
    list.len() + more <= 128 * (1 + further_shards.min(3) as usize)
}

/// Growth is put to the budget in steps of this much, as asking takes time.
const BUDGET_STEP: usize = 2 << 20;

#[derive(Debug, Clone)]
pub enum Bitmap {
    /// Ascending.
    Listed(Vec<u64>),
    Sharded(Shards),
}

#[derive(Debug, Default)]
pub struct Shards {
    /// None is empty.
    pub(super) pieces: BTreeMap<u64, RoaringBitmap>,
    bytes: usize,
}

impl Default for Bitmap {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl Bitmap {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Listed(ids) => ids.is_empty(),
            Self::Sharded(shards) => shards.pieces.is_empty(),
        }
    }

    /// Asks the budget for the most that inserting these ids could take.
    pub fn reserve(&self, ids: &[u64], budget: &dyn Budget) -> Result<(), OutOfMemory> {
        const NEW_CONTAINER_BYTES: usize = 256;
        let containers = ids.chunk_by(|left, right| left >> 16 == right >> 16).count();
        budget.admit(self.heap_bytes(), 4 * ids.len() + NEW_CONTAINER_BYTES * containers)
    }

    /// Returns how many ids were new. Ascending ids go in fastest.
    pub fn insert(&mut self, ids: &[u64]) -> usize {
        match self {
            Self::Listed(list) if has_room(list, ids.len()) => {
                let before = list.len();
                list.reserve_exact(roomy_capacity::<u64>(before + ids.len()) - before);
                for &id in ids {
                    list.binary_search(&id)
                        .map(drop)
                        .unwrap_or_else(|place| list.insert(place, id));
                }
                list.len() - before
            }
            _ => self.shards().insert(ids),
        }
    }

    /// Returns how many ids were there.
    pub fn remove(&mut self, ids: &[u64]) -> usize {
        match self {
            Self::Listed(list) => ids
                .iter()
                .filter(|id| list.binary_search(id).map(|place| list.remove(place)).is_ok())
                .count(),
            Self::Sharded(shards) => shards.remove(ids),
        }
    }

    /// Adds the piece of a shard that has none yet, in its smallest form. Returns its number of ids.
    pub fn push(
        &mut self,
        shard: u64,
        piece: Piece,
        budget: &dyn Budget,
    ) -> Result<u64, OutOfMemory> {
        let before = self.heap_bytes();
        let count = self.push_with(shard, || {
            let mut ids = convert::to_sparse(shard, piece).into_owned();
            if piece.may_have_runs() {
                ids.optimize();
            }
            Ok(ids)
        })?;
        if self.heap_bytes() / BUDGET_STEP > before / BUDGET_STEP {
            budget.admit(self.heap_bytes(), BUDGET_STEP)?;
        }
        Ok(count)
    }

    fn push_with<E>(
        &mut self,
        shard: u64,
        make: impl FnOnce() -> Result<RoaringBitmap, E>,
    ) -> Result<u64, E> {
        let mut bytes = 0;
        let ids = memory::counting(&mut bytes, make)?;
        let count = ids.len();
        // A list would not be encoded with the runs.
        let is_listed = matches!(self, Self::Listed(list) if has_room(list, count as usize))
            && ids.statistics().n_run_containers == 0;
        if is_listed {
            self.insert(&ids.iter().map(|low| id_in(shard, low)).collect::<Short<_>>());
        } else if count > 0 {
            let shards = self.shards();
            shards.bytes += bytes;
            memory::counting(&mut shards.bytes, || shards.pieces.insert(shard, ids));
        }
        Ok(count)
    }

    /// Gives up the list, if it is one.
    fn shards(&mut self) -> &mut Shards {
        if let Self::Listed(ids) = self {
            let mut shards = Shards::default();
            shards.insert(ids);
            *self = Self::Sharded(shards);
        }
        let Self::Sharded(shards) = self else { unreachable!() };
        shards
    }
}

impl Shards {
    fn insert(&mut self, ids: &[u64]) -> usize {
        let runs = ids.chunk_by(|&left, &right| shard_of(left) == shard_of(right));
        let insert_run = |run: &[u64]| {
            let piece = self.pieces.entry(shard_of(run[0])).or_default();
            run.iter().filter(|&&id| piece.insert(id as u32)).count()
        };
        memory::counting(&mut self.bytes, || runs.map(insert_run).sum())
    }

    fn remove(&mut self, ids: &[u64]) -> usize {
        let remove = |&&id: &&u64| {
            let Some(piece) = self.pieces.get_mut(&shard_of(id)) else { return false };
            let removed = piece.remove(id as u32);
            if piece.is_empty() {
                self.pieces.remove(&shard_of(id));
            }
            removed
        };
        memory::counting(&mut self.bytes, || ids.iter().filter(remove).count())
    }
}

impl Clone for Shards {
    fn clone(&self) -> Self {
        let mut bytes = 0;
        Self { pieces: memory::counting(&mut bytes, || self.pieces.clone()), bytes }
    }
}

impl Stored for Bitmap {
    const VERSION: u16 = 1;

    fn encode(&self, out: &mut impl Writer) {
        let pieces = || Operand::Compressed(self).pieces(0);
        out.unsigned(pieces().count() as u64);
        let mut portable = Vec::with_capacity(64);
        for (shard, piece) in pieces() {
            portable.clear();
            convert::write_portable(&convert::to_sparse(shard, piece), &mut portable);
            out.unsigned(shard);
            out.bytes(&portable);
        }
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let (mut bitmap, mut previous) = (Self::default(), None);
        for _ in 0..input.unsigned()? {
            let (shard, portable) = (input.unsigned()?, input.bytes()?);
            require_next_shard(shard, previous.replace(shard))?;
            bitmap.push_with(shard, || read_sparse(shard, &portable))?;
        }
        Ok(bitmap)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Listed(ids) => footprint(ids),
            Self::Sharded(shards) => shards.bytes,
        }
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        if let Self::Listed(ids) = self {
            defragmenter.relocate(ids);
        }
    }
}
