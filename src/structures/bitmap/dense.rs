//! Vector loops over plain bits.

use super::Op;
use crate::structures::simd;
use fearless_simd::dispatch;

/// Every operation is `(a & b & both) ^ (a & left) ^ (b & right)`, so one loop serves all four.
#[derive(Clone, Copy)]
struct Masks {
    both: u64,
    left: u64,
    right: u64,
}

impl Masks {
    fn of(op: Op) -> Self {
        let mask = |set: bool| u64::from(set).wrapping_neg();
        Self { both: mask(op != Op::Xor), left: mask(op != Op::And), right: mask(op.adds_ids()) }
    }

    #[inline(always)]
    fn apply(self, a: u64, b: u64) -> u64 {
        (a & b & self.both) ^ (a & self.left) ^ (b & self.right)
    }
}

/// The number of bits in `a op b`. The shorter goes on in zeros.
pub fn count(op: Op, a: &[u8], b: &[u8]) -> u64 {
    let (masks, common) = (Masks::of(op), a.len().min(b.len()));
    let ((a_words, a_tail), (b_words, b_tail)) = (a[..common].as_chunks(), b[..common].as_chunks());
    let ones = move |a: u64, b: u64| u64::from(masks.apply(a, b).count_ones());
    let in_words: u64 = dispatch!(simd::level(), _simd => a_words.iter().zip(b_words).map(|(&a, &b)| ones(u64::from_ne_bytes(a), u64::from_ne_bytes(b))).sum());
    let in_tail: u64 = a_tail.iter().zip(b_tail).map(|(&a, &b)| ones(a.into(), b.into())).sum();
    let beyond =
        |bytes: &[u8], mask: u64| if mask == 0 { 0 } else { simd::count_ones(&bytes[common..]) };
    in_words + in_tail + beyond(a, masks.left) + beyond(b, masks.right)
}

/// Makes `a` into `a op b`.
pub fn combine(op: Op, a: &mut Vec<u8>, b: &[u8]) {
    let (masks, common) = (Masks::of(op), a.len().min(b.len()));
    let pairs = a.iter_mut().zip(b);
    dispatch!(simd::level(), _simd => {
        let masks = { masks };
        pairs.for_each(|(a, &b)| *a = masks.apply((*a).into(), b.into()) as u8);
    });
    if op == Op::And {
        a.truncate(common);
    } else if op.adds_ids() {
        a.extend_from_slice(&b[common..]);
    }
}

/// Turns `GETBIT` order into Roaring's, or back.
pub fn reverse_each_byte(bytes: &mut [u8]) {
    dispatch!(simd::level(), _simd => bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits()));
}
