//! Hash slots, as the Redis Cluster specification defines them.

use crc16::{State, XMODEM};
use memchr::memchr;

pub const SLOTS: u16 = 16_384;

/// What lies between the first `{` and the next `}`, unless that is nothing.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let inside = &key[memchr(b'{', key)? + 1..];
    Some(&inside[..memchr(b'}', inside)?]).filter(|tag| !tag.is_empty())
}

pub fn slot_of(key: &[u8]) -> u16 {
    State::<XMODEM>::calculate(hash_tag(key).unwrap_or(key)) % SLOTS
}
