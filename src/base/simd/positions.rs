//! Finding many close matches of a byte, after each of which `memchr` would start afresh; or many
//! set bits.

use super::level;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};

/// The most bytes that [`positions`] takes at once.
pub const WINDOW_BYTES: usize = 512;

/// Positions are noted this many at a time, if need be in vain, so that there is little to branch on.
pub const AT_ONCE: usize = 4;

pub type Positions = [u16; WINDOW_BYTES + AT_ONCE];

/// Where `byte` stands in `window`.
#[inline]
pub fn positions<'a>(byte: u8, window: &[u8], found: &'a mut Positions) -> &'a [u16] {
    let ((blocks, tail), mut len) = (window.as_chunks::<64>(), 0);
    dispatch!(level(), simd => {
        for (index, block) in blocks.iter().enumerate() {
            let matches = u8x64::load_array_ref(simd, block).simd_eq(byte).to_bitmask();
            len += note(matches, 64 * index as u16, &mut found[len..]);
        }
    });
    for offset in memchr::memchr_iter(byte, tail) {
        found[len] = (64 * blocks.len() + offset) as u16;
        len += 1;
    }
    &found[..len]
}

/// Which of up to 2^16 bits are set, lowest of a byte first. `found` must have a place for each,
/// and [`AT_ONCE`] more.
pub fn positions_of_ones(words: &[[u8; 8]], found: &mut [u16]) {
    dispatch!(level(), _ => {
        let mut len = 0;
        for (index, word) in words.iter().enumerate() {
            len += note(u64::from_le_bytes(*word), 64 * index as u16, &mut found[len..]);
        }
    });
}

/// Returns how many there were.
#[inline(always)]
fn note(mut matches: u64, start: u16, found: &mut [u16]) -> usize {
    let count = matches.count_ones() as usize;
    for places in found.as_chunks_mut::<AT_ONCE>().0 {
        for place in places {
            *place = start.wrapping_add(matches.trailing_zeros() as u16);
            matches &= matches.wrapping_sub(1);
        }
        if matches == 0 {
            break;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::assert_levels_agree;

    #[test]
    fn finds_what_memchr_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for (len, kinds) in (0..=WINDOW_BYTES).flat_map(|len| [(len, 1), (len, 3), (len, 40)]) {
            let window: Vec<_> = (0..len).map(|_| random.u8(..kinds)).collect();
            let expected: Vec<_> = memchr::memchr_iter(0, &window).map(|at| at as u16).collect();
            assert_levels_agree(|| assert_eq!(positions(0, &window, &mut [0; _]), expected));
        }
    }
}
