//! Austin Appleby's public-domain MurmurHash2, on which the peers' stored formats depend.

/// The 32-bit hash under each of several seeds. They share the mixing of the item's words, and
/// the rest compiles to vector code.
#[inline(always)]
pub fn hash32<const N: usize>(item: &[u8], seeds: [u32; N]) -> [u32; N] {
    const MULTIPLIER: u32 = 0x5bd1_e995;
    let fold = |value: u32, shift: u32| value ^ (value >> shift);

    let mut hashes = seeds;
    hashes.iter_mut().for_each(|hash| *hash ^= item.len() as u32);
    let (words, tail) = item.as_chunks();
    for word in words {
        let mixed =
            fold(u32::from_le_bytes(*word).wrapping_mul(MULTIPLIER), 24).wrapping_mul(MULTIPLIER);
        hashes.iter_mut().for_each(|hash| *hash = hash.wrapping_mul(MULTIPLIER) ^ mixed);
    }
    if !tail.is_empty() {
        let last = tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        hashes.iter_mut().for_each(|hash| *hash = (*hash ^ last).wrapping_mul(MULTIPLIER));
    }
    hashes.iter_mut().for_each(|hash| *hash = fold(fold(*hash, 13).wrapping_mul(MULTIPLIER), 15));
    hashes
}

/// MurmurHash64A.
#[inline]
pub fn hash64(item: &[u8], seed: u64) -> u64 {
    const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |value: u64| value ^ (value >> 47);

    let mut hash = seed ^ (item.len() as u64).wrapping_mul(MULTIPLIER);
    let (words, tail) = item.as_chunks();
    for word in words {
        let mixed = fold(u64::from_le_bytes(*word).wrapping_mul(MULTIPLIER));
        hash = (hash ^ mixed.wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        let last = match item.last_chunk() {
            Some(word) => u64::from_le_bytes(*word) >> (64 - 8 * tail.len()),
            None => tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        hash = (hash ^ last).wrapping_mul(MULTIPLIER);
    }
    fold(fold(hash).wrapping_mul(MULTIPLIER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_reference_values() {
        let items: [&[u8]; 3] = [b"", b"abc", b"hello, world!"];
        assert_eq!(
            items.map(|item| hash32(item, [0, 1919])),
            [[0, 0x4a8566e0], [0x13577c9b, 0xd88274d7], [0xb1e60b42, 0x4b0bf6b0]]
        );
        assert_eq!(items.map(|item| hash64(item, 0)), [0, 0x9cc9c33498a95efb, 0xd18abe154a2a9637]);
        assert_eq!(
            items.map(|item| hash64(item, 0xc6a4a7935bd1e995)),
            [0x1ab11ea5a7b2c56e, 0xca52f3863690cd7b, 0xed5edac491776a01]
        );
    }
}
