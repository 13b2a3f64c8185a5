//! Reading any set, whatever its form, a piece at a time.

use super::set::has_runs;
use super::{Bitmap, CONTAINER_BYTES, SHARD_BITS, SHARD_BYTES, id_in, shard_of};
use base::simd;
use base::stored::Stored;
use bitvec::prelude::{BitSlice, Msb0};
use roaring::RoaringBitmap;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// In `GETBIT` order. It may stop short of the shard's end. With its count, if that is known.
    Dense(&'a [u8], Option<u32>),
    Sparse(&'a RoaringBitmap),
    /// Ascending.
    Listed(&'a [u64]),
}

#[inline(always)]
fn has_bit(bytes: &[u8], position: u64) -> bool {
    bytes.get((position / 8) as usize).is_some_and(|byte| byte & (0x80 >> (position % 8)) != 0)
}

impl<'a> Piece<'a> {
    pub(super) fn dense(bytes: &'a [u8]) -> Self {
        Self::Dense(bytes, None)
    }

    pub(super) fn count(self) -> u64 {
        match self {
            Self::Dense(bytes, count) => count.map_or_else(|| simd::count_ones(bytes), u64::from),
            Self::Sparse(ids) => ids.len(),
            Self::Listed(ids) => ids.len() as u64,
        }
    }

    /// The id must lie in the piece's shard.
    #[inline]
    pub(super) fn contains(self, id: u64) -> bool {
        match self {
            Self::Dense(bytes, _) => has_bit(bytes, id % (1 << SHARD_BITS)),
            Self::Sparse(ids) => ids.contains(id as u32),
            Self::Listed(ids) => ids.binary_search(&id).is_ok(),
        }
    }

    /// Its plain bits up to the last id, and their count, if no part would be smaller compressed.
    pub(super) fn incompressible(self) -> Option<(&'a [u8], u64)> {
        let Self::Dense(bytes, _) = self else { return None };
        let mut count = 0;
        for container in bytes.chunks(CONTAINER_BYTES) {
            // A listed id takes 2 bytes.
            count += Some(simd::count_ones(container))
                .filter(|&ids| 2 * ids > container.len() as u64)?;
        }
        let bits = &bytes[..=bytes.iter().rposition(|&byte| byte != 0)?];
        (bytes.len() >= CONTAINER_BYTES && !self.may_have_runs()).then_some((bits, count))
    }

    /// False if no container of it would be smaller as runs, which the crate is slow to find out.
    pub(super) fn may_have_runs(self) -> bool {
        let Self::Dense(bytes, _) = self else { return true };
        bytes.chunks(CONTAINER_BYTES).any(|container| {
            // Runs that start within a byte are enough to tell. Each takes 4 bytes.
            let mut runs = 0;
            container.chunks(CONTAINER_BYTES / 4).all(|part| {
                runs += simd::count_ones_of(part, part, |byte, _| byte & !(byte >> 1) & 0x7f);
                4 * runs <= CONTAINER_BYTES as u64
            })
        })
    }
}

/// Any set, borrowed.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    String(&'a [u8]),
    Compressed(&'a Bitmap),
}

impl<'a> Operand<'a> {
    pub const EMPTY: Self = Self::String(&[]);

    /// The pieces from shard `first` on, in order.
    pub(super) fn pieces(self, first: u64) -> Box<dyn Iterator<Item = (u64, Piece<'a>)> + 'a> {
        match self {
            Self::String(bytes) => Box::new(
                (0..).zip(bytes.chunks(SHARD_BYTES).map(Piece::dense)).skip(first as usize),
            ),
            Self::Compressed(Bitmap::Listed(ids)) => {
                let rest = &ids[ids.partition_point(|&id| shard_of(id) < first)..];
                let pieces = rest.chunk_by(|&left, &right| shard_of(left) == shard_of(right));
                Box::new(pieces.map(|ids| (shard_of(ids[0]), Piece::Listed(ids))))
            }
            Self::Compressed(Bitmap::Sharded(shards)) => Box::new(shards.pieces_from(first)),
        }
    }

    #[inline]
    pub(super) fn piece(self, shard: u64) -> Option<Piece<'a>> {
        match self {
            Self::Compressed(Bitmap::Sharded(shards)) => shards.piece(shard),
            Self::Compressed(Bitmap::Listed(ids)) => {
                let rest = &ids[ids.partition_point(|&id| shard_of(id) < shard)..];
                let len = rest.partition_point(|&id| shard_of(id) == shard);
                (len > 0).then(|| Piece::Listed(&rest[..len]))
            }
            Self::String(bytes) => bytes.chunks(SHARD_BYTES).nth(shard as usize).map(Piece::dense),
        }
    }

    #[inline]
    pub fn contains(self, id: u64) -> bool {
        match self {
            Self::String(bytes) => has_bit(bytes, id),
            Self::Compressed(Bitmap::Listed(ids)) => ids.binary_search(&id).is_ok(),
            Self::Compressed(Bitmap::Sharded(shards)) => {
                shards.piece(shard_of(id)).is_some_and(|piece| piece.contains(id))
            }
        }
    }

    /// Up to `most` ids from `first` on, ascending.
    pub fn page(self, first: u64, most: usize) -> Vec<u64> {
        let mut page = Vec::with_capacity(most.min(1024));
        for (shard, piece) in self.pieces(shard_of(first)) {
            let (first, room) = (first.max(shard << SHARD_BITS), most - page.len());
            match piece {
                Piece::Dense(bytes, _) => {
                    let bits = BitSlice::<u8, Msb0>::from_slice(bytes)
                        .get((first - (shard << SHARD_BITS)) as usize..);
                    let offsets = bits.unwrap_or_default().iter_ones().take(room);
                    page.extend(offsets.map(|offset| first + offset as u64));
                }
                Piece::Listed(ids) => page.extend(ids.iter().filter(|&&id| id >= first).take(room)),
                // The crate's `next_many` skips a run of 2^16 ids.
                Piece::Sparse(ids) if has_runs(ids) => {
                    page.extend(ids.range(first as u32..).take(room).map(|low| id_in(shard, low)));
                }
                Piece::Sparse(ids) => {
                    let (mut ids, mut buffer) = (ids.range(first as u32..), [0; 256]);
                    while let some @ [_, ..] =
                        ids.next_many(&mut buffer[..256.min(most - page.len())])
                    {
                        page.extend(some.iter().map(|&low| id_in(shard, low)));
                    }
                }
            }
            if page.len() == most {
                break;
            }
        }
        page
    }

    pub fn count(self) -> u64 {
        self.pieces(0).map(|(_, piece)| piece.count()).sum()
    }

    /// About how many bytes reading it touches.
    pub fn bytes(self) -> usize {
        match self {
            Self::String(bytes) => bytes.len(),
            // A listed id may have a shard to itself.
            Self::Compressed(Bitmap::Listed(ids)) => 40 * ids.len(),
            Self::Compressed(bitmap) => bitmap.heap_bytes(),
        }
    }
}
