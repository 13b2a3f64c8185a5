//! Vector loops over plain bits.

use super::{Op, SHARD_BYTES};
use base::simd;
use fearless_simd::dispatch;

/// Runs `body` with `join` as the operation on bytes, so that each gets a loop of its own.
macro_rules! with_join {
    ($op:expr, $join:ident => $body:expr) => {
        match $op {
            Op::And => {
                let $join = |a: u8, b: u8| a & b;
                $body
            }
            Op::Or => {
                let $join = |a: u8, b: u8| a | b;
                $body
            }
            Op::Xor => {
                let $join = |a: u8, b: u8| a ^ b;
                $body
            }
            Op::Diff => {
                let $join = |a: u8, b: u8| a & !b;
                $body
            }
        }
    };
}

/// The number of bits in `a op b`. The shorter goes on in zeros.
pub fn count(op: Op, a: &[u8], b: &[u8]) -> u64 {
    let common = a.len().min(b.len());
    let beyond = |bytes: &[u8], counts: bool| {
        if counts && bytes.len() > common { simd::count_ones(&bytes[common..]) } else { 0 }
    };
    with_join!(op, join => simd::count_ones_of(&a[..common], &b[..common], join))
        + beyond(a, op != Op::And)
        + beyond(b, op.adds_ids())
}

/// How many of the ids, which lie in its shard, a piece has.
pub fn count_present(bits: &[u8], ids: &[u32]) -> u64 {
    let byte_of = |id: u32| id as usize / 8 % SHARD_BYTES;
    let has = |id: u32, byte: u8| u32::from(byte) >> (!id % 8) & 1;
    let count: u32 = dispatch!(simd::level(), _ => match bits.first_chunk::<SHARD_BYTES>() {
        Some(whole) => ids.iter().map(|&id| has(id, whole[byte_of(id)])).sum(),
        None => ids.iter().map(|&id| bits.get(byte_of(id)).map_or(0, |&byte| has(id, byte))).sum(),
    });
    count.into()
}

/// Makes `a` into `a op b`.
pub fn combine(op: Op, a: &mut Vec<u8>, b: &[u8]) {
    let common = a.len().min(b.len());
    let pairs = a.iter_mut().zip(b);
    with_join!(op, join => {
        dispatch!(simd::level(), _ => pairs.for_each(|(a, &b)| *a = join(*a, b)))
    });
    if op == Op::And {
        a.truncate(common);
    } else if op.adds_ids() {
        a.extend_from_slice(&b[common..]);
    }
}

/// Makes `out` into `a op b`.
pub fn combine_into(op: Op, a: &[u8], b: &[u8], out: &mut Vec<u8>) {
    let common = a.len().min(b.len());
    out.clear();
    with_join!(op, join => {
        dispatch!(simd::level(), _ => out.extend(a.iter().zip(b).map(|(&a, &b)| join(a, b))))
    });
    out.extend_from_slice(if op == Op::And { &[] } else { &a[common..] });
    out.extend_from_slice(if op.adds_ids() { &b[common..] } else { &[] });
}

/// Turns `GETBIT` order into Roaring's, or back.
pub fn reverse_each_byte(bytes: &[u8], out: &mut [u8]) {
    let pairs = out.iter_mut().zip(bytes);
    dispatch!(simd::level(), _ => pairs.for_each(|(out, byte)| *out = byte.reverse_bits()));
}
