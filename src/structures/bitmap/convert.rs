//! From one form of a piece to the other.

use super::set::has_runs;
use super::{CONTAINER_BYTES, Piece, SHARD_BYTES, dense, shard_start};
use arrayvec::ArrayVec;
use base::simd;
use roaring::RoaringBitmap;
use std::borrow::Cow;

/// Above this many ids, the portable format writes a container as plain bits.
const MOST_IDS_IN_A_LIST: usize = 4096;

const CONTAINERS: usize = SHARD_BYTES / CONTAINER_BYTES;

/// The size of a container of so many ids, without runs.
pub fn container_bytes(ids: usize) -> usize {
    CONTAINER_BYTES.min(2 * ids)
}

pub fn write_portable(shard: u64, piece: Piece, out: &mut Vec<u8>) {
    match piece {
        Piece::Dense(bytes, _) => write_dense(shard, bytes, out),
        _ => write_sparse(&to_sparse(shard, piece), out),
    }
}

pub fn write_sparse(ids: &RoaringBitmap, out: &mut Vec<u8>) {
    ids.serialize_into(out).expect("a vector takes any bytes");
}

/// A cookie and a count; then for each container its key and size; its offset; and its ids.
fn write_dense(shard: u64, bytes: &[u8], out: &mut Vec<u8>) {
    let containers: ArrayVec<_, CONTAINERS> = (shard_start(shard) >> 16..)
        .zip(bytes.chunks(CONTAINER_BYTES))
        .map(|(key, bits)| (key, bits, simd::count_ones(bits) as usize))
        .filter(|&(.., count)| count > 0)
        .collect();
    let mut header =
        ArrayVec::<u32, { 2 + 2 * CONTAINERS }>::from_iter([12346, containers.len() as u32]);
    header.extend(containers.iter().map(|&(key, _, count)| key | (count as u32 - 1) << 16));
    let mut offset = 8 + 8 * containers.len();
    for (.., count) in &containers {
        header.push(offset as u32);
        offset += container_bytes(*count);
    }
    out.reserve(offset);
    out.extend_from_slice(bytemuck::cast_slice(&header));

    let (mut reversed, mut list) = ([0; CONTAINER_BYTES], [0; MOST_IDS_IN_A_LIST + simd::AT_ONCE]);
    for (_, bits, count) in containers {
        dense::reverse_each_byte(bits, &mut reversed);
        reversed[bits.len()..].fill(0);
        if count > MOST_IDS_IN_A_LIST {
            out.extend_from_slice(&reversed);
        } else {
            simd::positions_of_ones(&reversed.as_chunks().0[..bits.len().div_ceil(8)], &mut list);
            out.extend_from_slice(bytemuck::cast_slice(&list[..count]));
        }
    }
}

pub fn to_sparse(shard: u64, piece: Piece<'_>) -> Cow<'_, RoaringBitmap> {
    match piece {
        Piece::Sparse(ids) => Cow::Borrowed(ids),
        Piece::Listed(ids) => Cow::Owned(ids.iter().map(|&id| id as u32).collect()),
        // The crate counts bits without vectors, but takes the portable format's word for their number.
        Piece::Dense(bytes, _) => {
            let mut portable = Vec::new();
            write_dense(shard, bytes, &mut portable);
            let ids = RoaringBitmap::deserialize_unchecked_from(&portable[..]);
            Cow::Owned(ids.expect("this is a whole bitmap"))
        }
    }
}

/// Each container in its smallest form, whatever form it had: operands may have different ones on
/// a replica.
pub fn to_smallest(shard: u64, piece: Piece) -> RoaringBitmap {
    let mut ids = to_sparse(shard, piece).into_owned();
    let could_be_a_list = |container: u32| {
        let first = shard_start(shard) + (container << 16);
        (1..=MOST_IDS_IN_A_LIST as u64).contains(&ids.range_cardinality(first..=first + 0xffff))
    };
    // The crate leaves runs that are exactly as large as a list.
    if has_runs(&ids) && (0..CONTAINERS as u32).any(could_be_a_list) {
        ids.remove_run_compression();
    }
    if piece.may_have_runs() {
        ids.optimize();
    }
    ids
}

/// The piece's plain bits, which are made in `scratch` unless it has them already.
pub fn to_dense<'a>(piece: Piece<'a>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    match piece {
        Piece::Dense(bytes, _) => bytes,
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
    if !has_runs(ids) {
        write_sparse(ids, &mut portable);
    } else {
        let mut ids = ids.clone();
        ids.remove_run_compression();
        write_sparse(&ids, &mut portable);
    }
    let word = |bytes: &[u8]| usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
    let containers = word(&portable[4..]);
    let mut contents = &portable[8 + 8 * containers..];

    bits.clear();
    for description in portable[8..].chunks(4).take(containers) {
        let (start, len) =
            (word(description) * CONTAINER_BYTES % SHARD_BYTES, word(&description[2..]) + 1);
        bits.resize(start + CONTAINER_BYTES, 0);
        let content;
        (content, contents) = contents.split_at(container_bytes(len));
        if len > MOST_IDS_IN_A_LIST {
            dense::reverse_each_byte(content, &mut bits[start..]);
        } else {
            content
                .chunks_exact(2)
                .map(word)
                .for_each(|id| bits[start + id / 8] |= 0x80 >> (id % 8));
        }
    }
}
