//! What is worked out from the server's settings and users, and is too slow to ask for each time.

use super::Arg;
use super::server::{self, Server};
use redis_module::raw::{self, RedisModuleCommandFilterCtx, RedisModuleCtx, RedisModuleEvent};
use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// For changes that nothing announces, such as by a renamed command on an old server.
const KEPT: Duration = Duration::from_secs(1);

/// How often a setting or a user may have changed.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// A value that is kept until a setting or a user changes, and for a second at most.
pub struct Remembered<T>(RefCell<Option<Kept<T>>>);

struct Kept<T> {
    value: T,
    changes: u64,
    since: Instant,
}

impl<T> Default for Remembered<T> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<T: Clone> Remembered<T> {
    pub fn get(&self, server: &Server, work_out: impl FnOnce() -> T) -> T {
        let changes = CHANGES.load(Relaxed);
        if let Some(kept) = &*self.0.borrow()
            && kept.changes == changes
            && kept.since.elapsed() < KEPT
            // Old servers tell of a transaction only as it starts.
            && !server.has_flag(raw::REDISMODULE_CTX_FLAGS_MULTI)
        {
            return kept.value.clone();
        }
        let value = work_out();
        if !server.has_flag(raw::REDISMODULE_CTX_FLAGS_MULTI) {
            self.0.replace(Some(Kept { value: value.clone(), changes, since: Instant::now() }));
        }
        value
    }
}

pub(super) fn watch_for_changes(server: &Server) {
    let event = RedisModuleEvent { id: raw::REDISMODULE_EVENT_CONFIG, dataver: 1 };
    // SAFETY: the module is loading. Redis 6.2 refuses the event.
    unsafe { api!(RedisModule_SubscribeToServerEvent(server::detached(), event, Some(on_config))) };
    // Where a user's rules can be asked for directly, they are not remembered.
    if offered!(RedisModule_GetModuleUserACLString).is_none() {
        let not_our_own = raw::REDISMODULE_CMDFILTER_NOSELF as c_int;
        // SAFETY: the module is loading.
        unsafe {
            api!(RedisModule_RegisterCommandFilter(server.context, Some(on_command), not_our_own))
        };
    }
}

unsafe extern "C" fn on_config(
    _context: *mut RedisModuleCtx,
    _event: RedisModuleEvent,
    _subevent: u64,
    _data: *mut c_void,
) {
    CHANGES.fetch_add(1, Relaxed);
}

unsafe extern "C" fn on_command(filter: *mut RedisModuleCommandFilterCtx) {
    // SAFETY: every command has a name, which lasts for the callback.
    let name = unsafe { Arg::from_raw(api!(RedisModule_CommandFilterArgGet(filter, 0))) }.bytes();
    if [&b"ACL"[..], b"CONFIG", b"EXEC"].iter().any(|known| name.eq_ignore_ascii_case(known)) {
        CHANGES.fetch_add(1, Relaxed);
    }
}
