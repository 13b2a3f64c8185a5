//! From one form of a piece to the other.

use super::{Piece, SHARD_BYTES, dense, shard_start};
use roaring::RoaringBitmap;
use std::borrow::Cow;

const CONTAINER_BYTES: usize = 8192;

/// Above this many ids, the portable format writes a container as plain bits.
const MOST_IDS_IN_A_LIST: usize = 4096;

pub fn write_portable(ids: &RoaringBitmap, out: &mut Vec<u8>) {
    ids.serialize_into(out).expect("a vector takes any bytes");
}

pub fn to_sparse(shard: u64, piece: Piece<'_>) -> Cow<'_, RoaringBitmap> {
    match piece {
        Piece::Sparse(ids) => Cow::Borrowed(ids),
        Piece::Listed(ids) => Cow::Owned(ids.iter().map(|&id| id as u32).collect()),
        Piece::Dense(bytes) => {
            let mut reversed = bytes.to_vec();
            dense::reverse_each_byte(&mut reversed);
            Cow::Owned(RoaringBitmap::from_lsb0_bytes(shard_start(shard), &reversed))
        }
    }
}

/// The piece's plain bits, which are made in `scratch` unless it has them already.
pub fn to_dense<'a>(piece: Piece<'a>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    match piece {
        Piece::Dense(bytes) => bytes,
        _ => {
            expand(&to_sparse(0, piece), scratch);
            scratch
        }
    }
}

/// Goes by way of the portable format: it is the crate's only way to a container's bits other
/// than one id at a time.
pub fn expand(ids: &RoaringBitmap, bits: &mut Vec<u8>) {
    let mut portable = Vec::with_capacity(ids.serialized_size());
    if ids.statistics().n_run_containers == 0 {
        write_portable(ids, &mut portable);
    } else {
        let mut ids = ids.clone();
        ids.remove_run_compression();
        write_portable(&ids, &mut portable);
    }
    let word = |bytes: &[u8]| usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
    // A cookie and a count, then for each container its key and size, then for each its offset.
    let containers = word(&portable[4..]);
    let mut contents = &portable[8 + 8 * containers..];

    bits.clear();
    for description in portable[8..].chunks(4).take(containers) {
        let (start, len) =
            (word(description) * CONTAINER_BYTES % SHARD_BYTES, word(&description[2..]) + 1);
        bits.resize(start + CONTAINER_BYTES, 0);
        let content;
        if len > MOST_IDS_IN_A_LIST {
            (content, contents) = contents.split_at(CONTAINER_BYTES);
            bits[start..].copy_from_slice(content);
            dense::reverse_each_byte(&mut bits[start..]);
        } else {
            (content, contents) = contents.split_at(2 * len);
            content
                .chunks_exact(2)
                .map(word)
                .for_each(|id| bits[start + id / 8] |= 0x80 >> (id % 8));
        }
    }
}
