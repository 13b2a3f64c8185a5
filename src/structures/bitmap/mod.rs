//! Sets of 64-bit ids: compressed ones (Roaring: Chambi, Lemire, Kaser and Godin, 2016), stock
//! string bitmaps, and expressions over any mix of them.
//!
//! Ids are cut into shards of 2^20. A set's part in one shard is a piece: up to 128 KiB of plain
//! bits, a Roaring bitmap of the ids' low 32 bits, or a short list. Operations go shard by shard,
//! so that they work in the CPU's cache, and can pause.

mod convert;
mod dense;
mod expression;
mod format;
mod held;
mod operand;
mod packed;
mod portable;
mod set;
mod shards;
#[cfg(test)]
mod tests;

pub use expression::{Expression, Op, retained};
pub use operand::{Operand, Piece};
pub use packed::{Set, pack};
pub use portable::{Format, FormatError};
pub use set::Bitmap;

use base::stored::{DecodeError, require};
use roaring::RoaringBitmap;

const SHARD_BITS: u32 = 20;
const SHARD_BYTES: usize = 1 << (SHARD_BITS - 3);
/// Roaring cuts a set into containers of 2^16 ids.
const CONTAINER_BYTES: usize = 8192;

fn shard_of(id: u64) -> u64 {
    id >> SHARD_BITS
}

/// The high 32 bits of a shard's ids.
fn half_of(shard: u64) -> u32 {
    (shard >> (32 - SHARD_BITS)) as u32
}

/// The id in `shard` that has these low 32 bits.
fn id_in(shard: u64, low: u32) -> u64 {
    shard << SHARD_BITS | u64::from(low)
}

/// The low 32 bits of a shard's first id.
fn shard_start(shard: u64) -> u32 {
    (shard << SHARD_BITS) as u32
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
