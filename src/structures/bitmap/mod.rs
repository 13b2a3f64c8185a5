//! Sets of 64-bit ids: compressed ones (Roaring: Chambi, Lemire, Kaser and Godin, 2016), stock
//! string bitmaps, and expressions over any mix of them.
//!
//! Ids are cut into shards of 2^20. A set's part in one shard is a piece: 128 KiB of a string at
//! most, or a Roaring bitmap of the ids' low 32 bits. Operations go shard by shard, so that they
//! work in the CPU's cache, and can pause.

mod convert;
mod dense;
mod expression;
mod packed;
mod portable;
#[cfg(test)]
mod tests;

pub use expression::{Expression, Op, retained};
pub use packed::{Packed, pack, packed_bound};
pub use portable::{Format, FormatError};

use super::memory::{self, Budget, OutOfMemory};
use super::simd;
use super::stored::{DecodeError, Reader, Stored, Writer, require};
use bitvec::prelude::{BitSlice, Msb0};
use roaring::RoaringBitmap;
use std::collections::BTreeMap;

const SHARD_BITS: u32 = 20;
const SHARD_BYTES: usize = 1 << (SHARD_BITS - 3);

/// The low 32 bits of a shard's first id.
fn shard_start(shard: u64) -> u32 {
    (shard << SHARD_BITS) as u32
}

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// In `GETBIT` order. It may stop short of the shard's end.
    Dense(&'a [u8]),
    Sparse(&'a RoaringBitmap),
}

impl Piece<'_> {
    fn count(self) -> u64 {
        match self {
            Self::Dense(bytes) => simd::count_ones(bytes),
            Self::Sparse(ids) => ids.len(),
        }
    }
}

/// Any set, borrowed.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    String(&'a [u8]),
    Compressed(&'a Bitmap),
    Packed(&'a Packed<'a>),
}

impl<'a> Operand<'a> {
    pub const EMPTY: Self = Self::String(&[]);

    /// The pieces from shard `first` on, in order.
    fn pieces(self, first: u64) -> Box<dyn Iterator<Item = (u64, Piece<'a>)> + 'a> {
        match self {
            Self::String(bytes) => Box::new(
                (0..).zip(bytes.chunks(SHARD_BYTES).map(Piece::Dense)).skip(first as usize),
            ),
            Self::Compressed(bitmap) => Box::new(
                bitmap.shards.range(first..).map(|(&shard, ids)| (shard, Piece::Sparse(ids))),
            ),
            Self::Packed(packed) => {
                Box::new(packed.pieces().skip_while(move |&(shard, _)| shard < first))
            }
        }
    }

    fn piece(self, shard: u64) -> Option<Piece<'a>> {
        match self {
            Self::String(bytes) => bytes.chunks(SHARD_BYTES).nth(shard as usize).map(Piece::Dense),
            Self::Compressed(bitmap) => bitmap.shards.get(&shard).map(Piece::Sparse),
            Self::Packed(packed) => {
                packed.pieces().find(|&(found, _)| found == shard).map(|(_, piece)| piece)
            }
        }
    }

    pub fn contains(self, id: u64) -> bool {
        self.piece(id >> SHARD_BITS).is_some_and(|piece| match piece {
            Piece::Dense(bytes) => BitSlice::<u8, Msb0>::from_slice(bytes)
                .get(id as usize % (8 * SHARD_BYTES))
                .is_some_and(|bit| *bit),
            Piece::Sparse(ids) => ids.contains(id as u32),
        })
    }

    /// The ids from `first` on, ascending.
    pub fn ids_from(self, first: u64) -> impl Iterator<Item = u64> + 'a {
        self.pieces(first >> SHARD_BITS).flat_map(
            move |(shard, piece)| -> Box<dyn Iterator<Item = u64>> {
                let first = first.max(shard << SHARD_BITS);
                match piece {
                    Piece::Dense(bytes) => {
                        let bits = BitSlice::<u8, Msb0>::from_slice(bytes)
                            .get((first - (shard << SHARD_BITS)) as usize..);
                        Box::new(
                            bits.unwrap_or_default()
                                .iter_ones()
                                .map(move |offset| first + offset as u64),
                        )
                    }
                    Piece::Sparse(ids) => Box::new(
                        ids.range(first as u32..)
                            .map(move |low| first >> 32 << 32 | u64::from(low)),
                    ),
                }
            },
        )
    }

    pub fn count(self) -> u64 {
        self.pieces(0).map(|(_, piece)| piece.count()).sum()
    }

    /// About how many bytes reading it touches.
    pub fn bytes(self) -> usize {
        match self {
            Self::String(bytes) => bytes.len(),
            Self::Compressed(bitmap) => bitmap.bytes,
            Self::Packed(packed) => packed.bytes(),
        }
    }
}

/// A compressed set.
#[derive(Default, Debug)]
pub struct Bitmap {
    /// None is empty.
    shards: BTreeMap<u64, RoaringBitmap>,
    bytes: usize,
}

/// Growth is put to the budget in steps of this much, as asking takes time.
const BUDGET_STEP: usize = 2 << 20;

impl Bitmap {
    pub fn is_empty(&self) -> bool {
        self.shards.is_empty()
    }

    /// Asks the budget for the most that inserting these ascending ids could take.
    pub fn reserve(&self, ids: &[u64], budget: &dyn Budget) -> Result<(), OutOfMemory> {
        const NEW_CONTAINER_BYTES: usize = 256;
        let containers = ids.chunk_by(|left, right| left >> 16 == right >> 16).count();
        budget.admit(self.bytes, 4 * ids.len() + NEW_CONTAINER_BYTES * containers)
    }

    /// Returns how many ids were new. Ascending ids go in fastest.
    pub fn insert(&mut self, ids: &[u64]) -> usize {
        let runs = ids.chunk_by(|left, right| left >> SHARD_BITS == right >> SHARD_BITS);
        let insert_run = |run: &[u64]| {
            let piece = self.shards.entry(run[0] >> SHARD_BITS).or_default();
            run.iter().filter(|&&id| piece.insert(id as u32)).count()
        };
        memory::counting(&mut self.bytes, || runs.map(insert_run).sum())
    }

    /// Returns how many ids were there.
    pub fn remove(&mut self, ids: &[u64]) -> usize {
        let remove = |id: &&u64| {
            let Some(piece) = self.shards.get_mut(&(*id >> SHARD_BITS)) else { return false };
            let removed = piece.remove(**id as u32);
            if piece.is_empty() {
                self.shards.remove(&(*id >> SHARD_BITS));
            }
            removed
        };
        memory::counting(&mut self.bytes, || ids.iter().filter(remove).count())
    }

    /// Adds the piece of a shard that has none yet, in its smallest form. Returns its number of ids.
    pub fn push(
        &mut self,
        shard: u64,
        piece: Piece,
        budget: &dyn Budget,
    ) -> Result<u64, OutOfMemory> {
        let before = self.bytes;
        self.push_with(shard, || {
            let mut ids = convert::to_sparse(shard, piece).into_owned();
            ids.optimize();
            Ok(ids)
        })?;
        if self.bytes / BUDGET_STEP > before / BUDGET_STEP {
            budget.admit(self.bytes, BUDGET_STEP)?;
        }
        Ok(self.shards.get(&shard).map_or(0, RoaringBitmap::len))
    }

    fn push_with<E>(
        &mut self,
        shard: u64,
        make: impl FnOnce() -> Result<RoaringBitmap, E>,
    ) -> Result<(), E> {
        memory::counting(&mut self.bytes, || {
            let ids = make()?;
            if !ids.is_empty() {
                self.shards.insert(shard, ids);
            }
            Ok(())
        })
    }
}

impl PartialEq for Bitmap {
    fn eq(&self, other: &Self) -> bool {
        self.shards == other.shards
    }
}

impl Clone for Bitmap {
    fn clone(&self) -> Self {
        let mut bytes = 0;
        Self { shards: memory::counting(&mut bytes, || self.shards.clone()), bytes }
    }
}

/// Reads a piece in the portable format, all of whose ids must lie in the shard.
fn read_sparse(shard: u64, mut portable: &[u8]) -> Result<RoaringBitmap, DecodeError> {
    let ids = RoaringBitmap::deserialize_from(&mut portable)
        .or(Err(DecodeError::Corrupt("a Roaring bitmap is malformed")))?;
    let in_shard =
        |id: Option<u32>| id.is_some_and(|id| id >> SHARD_BITS == shard_start(shard) >> SHARD_BITS);
    require(
        portable.is_empty() && in_shard(ids.min()) && in_shard(ids.max()),
        "a shard holds the wrong ids",
    )?;
    Ok(ids)
}

fn require_next_shard(shard: u64, previous: Option<u64>) -> Result<(), DecodeError> {
    require(
        shard <= u64::MAX >> SHARD_BITS && previous < Some(shard),
        "the shards are out of order",
    )
}

impl Stored for Bitmap {
    const VERSION: u16 = 1;

    fn encode(&self, out: &mut impl Writer) {
        out.unsigned(self.shards.len() as u64);
        let mut portable = Vec::new();
        for (&shard, ids) in &self.shards {
            portable.clear();
            convert::write_portable(ids, &mut portable);
            out.unsigned(shard);
            out.bytes(&portable);
        }
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let mut bitmap = Self::default();
        for _ in 0..input.unsigned()? {
            let (shard, portable) = (input.unsigned()?, input.bytes()?);
            require_next_shard(shard, bitmap.shards.keys().next_back().copied())?;
            bitmap.push_with(shard, || read_sparse(shard, &portable))?;
        }
        Ok(bitmap)
    }

    fn heap_bytes(&self) -> usize {
        self.bytes
    }
}
