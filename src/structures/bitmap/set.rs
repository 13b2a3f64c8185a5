//! The stored set. A few ids are a plain list, as a Roaring bitmap starts at some 200 bytes for each
//! shard. Which form a set has shows in nothing that is saved or answered.

use super::held::Held;
use super::shards::Shards;
use super::{Piece, convert, id_in, shard_of};
use base::batch::Short;
use base::memory::{self, Budget, OutOfMemory, roomy_capacity};
use base::stored::Stored;
use roaring::RoaringBitmap;

pub const MOST_LISTED: usize = 2048;

/// So many listed ids cost about what one shard does.
const LISTED_PER_SHARD: u64 = 128;

/// Whether so many ids from `first` to `last` suit a list. It decides how a set is saved, and so
/// its digest.
#[inline]
pub fn suit_a_list(count: u64, first: u64, last: u64) -> bool {
    count <= (LISTED_PER_SHARD * (1 + shard_of(last) - shard_of(first))).min(MOST_LISTED as u64)
}

#[inline]
fn is_short(ids: &[u64]) -> bool {
    ids.first()
        .zip(ids.last())
        .is_none_or(|(&first, &last)| suit_a_list(ids.len() as u64, first, last))
}

pub fn has_runs(ids: &RoaringBitmap) -> bool {
    ids.statistics().n_run_containers > 0
}

/// More ids are quicker to merge into a list.
const PLACED_ONE_BY_ONE: usize = 64;

/// Growth is put to the budget in steps of this much, as asking takes time.
const BUDGET_STEP: usize = 2 << 20;

#[derive(Debug, Clone)]
pub enum Bitmap {
    /// Ascending, and few enough to [`suit_a_list`].
    Listed(Short<u64, 3>),
    Sharded(Shards),
}

impl Default for Bitmap {
    fn default() -> Self {
        Self::Listed(Short::new())
    }
}

impl Bitmap {
    pub(super) fn of_ascending(ids: &[u64]) -> Self {
        let mut bitmap = Self::Listed(Short::from_slice(ids));
        bitmap.tidy();
        bitmap
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Listed(ids) => ids.is_empty(),
            Self::Sharded(shards) => shards.is_empty(),
        }
    }

    /// Asks the budget for the most that inserting these ids could take.
    pub fn reserve(&self, ids: &[u64], budget: &dyn Budget) -> Result<(), OutOfMemory> {
        const NEW_CONTAINER_BYTES: usize = 256;
        let containers = ids.chunk_by(|left, right| left >> 16 == right >> 16).count();
        let unlisted = match self {
            Self::Listed(list) if list.len() + ids.len() > MOST_LISTED => list.len(),
            _ => 0,
        };
        budget
            .admit(self.heap_bytes(), 4 * ids.len() + NEW_CONTAINER_BYTES * (containers + unlisted))
    }

    /// Returns how many ids were new. Ascending ids go in fastest.
    pub fn insert(&mut self, ids: &[u64]) -> usize {
        let list = match self {
            Self::Listed(list) if list.len() + ids.len() <= MOST_LISTED => list,
            _ => return self.shards().insert(ids),
        };
        let before = list.len();
        if before + ids.len() > list.capacity() {
            list.reserve_exact(roomy_capacity::<u64>(before + ids.len()) - before);
        }
        if ids.len() <= PLACED_ONE_BY_ONE {
            for &id in ids {
                list.binary_search(&id).map(drop).unwrap_or_else(|place| list.insert(place, id));
            }
        } else {
            list.extend_from_slice(ids);
            list.sort();
            list.dedup();
        }
        let added = list.len() - before;
        self.tidy();
        added
    }

    /// Returns how many ids were there.
    pub fn remove(&mut self, ids: &[u64]) -> usize {
        let list = match self {
            Self::Listed(list) => list,
            Self::Sharded(shards) => return shards.remove(ids),
        };
        let remove = |id: &&u64| list.binary_search(id).map(|place| list.remove(place)).is_ok();
        let removed = ids.iter().filter(remove).count();
        self.tidy();
        removed
    }

    /// Adds the piece of a shard that has none yet, in its smallest form. Returns its number of ids.
    pub fn push(
        &mut self,
        shard: u64,
        piece: Piece,
        budget: &dyn Budget,
    ) -> Result<u64, OutOfMemory> {
        if let Piece::Listed([]) = piece {
            return Ok(0);
        }
        let before = self.heap_bytes();
        let count = if let Some((bits, count)) = piece.incompressible() {
            let held = Held::Dense(bits.into(), count as u32);
            self.shards().push(shard, held, memory::allocation_size(bits.len()));
            count
        } else {
            self.push_with(shard, || Ok(convert::to_smallest(shard, piece)))?
        };
        if self.heap_bytes() / BUDGET_STEP > before / BUDGET_STEP {
            budget.admit(self.heap_bytes(), BUDGET_STEP)?;
        }
        Ok(count)
    }

    pub(super) fn push_with<E>(
        &mut self,
        shard: u64,
        make: impl FnOnce() -> Result<RoaringBitmap, E>,
    ) -> Result<u64, E> {
        let mut bytes = 0;
        let ids = memory::counting(&mut bytes, make)?;
        let count = ids.len();
        // A list would forget the runs, and so be saved differently.
        if matches!(self, Self::Listed(_)) && count <= LISTED_PER_SHARD && !has_runs(&ids) {
            self.insert(&ids.iter().map(|low| id_in(shard, low)).collect::<Short<_>>());
        } else if count > 0 {
            self.shards().push(shard, Held::Sparse(ids), bytes);
        }
        Ok(count)
    }

    /// Gives up a list that has become too long, and the spare room of another.
    #[inline]
    fn tidy(&mut self) {
        match self {
            Self::Listed(list) if !is_short(list) => _ = self.shards(),
            Self::Listed(list) if 3 * list.len() < 2 * list.capacity() => list.shrink_to_fit(),
            _ => (),
        }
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
