//! Whether a `volatile-*` policy could evict enough. The server counts the keys that have a lifetime
//! but not their bytes, so those are estimated from a sample.

use super::server::{self, Server};
use super::{Arg, c_text, native};
use redis_module::raw::{self, RedisModuleCtx, RedisModuleKey, RedisModuleString};
use std::ffi::c_void;

/// The larger sample takes some milliseconds, and is only looked at before refusing.
const SAMPLE_SIZES: [usize; 2] = [1024, 65_536];

/// With fewer keys of a kind in it, a sample says nothing of the others.
const TELLING_KEYS: u64 = 16;

/// Databases past this many are taken to hold nothing evictable.
const MOST_DATABASES: i32 = 1024;

/// About what the server spends on a key beside its name and value, and on a collection's member.
const KEY_BYTES: usize = 48;
const MEMBER_BYTES: usize = 32;

struct Sampled {
    bytes: u64,
    has_lifetime: bool,
}

/// How many keys a database has, and how many of them have a lifetime.
struct Database {
    number: i32,
    keys: u64,
    with_lifetimes: u64,
}

impl Server<'_> {
    /// Whether keys with a lifetime hold `wanted` of the `data_bytes` that all keys do.
    pub(super) fn can_evict_by_lifetime(&self, wanted: u64, data_bytes: u64) -> bool {
        let databases = self.databases();
        if databases.iter().all(|database| database.keys == database.with_lifetimes) {
            return true;
        }
        let is_enough = |size: usize| {
            let (mut total, mut evictable, mut is_in_doubt) = (0, 0, false);
            for database in &databases {
                let estimate = Estimate::of(database, sample(database.number, size));
                total += estimate.total;
                evictable += estimate.evictable;
                is_in_doubt |= estimate.is_in_doubt;
            }
            // What the sample cannot account for may be in a few large keys that have a lifetime.
            if is_in_doubt && size == SAMPLE_SIZES[1] {
                evictable += data_bytes.saturating_sub(2 * total);
            }
            evictable >= wanted
        };
        databases.iter().any(|it| it.with_lifetimes > 0) && SAMPLE_SIZES.into_iter().any(is_enough)
    }

    fn databases(&self) -> Vec<Database> {
        let info = self.info(c"keyspace");
        let described = |number| {
            let line = info.text(&c_text(&format!("db{number}")));
            let field = |name| line.split(',').find_map(|it| it.strip_prefix(name)?.parse().ok());
            Some(Database { number, keys: field("keys=")?, with_lifetimes: field("expires=")? })
        };
        (0..MOST_DATABASES).filter_map(described).collect()
    }
}

struct Estimate {
    total: u64,
    evictable: u64,
    /// Whether the keys with a lifetime are too rare for the sample.
    is_in_doubt: bool,
}

impl Estimate {
    fn of(database: &Database, mut sample: Vec<Sampled>) -> Self {
        sample.sort_unstable_by_key(|key| key.bytes);
        let sampled = (sample.len() as u64).max(1);
        // The largest may be the only one of its kind, and so counts once.
        let scaled = |keys: &mut dyn DoubleEndedIterator<Item = &Sampled>| {
            let largest = keys.next_back().map_or(0, |key| key.bytes);
            keys.map(|key| key.bytes).sum::<u64>().saturating_mul(database.keys) / sampled + largest
        };
        // During a command, some servers see no lifetime on keys of other slots. Those that have one
        // are at least as large as the smallest keys.
        let expected = sampled * database.with_lifetimes / database.keys.max(1);
        let smallest = scaled(&mut sample.iter().take(expected as usize));
        Self {
            total: scaled(&mut sample.iter()),
            evictable: scaled(&mut sample.iter().filter(|key| key.has_lifetime)).max(smallest),
            is_in_doubt: database.with_lifetimes > 0
                && sampled < database.keys
                && expected < TELLING_KEYS,
        }
    }
}

fn sample(database: i32, size: usize) -> Vec<Sampled> {
    let (context, mut sample) = (server::detached(), Vec::<Sampled>::new());
    // SAFETY: the detached context is never freed, and `collect` gets the sample. A scan neither
    // changes nor expires a key, and no value that is being changed is read, so keys may be open.
    unsafe {
        let cursor = api!(RedisModule_ScanCursorCreate());
        api!(RedisModule_SelectDb(context, database));
        while sample.len() < size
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
