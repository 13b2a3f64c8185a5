//! How much a `volatile-*` policy could evict. The server counts the keys that have a lifetime but
//! not their bytes, so those are estimated from a sample, erring on the low side.

use super::server::{self, Server};
use super::{Arg, c_text, native};
use redis_module::raw::{self, RedisModuleCtx, RedisModuleKey, RedisModuleString};
use std::ffi::c_void;

const SAMPLED_KEYS: usize = 1024;

/// Databases past this many are taken to hold nothing evictable.
const MOST_DATABASES: i32 = 1024;

/// About what the server spends on a key beside its name and value, and on a collection's member.
const KEY_BYTES: usize = 48;
const MEMBER_BYTES: usize = 32;

struct Sampled {
    bytes: u64,
    has_lifetime: bool,
}

impl Server<'_> {
    pub(super) fn bytes_with_lifetimes(&self) -> u64 {
        let info = self.info(c"keyspace");
        let (mut bytes, mut all_have_lifetimes) = (0, true);
        for database in 0..MOST_DATABASES {
            let line = info.text(&c_text(&format!("db{database}")));
            let [keys, with_lifetimes] = ["keys=", "expires="].map(|name| {
                line.split(',')
                    .find_map(|field| field.strip_prefix(name)?.parse().ok())
                    .unwrap_or(0)
            });
            all_have_lifetimes &= keys == with_lifetimes;
            if with_lifetimes > 0 {
                bytes += estimate(sample(database), keys, with_lifetimes);
            }
        }
        if all_have_lifetimes { u64::MAX } else { bytes }
    }
}

/// During a command, some servers see no lifetime on keys of other slots. Those that have one are
/// at least as large as the smallest keys.
fn estimate(mut sample: Vec<Sampled>, keys: u64, with_lifetimes: u64) -> u64 {
    sample.sort_unstable_by_key(|key| key.bytes);
    let seen: u64 = sample.iter().filter(|key| key.has_lifetime).map(|key| key.bytes).sum();
    let expected = (sample.len() as u64 * with_lifetimes / keys) as usize;
    let smallest: u64 = sample.iter().take(expected).map(|key| key.bytes).sum();
    seen.max(smallest).saturating_mul(keys) / (sample.len() as u64).max(1)
}

fn sample(database: i32) -> Vec<Sampled> {
    let (context, mut sample) = (server::detached(), Vec::<Sampled>::new());
    // SAFETY: the detached context is never freed, and `collect` gets the sample. A scan neither
    // changes nor expires a key, so others may be open.
    unsafe {
        let cursor = api!(RedisModule_ScanCursorCreate());
        api!(RedisModule_SelectDb(context, database));
        while sample.len() < SAMPLED_KEYS
            && api!(RedisModule_Scan(context, cursor, Some(collect), (&raw mut sample).cast())) != 0
        {
        }
        api!(RedisModule_SelectDb(context, 0));
        api!(RedisModule_ScanCursorDestroy(cursor));
    }
    sample
}

unsafe extern "C" fn collect(
    _context: *mut RedisModuleCtx,
    name: *mut RedisModuleString,
    key: *mut RedisModuleKey,
    sample: *mut c_void,
) {
    // SAFETY: this is the pointer given to the scan; the name and the key last for the callback.
    unsafe {
        let value_bytes = match api!(RedisModule_KeyType(key)) as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => return,
            raw::REDISMODULE_KEYTYPE_STRING => api!(RedisModule_ValueLength(key)),
            raw::REDISMODULE_KEYTYPE_MODULE => {
                let value = api!(RedisModule_ModuleTypeGetValue(key));
                native::measure(api!(RedisModule_ModuleTypeGetType(key)), value).unwrap_or(0)
            }
            _ => MEMBER_BYTES * api!(RedisModule_ValueLength(key)),
        };
        (*sample.cast::<Vec<Sampled>>()).push(Sampled {
            bytes: (KEY_BYTES + Arg::from_raw(name).bytes().len() + value_bytes) as u64,
            has_lifetime: api!(RedisModule_GetExpire(key)) >= 0,
        });
    }
}
