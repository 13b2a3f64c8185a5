//! Austin Appleby's public-domain MurmurHash2, on which the peers' stored formats depend.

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
        assert_eq!(items.map(|item| hash64(item, 0)), [0, 0x9cc9c33498a95efb, 0xd18abe154a2a9637]);
        assert_eq!(
            items.map(|item| hash64(item, 0xc6a4a7935bd1e995)),
            [0x1ab11ea5a7b2c56e, 0xca52f3863690cd7b, 0xed5edac491776a01]
        );
    }
}
