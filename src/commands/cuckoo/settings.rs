//! The defaults for new filters and the limit on their growth, under RedisBloom's names.

use crate::structures::cuckoo::{MAX_CAPACITY, MAX_EXPANSION};
use host::{Domain, Setting};

pub static CAPACITY: Setting =
    Setting::new("cf-initial-size", Domain::Integer(2, MAX_CAPACITY), "1024")
        .borrowed(None)
        .constrained(holds_two_buckets);
pub static BUCKET_SIZE: Setting =
    Setting::new("cf-bucket-size", Domain::Integer(1, u8::MAX as u64), "2")
        .borrowed(None)
        .constrained(holds_two_buckets);
pub static MAX_ITERATIONS: Setting =
    Setting::new("cf-max-iterations", Domain::Integer(1, u16::MAX as u64), "20").borrowed(None);
pub static EXPANSION: Setting =
    Setting::new("cf-expansion-factor", Domain::Integer(0, MAX_EXPANSION as u64), "1")
        .borrowed(None);
pub static MAX_TABLES: Setting =
    Setting::new("cf-max-expansions", Domain::Integer(1, 65_536), "32")
        .borrowed(Some("CF_MAX_EXPANSIONS"));

pub static ALL: &[&Setting] = &[&CAPACITY, &BUCKET_SIZE, &MAX_ITERATIONS, &EXPANSION, &MAX_TABLES];

fn holds_two_buckets() -> Result<(), &'static str> {
    let holds = CAPACITY.integer() >= 2 * BUCKET_SIZE.integer();
    holds.then_some(()).ok_or("cf-initial-size must be at least twice cf-bucket-size")
}
