//! From one form of a piece to the other.

use super::set::has_runs;
use super::{CONTAINER_BYTES, Piece, SHARD_BYTES, dense, shard_start};
use crate::structures::simd;
use roaring::RoaringBitmap;
use std::borrow::Cow;
use std::io::{self, Read};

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
            let (mut ids, keys) = (RoaringBitmap::new(), shard_start(shard) >> 16..);
            keys.zip(bytes.chunks(CONTAINER_BYTES))
                .for_each(|(key, bits)| ids |= container(key, bits));
            Cow::Owned(ids)
        }
    }
}

/// Plain bits in Roaring's order, and then zeros.
struct Reversed<'a>(&'a [u8]);

impl Read for Reversed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (bits, beyond) = buffer.split_at_mut(buffer.len().min(self.0.len()));
        dense::reverse_each_byte(self.0.split_off(..bits.len()).unwrap_or_default(), bits);
        beyond.fill(0);
        Ok(buffer.len())
    }
}

/// The crate counts bits without vectors, but takes the portable format's word for their number.
fn container(key: u32, bits: &[u8]) -> RoaringBitmap {
    let count = simd::count_ones(bits) as usize;
    let read = |content: &mut dyn Read| {
        let (cookie, containers, description, offset) =
            (12346, 1, key | (count as u32 - 1) << 16, 16);
        let header = [cookie, containers, description, offset].map(u32::to_le_bytes);
        RoaringBitmap::deserialize_unchecked_from(header.as_flattened().chain(content))
            .expect("this is a whole bitmap")
    };
    match count {
        0 => RoaringBitmap::new(),
        1..=MOST_IDS_IN_A_LIST => {
            let (mut reversed, mut list) = ([0; CONTAINER_BYTES], vec![0; count + simd::AT_ONCE]);
            dense::reverse_each_byte(bits, &mut reversed);
            simd::positions_of_ones(&reversed.as_chunks().0[..bits.len().div_ceil(8)], &mut list);
            read(&mut bytemuck::cast_slice::<_, u8>(&list))
        }
        _ => read(&mut Reversed(bits)),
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
    if !has_runs(ids) {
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
            dense::reverse_each_byte(content, &mut bits[start..]);
        } else {
            (content, contents) = contents.split_at(2 * len);
            content
                .chunks_exact(2)
                .map(word)
                .for_each(|id| bits[start + id / 8] |= 0x80 >> (id % 8));
        }
    }
}
