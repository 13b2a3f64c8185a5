//! Counting bits by Harley and Seal's method: vectors are added up bit by bit as in a
//! circuit, so that only the carry out of every eight needs counting.

use super::level;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64, u64x8};

type Line = [u8; 64];

/// For each bit position, the three lowest binary digits of how often it was set.
struct Adder<S: Simd>([u8x64<S>; 3]);

impl<S: Simd> Adder<S> {
    /// Adds two vectors to a digit, and gives the carry.
    #[inline(always)]
    fn carry(&mut self, digit: usize, a: u8x64<S>, b: u8x64<S>) -> u8x64<S> {
        let (old, odd) = (self.0[digit], a ^ b);
        self.0[digit] = old ^ odd;
        (a & b) | (old & odd)
    }

    /// Adds up eight vectors for each of `groups`. `tally` is given vectors that add up to the
    /// same, each with the binary digit at which its bits count.
    #[inline(always)]
    fn sum<G: Copy>(
        simd: S,
        groups: impl Iterator<Item = G>,
        vector: impl Fn(G, usize) -> u8x64<S>,
        mut tally: impl FnMut(u8x64<S>, u32),
    ) {
        let mut adder = Self([u8x64::splat(simd, 0); 3]);
        for group in groups {
            // As a loop, this is not always unrolled, and then goes through memory.
            let twos = [
                adder.carry(0, vector(group, 0), vector(group, 1)),
                adder.carry(0, vector(group, 2), vector(group, 3)),
                adder.carry(0, vector(group, 4), vector(group, 5)),
                adder.carry(0, vector(group, 6), vector(group, 7)),
            ];
            let fours = [adder.carry(1, twos[0], twos[1]), adder.carry(1, twos[2], twos[3])];
            tally(adder.carry(2, fours[0], fours[1]), 3);
        }
        for (bits, digit) in adder.0.into_iter().zip(0..) {
            tally(bits, digit);
        }
    }
}

fn groups(bytes: &[u8]) -> (&[[Line; 8]], &[u8]) {
    let groups = bytes.as_chunks::<64>().0.as_chunks().0;
    (groups, &bytes[size_of_val(groups)..])
}

pub fn count_ones(bytes: &[u8]) -> u64 {
    count_ones_of(bytes, bytes, |byte, _| byte)
}

/// The bits set in what `join` makes of two arrays of one length.
#[inline(always)]
pub fn count_ones_of(a: &[u8], b: &[u8], join: impl Fn(u8, u8) -> u8 + Copy) -> u64 {
    let ((a_groups, a_rest), (b_groups, b_rest)) = (groups(a), groups(b));
    dispatch!(level(), simd => {
        let mut sums = [0; 8];
        Adder::sum(
            simd,
            a_groups.iter().zip(b_groups),
            #[inline(always)]
            |(a, b), line| u8x64::from_fn(simd, |byte| join(a[line][byte], b[line][byte])),
            #[inline(always)]
            |bits, digit| {
                for (sum, word) in sums.iter_mut().zip(bits.bitcast::<u64x8<_>>().to_array()) {
                    *sum += u64::from(word.count_ones()) << digit;
                }
            },
        );
        let in_rest: u32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| join(a, b).count_ones()).sum();
        sums.iter().sum::<u64>() + u64::from(in_rest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::assert_levels_agree;

    #[test]
    fn counts_equal_those_made_one_at_a_time() {
        let mut random = fastrand::Rng::with_seed(1);
        for (len, least) in [(0, 0), (511, 0), (512, 255), (1537, 0), (1 << 18, 0)] {
            let bytes: Vec<_> = (0..len).map(|_| random.u8(least..)).collect();
            let ones: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
            assert_levels_agree(|| assert_eq!(count_ones(&bytes), u64::from(ones)));
        }
    }
}
