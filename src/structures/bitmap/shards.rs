//! The pieces of a large set, by shard.
//!
//! Those of ids that share their high half are in one list, so most sets have just one. Where its
//! shards follow each other, as they do unless ids are very sparse, a piece is found without a search.

use super::held::Held;
use super::{Piece, half_of, shard_of};
use base::memory::{self, roomy_capacity};
use roaring::RoaringBitmap;
use std::collections::{BTreeMap, VecDeque};

/// Ascending, and not empty. Nor is any piece.
type Half = VecDeque<(u64, Held)>;

#[derive(Debug, Default)]
pub struct Shards {
    halves: BTreeMap<u32, Half>,
    pub(super) bytes: usize,
}

/// As a binary search.
#[inline]
fn position(half: &Half, shard: u64) -> Result<usize, usize> {
    let guess = half.front().map_or(0, |(first, _)| shard.wrapping_sub(*first) as usize);
    match half.get(guess) {
        Some((found, _)) if *found == shard => Ok(guess),
        _ => half.binary_search_by_key(&shard, |(found, _)| *found),
    }
}

fn add_piece(halves: &mut BTreeMap<u32, Half>, shard: u64, piece: Held) {
    let half = halves.entry(half_of(shard)).or_default();
    half.reserve_exact(roomy_capacity::<(u64, Held)>(half.len() + 1) - half.len());
    half.insert(half.partition_point(|(earlier, _)| *earlier < shard), (shard, piece));
}

impl Shards {
    pub fn is_empty(&self) -> bool {
        self.halves.is_empty()
    }

    #[inline]
    pub fn piece(&self, shard: u64) -> Option<Piece<'_>> {
        let half = self.halves.get(&half_of(shard))?;
        Some(half[position(half, shard).ok()?].1.piece())
    }

    pub fn pieces_from(&self, first: u64) -> impl Iterator<Item = (u64, Piece<'_>)> {
        let halves = self.halves.range(half_of(first)..);
        halves.flat_map(move |(_, half)| {
            half.range(half.partition_point(|(shard, _)| *shard < first)..)
                .map(|(shard, held)| (*shard, held.piece()))
        })
    }

    /// Gives a shard that has none its piece, which holds `bytes` and is not empty.
    pub fn push(&mut self, shard: u64, piece: Held, bytes: usize) {
        self.bytes += bytes;
        memory::counting(&mut self.bytes, || add_piece(&mut self.halves, shard, piece));
    }

    /// Returns how many ids were new.
    pub fn insert(&mut self, ids: &[u64]) -> usize {
        let insert = |&&id: &&u64| {
            let shard = shard_of(id);
            if let Some(half) = self.halves.get_mut(&half_of(shard))
                && let Ok(place) = position(half, shard)
            {
                return half[place].1.ids_mut(shard).insert(id as u32);
            }
            // A copy has no room to spare, which matters where each id has a shard to itself.
            add_piece(
                &mut self.halves,
                shard,
                Held::Sparse(RoaringBitmap::from([id as u32]).clone()),
            );
            true
        };
        memory::counting(&mut self.bytes, || ids.iter().filter(insert).count())
    }

    /// Returns how many ids were there.
    pub fn remove(&mut self, ids: &[u64]) -> usize {
        let remove = |&&id: &&u64| {
            let (shard, high) = (shard_of(id), half_of(shard_of(id)));
            let Some(half) = self.halves.get_mut(&high) else { return false };
            let Ok(place) = position(half, shard) else { return false };
            let ids = half[place].1.ids_mut(shard);
            let removed = ids.remove(id as u32);
            if ids.is_empty() {
                half.remove(place);
                if half.len() < half.capacity() / 2 {
                    half.shrink_to(roomy_capacity::<(u64, Held)>(half.len()));
                }
                if half.is_empty() {
                    self.halves.remove(&high);
                }
            }
            removed
        };
        memory::counting(&mut self.bytes, || ids.iter().filter(remove).count())
    }
}

impl Clone for Shards {
    fn clone(&self) -> Self {
        let mut bytes = 0;
        Self { halves: memory::counting(&mut bytes, || self.halves.clone()), bytes }
    }
}
