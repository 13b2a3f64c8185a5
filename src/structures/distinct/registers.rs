//! UltraLogLog's registers. The low bits of a hash choose one; its rank is 1 plus the number of
//! trailing zeros of the rest.
//!
//! ```text
//! register   | 6 bits: the highest rank seen | rank - 1 was seen | rank - 2 was seen |
//! ```
//!
//! The last two bits are the history. Without it, these are HyperLogLog's registers.

use super::estimate::Histogram;
use crate::structures::simd;
use fearless_simd::dispatch;

const HISTORY: u8 = 0b11;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub(super) bytes: Vec<u8>,
    /// The bits of a register that are in use.
    mask: u8,
}

/// A register's value before and after.
pub type Change = (u8, u8);

/// The register that has seen what either has.
#[inline(always)]
fn unite(a: u8, b: u8) -> u8 {
    let (high, low) = (a.max(b), a.min(b));
    let history = match (high >> 2) - (low >> 2) {
        0 => low & HISTORY,
        1 => 2 | (low & HISTORY) >> 1,
        2 => 1,
        _ => 0,
    };
    if low == 0 { high } else { high | history }
}

impl Registers {
    pub fn from_bytes(bytes: Vec<u8>, has_history: bool) -> Self {
        Self { bytes, mask: if has_history { u8::MAX } else { !HISTORY } }
    }

    pub fn from_hashes(precision: u8, hashes: impl Iterator<Item = u64>) -> Self {
        let mut registers = Self::from_bytes(vec![0; 1 << precision], true);
        registers.extend(hashes);
        registers
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn precision(&self) -> u8 {
        self.bytes.len().trailing_zeros() as u8
    }

    pub fn has_history(&self) -> bool {
        self.mask == u8::MAX
    }

    pub fn forget_history(&mut self) {
        self.mask = !HISTORY;
        self.bytes.iter_mut().for_each(|register| *register &= !HISTORY);
    }

    pub fn histogram(&self) -> Histogram {
        Histogram::of(self)
    }

    #[inline(always)]
    pub fn add(&mut self, hash: u64) -> Option<Change> {
        let (precision, index) = (self.precision(), hash as usize & (self.bytes.len() - 1));
        let rank = (hash >> precision | 1 << (64 - precision)).trailing_zeros() as u8 + 1;
        let before = self.bytes[index];
        if rank + 2 < before >> 2 {
            return None;
        }
        let after = unite(before, rank << 2) & self.mask;
        (after != before).then(|| {
            self.bytes[index] = after;
            (before, after)
        })
    }

    pub fn extend(&mut self, hashes: impl Iterator<Item = u64>) {
        for hash in hashes {
            self.add(hash);
        }
    }

    /// Takes in registers of the same precision. History survives only if both have it.
    pub fn absorb(&mut self, other: &Self) {
        self.mask &= other.mask;
        let (mask, pairs) = (self.mask, self.bytes.iter_mut().zip(&other.bytes));
        dispatch!(simd::level(), _simd => {
            for (mine, &theirs) in pairs {
                *mine = unite(*mine, theirs) & mask;
            }
        });
    }

    /// What the same items would have made at a precision no higher than this.
    pub fn folded(&self, precision: u8) -> Self {
        let dropped = self.precision() - precision;
        let (first, others) = self.bytes.split_at(1 << precision);
        let mut bytes: Vec<_> = first
            .iter()
            .map(|&register| if register == 0 { 0 } else { register + (dropped << 2) })
            .collect();
        // The dropped index bits now lead the rest of the hash, and decide the rank unless zero.
        for (part, dropped_bits) in others.chunks(bytes.len()).zip(1_u32..) {
            let seen = (dropped_bits.trailing_zeros() as u8 + 1) << 2;
            for (folded, &register) in bytes.iter_mut().zip(part) {
                *folded = unite(*folded, if register == 0 { 0 } else { seen }) & self.mask;
            }
        }
        Self { bytes, mask: self.mask }
    }
}
